"""Formats the text that the HTML, PDF and Markdown reports share, apart from the steps."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import groupby

from sceneproof.domain.clip import format_timecode
from sceneproof.domain.explanation import EXAMPLE_NOTICE, Explanation, Outcome, Provenance, Query
from sceneproof.domain.formatting import (
    MACHINE_TAG,
    find_failing_step,
    format_percent,
    format_probability,
    format_step_number,
    format_time_range,
    format_user_tag,
)
from sceneproof.domain.library import Edit
from sceneproof.domain.proof import Candidate, Listing, Step
from sceneproof.domain.summary import split_paragraphs
from sceneproof.export.export_data import ExportContents

STALE_NOTICE = "Stale: evidence that this cites has changed since it was proved."
_ESTIMATE_NOTICE = "Links are the model’s estimates, unless the user confirmed them."

MetadataRows = list[tuple[str, str]]


def format_question(query: Query) -> str:
    """Return the text of `query`, with its time span and collection if it has them."""
    span_suffix = (
        f" (within {format_time_range(span.start, span.end)})" if (span := query.span) else ""
    )
    collection_suffix = f" (across {query.across})" if query.across else ""
    return query.text + span_suffix + collection_suffix


def format_user_suffix(step: Step) -> str:
    """Return the parenthesized tag for the user's part in `step`, or an empty string."""
    return f" ({tag})" if (tag := format_user_tag(step)) else ""


def get_model_probability(step: Step) -> float | None:
    """Return the probability of `step`, or None if the user wrote it and no model gave one."""
    return None if step.written and step.by_user else step.probability


def list_summary_paragraphs(proof: Step, contents: ExportContents) -> list[tuple[str, list[int]]]:
    """Return the titles and child indexes of the paragraphs of `proof`, if it is a summary."""
    is_summary = proof.listing is Listing.SUMMARY
    return split_paragraphs(proof, contents.graph.chapters) if is_summary else []


def get_alternatives(outcome: Outcome) -> list[Candidate]:
    """Return the candidates of `outcome` other than the best."""
    return [
        candidate for index, candidate in enumerate(outcome.candidates) if index != outcome.best
    ]


def explain_rejection(candidate: Candidate, outcome: Outcome) -> str:
    """Return a sentence on why `candidate` is not the answer of `outcome`."""
    proof = candidate.proof
    if (path := find_failing_step(proof)) is None:
        if outcome.by_user:
            return f"It is {proof.verdict}, but the user gave their own answer."
        return f"It is {proof.verdict} too, but less likely."
    step = proof.get_step(path)
    user_suffix = " by the user’s correction" if step.by_user else ""
    return (
        f"Fails at step {format_step_number(path)}: "
        f"“{step.claim.rstrip('.')}” is {step.verdict}{user_suffix}."
    )


def format_confidence(outcome: Outcome) -> str:
    """Return the verdict of `outcome`, with its probability and the user's part where they
    apply.
    """
    percentage, verdict = (
        format_probability(outcome.proof, outcome.probability),
        outcome.proof.verdict,
    )
    parts: list[str] = [verdict]
    if (
        percentage and not outcome.by_user
    ):  # No model has compared the user's answer with the model's.
        if outcome.query.is_claim:
            parts = [f"{percentage} likely to be true"]
        elif outcome.answer:
            parts.append(f"{percentage} likely to be the answer")
    return ", ".join(filter(None, (*parts, format_user_tag(outcome.proof))))


def format_quality(step: Step, judge: str) -> str:
    """Return the quality scores that the model `judge` gave `step`, or an empty string."""
    if step.quality is None:
        return ""
    scores = [
        f"{name} {format_percent(score)}"
        for name, score in asdict(step.quality).items()
        if score is not None
    ]
    return f"Quality{f', as judged by {judge}' if judge else ''}: {', '.join(scores)}."


def format_graph_remark(contents: ExportContents) -> str:
    """Return the caption of the causal graph in `contents`."""
    graph, full_graph = contents.graph, contents.bundle.graph
    is_filtered = full_graph is not None and len(graph.events) < len(full_graph.events)
    sentences = (
        "Only the events around this evidence are shown." if is_filtered else "",
        graph.remark,
        _ESTIMATE_NOTICE if contents.links else "" if graph.remark else "No links were found.",
    )
    return " ".join(filter(None, sentences))


