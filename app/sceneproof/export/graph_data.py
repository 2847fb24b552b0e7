"""Converts proofs and causal graphs to nodes and edges with attributes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from sceneproof.domain.causal_paths import filter_causal_links
from sceneproof.domain.explanation import Explanation
from sceneproof.domain.formatting import (
    describe_comment,
    describe_evidence,
    describe_link,
    format_event_location,
    format_origin_tags,
    format_relation_prefix,
    format_step_number,
    format_verdict,
    sanitize_text,
)
from sceneproof.export.export_data import ExportContents
from sceneproof.export.report import (
    STALE_NOTICE,
    format_question,
    format_user_suffix,
    get_model_probability,
)

AttributeValue: TypeAlias = str | float | bool


@dataclass(frozen=True, slots=True)
class GraphElement:
    """A node or an edge."""

    node_ids: tuple[str, ...]  # A node's id, or an edge's source and target.
    caption: tuple[str, ...]  # The paragraphs that a drawing shows.
    attributes: dict[str, AttributeValue]


def build_graph_elements(contents: ExportContents) -> list[GraphElement]:
    """Return the nodes of `contents`, followed by its edges."""
    graph_elements = list(_build_causal_elements(contents))
    for number, explanation in enumerate(contents.explanations, 1):
        graph_elements += _build_proof_elements(explanation, f"proof{number}")
    return sorted(graph_elements, key=lambda element: len(element.node_ids))


def _create_element(
    node_ids: tuple[str, ...], *caption: str, **attributes: AttributeValue | None
) -> GraphElement:
    return GraphElement(
        node_ids,
        tuple(sanitize_text(paragraph) for paragraph in caption if paragraph),
        {
            id_prefix: sanitize_text(value) if isinstance(value, str) else value
            for id_prefix, value in attributes.items()
            if value not in (None, "")
        },
    )


def _build_proof_elements(explanation: Explanation, id_prefix: str) -> Iterator[GraphElement]:
    outcome = explanation.outcome
    for path, step in outcome.proof.walk():
        node_id = f"{id_prefix}-step{format_step_number(path)}"
        question_text = None if path else format_question(outcome.query)
        yield _create_element(
            (node_id,),
            STALE_NOTICE if explanation.stale and not path else "",
            step.claim,
            format_verdict(step) + format_user_suffix(step),
            describe_comment(step),
            *(f"Assumes: {assumption.text}" for assumption in step.assumes),
            kind="step",
            text=step.claim,
            verdict=step.verdict,
            probability=get_model_probability(step),
            relation=step.relation,
            rationale=step.rationale,
            assumes=" | ".join(assumption.text for assumption in step.assumes),
            note=step.note,
            by_user=step.by_user,
            written=step.written,
            comment=describe_comment(step),
            explanation=explanation.id,
            question=question_text,
            stale=explanation.stale,
        )
        for index in range(len(step.children)):
            caption = format_relation_prefix(step, index)
            child_id = f"{node_id}.{index + 1}"
            yield _create_element((node_id, child_id), caption, kind="part", relation=step.relation)
        for index, evidence in enumerate(step.evidence, 1):
            yield _create_element(
                (f"{node_id}-evidence{index}",),
                evidence.text,
                describe_evidence(evidence),
                kind=evidence.kind,
                text=evidence.text,
                start=evidence.start,
                end=evidence.end,
                speaker=evidence.speaker,
                speaker_named=evidence.named,
                machine=evidence.machine,
                by_user=evidence.by_user,
                pinned=evidence.pinned,
                clip=evidence.clip or explanation.provenance.clip_id,
                clip_title=evidence.clip_title,
            )
            yield _create_element((node_id, f"{node_id}-evidence{index}"), kind="evidence")


def _build_causal_elements(contents: ExportContents) -> Iterator[GraphElement]:
    events, is_timed = contents.events, contents.graph.timed
    for number, event in events.values():
        yield _create_element(
            (f"event{number}",),
            format_event_location(contents.graph, event)
            + format_origin_tags(by_user=event.by_user),
            event.text,
            kind="event",
            text=event.text,
            start=event.start if is_timed else None,
            end=event.end if is_timed else None,
            frame_time=event.frame_time,
            objects=" | ".join(box.label for box in event.objects),
            by_user=event.by_user,
        )
    for link in filter_causal_links(contents.graph):
        yield _create_element(
            (f"event{events[link.cause][0]}", f"event{events[link.effect][0]}"),
            describe_link(link),
            kind="causes",
            probability=link.probability,
            rationale=link.rationale,
            by_user=link.by_user,
        )
