"""The editor's methods that correct events and causal links."""

import secrets
from collections.abc import Iterable
from dataclasses import replace

from sceneproof.domain.causal import Event, Link
from sceneproof.domain.correction import EventCorrection, LinkCorrection
from sceneproof.domain.errors import InputError
from sceneproof.service.corrections.edit_log import EditLog
from sceneproof.service.corrections.validation import check_times, strip_valid_text


def add_event(editor: EditLog, start: float, end: float, text: str) -> str:
    """Add an event from `start` to `end` seconds with the caption `text`, and return its ID."""
    event = _build_user_event(editor, Event(f"user-{secrets.token_hex(4)}", start, end, text))
    editor.record_edit("Add event", EventCorrection(event.id, None, event))
    return event.id


def edit_event(editor: EditLog, event: Event) -> None:
    """Replace the event that has the ID of `event` with `event`."""
    before = editor.handle.get_view().get_event(event.id)
    if event != before:
        after = _build_user_event(editor, event)
        editor.record_edit("Edit event", EventCorrection(event.id, before, after))


def delete_event(editor: EditLog, event_id: str) -> None:
    """Delete the event `event_id` and its links."""
    before = editor.handle.get_view().get_event(event_id)
    editor.record_edit("Delete event", EventCorrection(event_id, before, None))


def merge_events(editor: EditLog, event_ids: Iterable[str]) -> str:
    """Merge the events `event_ids` and their links into the earliest one, and return its ID."""
    view = editor.handle.get_view()
    events = sorted(map(view.get_event, dict.fromkeys(event_ids)), key=lambda event: event.start)
    if len(events) < 2:
        raise InputError(f"Choose at least two events to merge, not {len(events)}.")
    first_event, *later_events = events
    merged_event = replace(
        first_event,
        end=max(event.end for event in events),
        text=" ".join(dict.fromkeys(event.text for event in events)),
        activities=tuple(dict.fromkeys(name for event in events for name in event.activities)),
        lines=tuple(sorted({index for event in events for index in event.lines})),
    )
    new_ids = {event.id: first_event.id for event in events}
    strongest_links: dict[tuple[str, str], Link] = {}
    for link in sorted(view.links.values(), key=lambda link: (link.by_user, link.probability)):
        if (link.cause in new_ids) == (link.effect in new_ids):
            continue
        cause, effect = new_ids.get(link.cause, link.cause), new_ids.get(link.effect, link.effect)
        if link.by_user or (link.causal and view.events[cause].start <= view.events[effect].start):
            strongest_links[cause, effect] = replace(link, cause=cause, effect=effect)
    editor.record_edit(
        f"Merge {len(events)} events",
        EventCorrection(first_event.id, first_event, _build_user_event(editor, merged_event)),
        *(EventCorrection(event.id, event, None) for event in later_events),
        *(
            LinkCorrection(pair, view.links.get(pair), link)
            for pair, link in strongest_links.items()
        ),
    )
    return first_event.id


def confirm_link(editor: EditLog, cause: str, effect: str) -> None:
    """Record that the event with the ID `cause` caused the one with the ID `effect`."""
    _set_link(editor, "Confirm link", cause, effect, causal=True)


def reject_link(editor: EditLog, cause: str, effect: str) -> None:
    """Record that the event with the ID `cause` did not cause the one with the ID `effect`."""
    _set_link(editor, "Reject link", cause, effect, causal=False)


def add_link(editor: EditLog, cause: str, effect: str, rationale: str = "") -> None:
    """Add a causal link between the event IDs `cause` and `effect`, explained by `rationale`."""
    rationale = strip_valid_text(rationale, "The rationale", may_be_empty=True)
    _set_link(editor, "Add link", cause, effect, causal=True, rationale=rationale)


def _set_link(
    editor: EditLog, label: str, cause: str, effect: str, causal: bool, rationale: str = ""
) -> None:
    view = editor.handle.get_view()
    if view.get_event(cause) == view.get_event(effect):
        raise InputError(f"The event “{view.get_event(cause).text}” cannot be its own cause.")
    before = view.links.get((cause, effect))
    link = before or Link(cause, effect, 0.0, False)
    after = replace(
        link,
        probability=float(causal),
        causal=causal,
        # A rationale for the opposite decision is discarded.
        rationale=rationale or (link.rationale if link.causal == causal else ""),
        by_user=True,
        stated=link.stated and causal,
    )
    editor.record_edit(label, LinkCorrection((cause, effect), before, after))


def _build_user_event(editor: EditLog, event: Event) -> Event:
    """Validate `event`, mark it as the user's, and give it a frame from within its span."""
    check_times(event.start, event.end)
    text = strip_valid_text(event.text, "The event's caption")
    event = replace(event, text=text, by_user=True, proof=None)
    has_frame = event.frame_time is not None and event.start <= event.frame_time <= event.end
    if has_frame or editor.handle.video_problem():
        return event
    from sceneproof.media.frames import FrameReader

    with FrameReader(editor.handle.require_video()) as reader:
        frame = reader.get_frame_at((event.start + event.end) / 2)
    return replace(event, frame_time=frame.time, objects=())