def build_clip_facts(contents: ExportContents) -> MetadataRows:
    """Return the name and value rows that describe the clip of `contents`."""
    clip = contents.bundle.clip
    if clip.video is None:
        video = "None" if not clip.duration else "Not linked to this library, so it is not shown"
    elif contents.video is None:
        video = (
            f"{contents.recording_name} had moved or changed, so this has no frames and no SHA-256"
        )
    else:
        video = str(contents.recording_name)
    machine_count = sum(line.machine for line in clip.lines)
    corrected_count = sum(line.is_edited for line in clip.lines)
    dialogue = (
        f"{len(clip.lines)} {'line' if len(clip.lines) == 1 else 'lines'}",
        f"{machine_count} {MACHINE_TAG}" if machine_count else "",
        f"{corrected_count} corrected by the user" if corrected_count else "",
    )
    facts = [
        ("Video", video),
        ("SHA-256", contents.sha256 or ""),
        ("Duration", format_timecode(clip.duration) if clip.duration else ""),
        ("Dialogue", ", ".join(filter(None, dialogue))),
        ("Clip id", clip.id),
        ("Cast", ", ".join(member.name for member in contents.bundle.cast)),
        ("Exported", _format_timestamp(datetime.now(UTC).isoformat())),
    ]
    return [(name, value) for name, value in facts if value]


def build_provenance_sections(contents: ExportContents) -> list[tuple[str, MetadataRows]]:
    """Return the provenance of `contents` as titled sections.

    A shared configuration is listed once.
    """
    runs = [
        (explanation.id, f"“{explanation.outcome.query.text}” ", explanation.provenance)
        for explanation in contents.explanations
    ]
    if contents.graph.events and (graph_provenance := contents.bundle.graph_provenance):
        runs.append(("Causal graph", "", graph_provenance))
    setups: list[dict[str, str]] = []
    results = []
    for name, question_prefix, run_provenance in runs:
        if (setup := _describe_configuration(run_provenance)) not in setups:
            setups.append(setup)
        results.append(
            (
                name,
                f"{question_prefix}{_format_run(run_provenance)}, set-up {setups.index(setup) + 1}",
            )
        )
    sections = [("Results", results)]
    for number, setup in enumerate(setups, 1):
        sections.append((f"Set-up {number}", _diff_configuration(setup, setups[0])))
    sections.append(("The user’s corrections", _group_edits_by_day(contents.bundle.edits)))
    return [(heading, facts) for heading, facts in sections if facts]


def build_provenance_metadata(explanation: Explanation) -> MetadataRows:
    """Return the name and value rows that say how `explanation` was produced."""
    run_provenance = explanation.provenance
    return [
        ("Explanation id", explanation.id),
        ("Made", _format_run(run_provenance)),
        *_describe_configuration(run_provenance).items(),
    ]


def _format_run(run_provenance: Provenance) -> str:
    timestamp = _format_timestamp(run_provenance.created)
    if run_provenance.example:
        return f"{timestamp}. {EXAMPLE_NOTICE}"
    return f"{timestamp}, in {run_provenance.seconds:.1f} s"


def _describe_configuration(run_provenance: Provenance) -> dict[str, str]:
    program = f"Sceneproof {run_provenance.app_version}"
    dialogue = {"Dialogue revision": run_provenance.revision or "none"}
    if run_provenance.pack == "none":  # The proof is entirely user-written.
        return {"Program": f"{program}, with no search by a model"} | dialogue
    settings = asdict(run_provenance.settings).items()
    return {
        "Program": f"{program}, {run_provenance.pack} pack",
        **{
            f"Model: {model.role}": f"{model.name} {model.version}"
            for model in run_provenance.models
        },
        "Settings": ", ".join(f"{name}={value}" for name, value in settings if value != {}),
        **dialogue,
    }


def _diff_configuration(setup: dict[str, str], baseline: dict[str, str]) -> MetadataRows:
    """Return how `setup` differs from `baseline`, or all of `setup` if that is shorter."""
    differences = [(name, setup.get(name, "none")) for name in baseline | setup]
    differences = [(name, value) for name, value in differences if value != baseline.get(name)]
    if 0 < len(differences) < len(setup) - 1:
        return [*differences, ("The rest", "As in set-up 1")]
    return list(setup.items())


def _group_edits_by_day(edits: Iterable[Edit]) -> MetadataRows:
    """Return one row of `edits` for each day."""

    def format_edit(edit: Edit) -> str:
        return f"{edit.created[11:16]} {edit.label}{'' if edit.applies else ' (no longer applies)'}"

    days = groupby(edits, lambda edit: edit.created[:10])
    return [(f"{day}, UTC", "; ".join(map(format_edit, day_edits))) for day, day_edits in days]


def _format_timestamp(timestamp: str) -> str:
    return f"{timestamp[:16].replace('T', ' ')} UTC"
