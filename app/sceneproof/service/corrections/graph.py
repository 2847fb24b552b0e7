"""Applies the corrections to a causal graph."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from sceneproof.domain.causal import UNKNOWN_SPEAKER, CausalGraph, Event, Link
from sceneproof.domain.clip import Line
from sceneproof.domain.correction import EventCorrection, LinkCorrection
from sceneproof.domain.records import Records, Transcript
from sceneproof.domain.revisions import compute_digest, derive_revision
from sceneproof.service.corrections.line_references import (
    Dialogues,
    convert_result_to_ids,
    convert_to_indexes,
)

_STALE_GRAPH_NOTICE = "Stale: some lines have changed since. Find the causes again."


def compute_pair_key(cause: Event, effect: Event) -> str:
    """Return a digest of the events `cause` and `effect`, so that editing either invalidates their
    rationale.
    """
    return compute_digest(
        [(event.id, event.text, event.start, event.end) for event in (cause, effect)]
    )


def correct_graph(
    transcript: Transcript, records: Records, lines: Sequence[Line], dialogues: Dialogues
) -> CausalGraph | None:
    """Return the graph of `transcript` with the corrections in `records` applied, or None if it has
    none.

    `lines` are the corrected lines, from which events take their speakers' names. `dialogues`
    are those in which lines have moved.
    """
    original = transcript.analysis.graph if transcript.analysis else CausalGraph()
    stored_events = original.events
    if transcript.analysis and transcript.analysis.provenance:
        stored_events = convert_result_to_ids(stored_events, transcript.analysis.provenance)

    def locate_event(event: Event) -> Event:
        if transcript.revision not in dialogues:
            return event
        citations = event.proof.all_evidence if event.proof else ()
        event = convert_to_indexes(event, transcript.revision, dialogues, citations)
        if original.timed or not event.lines:
            return event
        return replace(event, start=min(event.lines), end=max(event.lines) + 1)

    model_events = {
        event.id: _insert_speaker_name(locate_event(event), lines) for event in stored_events
    }
    corrections = list(records.iter_active_corrections())
    event_edits = {
        correction.target: correction.after
        for correction in corrections
        if isinstance(correction, EventCorrection)
    }
    link_edits = {
        correction.target: correction.after
        for correction in corrections
        if isinstance(correction, LinkCorrection)
    }
    user_events = {key: event and locate_event(event) for key, event in event_edits.items()}
    events = {event_id: event for event_id, event in (model_events | user_events).items() if event}
    if not events and not transcript.analysis:
        return None

    links: dict[tuple[str, str], Link] = {}
    for link in original.links:
        cause, effect = events.get(link.cause), events.get(link.effect)
        if not cause or not effect:
            continue
        if not (cause.by_user or effect.by_user):
            links[link.cause, link.effect] = link
        elif cause.start <= effect.start:  # The model links only forward in time.
            is_reworded = any(
                event.text != model_events[event.id].text for event in (cause, effect)
            )
            links[link.cause, link.effect] = replace(link, rationale="") if is_reworded else link
    links |= {
        pair: link for pair, link in link_edits.items() if link and events.keys() >= set(pair)
    }
    for key, link in records.explained.items():
        pair = link.cause, link.effect
        if events.keys() >= set(pair) and key == compute_pair_key(
            events[link.cause], events[link.effect]
        ):
            # A link of the user's exists only through the log, where it can be undone.
            existing_link = links.get(pair) if link.by_user else links.setdefault(pair, link)
            if existing_link and not existing_link.rationale:
                links[pair] = replace(
                    existing_link, rationale=link.rationale, words=link.words, objects=link.objects
                )
    is_stale = any(_cites_changed_line(event, lines) for event in events.values())
    notice = "" if event_edits and len(events) > 1 else original.remark
    changes = [
        (key, _get_revision_fields(record))
        for key, record in (*event_edits.items(), *link_edits.items())
    ]
    return replace(
        original,
        events=tuple(
            sorted(events.values(), key=lambda event: event.start)
            if event_edits
            else events.values()
        ),
        links=tuple(links.values()),
        remark=f"{_STALE_GRAPH_NOTICE} {notice}".strip() if is_stale else notice,
        revision=derive_revision(original.revision, changes),
    )


def _get_revision_fields(record: Event | Link | None) -> dict[str, object] | None:
    """Return the fields of `record` from which the revisions in stored proofs were computed."""
    fields = asdict(record).items() if record else ()
    return {name: value for name, value in fields if name not in ("proof", "stated")} or None


def _insert_speaker_name(event: Event, lines: Sequence[Line]) -> Event:
    """Return `event` with the name that the user has since given to the speaker of its lines."""
    speaker, *other_speakers = {
        lines[index].confirmed_speaker for index in event.lines if index < len(lines)
    } or {None}
    if other_speakers or not speaker or not event.text.startswith(f"{UNKNOWN_SPEAKER} "):
        return event
    text = speaker + event.text.removeprefix(UNKNOWN_SPEAKER)
    if not event.proof:
        return replace(event, text=text)
    # In "Someone stole the bike", or beside a known speaker, "Someone" is a third person.
    if event.proof.told or any(evidence.speaker for evidence in event.proof.evidence):
        return event
    citations = tuple(
        replace(evidence, speaker=speaker, named="line")
        if evidence.line in event.lines
        else evidence
        for evidence in event.proof.evidence
    )
    rationale = f"The user named {speaker} as the speaker."
    claim = speaker + event.proof.claim.removeprefix(UNKNOWN_SPEAKER)
    proof = replace(event.proof, claim=claim, evidence=citations, rationale=rationale)
    return replace(event, text=text, proof=proof)


def _cites_changed_line(event: Event, lines: Sequence[Line]) -> bool:
    if event.proof and any(evidence.is_deleted for evidence in event.proof.all_evidence):
        return True
    citations = (
        [evidence for evidence in event.proof.all_evidence if evidence.line in event.lines]
        if event.proof
        else []
    )
    pairs = [
        (evidence, lines[evidence.line])
        for evidence in citations
        if evidence.line is not None and evidence.line < len(lines)
    ]
    return any(
        (evidence.text, evidence.start) != (line.text, line.start)
        or (None if evidence.named == "voice" else evidence.speaker) != line.confirmed_speaker
        for evidence, line in pairs
    )
