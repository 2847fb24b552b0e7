"""Events from the index's states: each person's postures, activities and changes of state."""

from collections import Counter
from collections.abc import Sequence

from sceneproof.causality.context import AnalysisContext
from sceneproof.causality.options import STATE_EVENTS
from sceneproof.domain.causal import Event
from sceneproof.domain.clip import Span
from sceneproof.domain.formatting import format_time_range
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.people import find_person_in_box
from sceneproof.domain.proof import Box, Step, Verdict
from sceneproof.indexing.states.crops import is_in_hand
from sceneproof.indexing.states.spans import ActionSpan, sort_spans
from sceneproof.indexing.states.stage import TrackedPerson
from sceneproof.indexing.states.timeline import (
    MIN_ACTION_PROBABILITY,
    ActionConfirmer,
    list_candidates,
)
from sceneproof.indexing.states.vocabulary import (
    UNNAMED_SUBJECT,
    WALKING,
    Action,
    ActionKind,
    build_activity,
    build_holding,
    load_vocabulary,
)
from sceneproof.inference.pose_protocol import Pose
from sceneproof.reasoning.lexical import extract_stems, split_words
from sceneproof.reasoning.story_reasoner import create_story_reasoner


def extract_state_events(context: AnalysisContext, chapter: Span) -> Job[list[Event]]:
    """Return an event for each confirmed action that starts within `chapter`."""
    if not context.index.states:
        return []
    candidates: list[ActionSpan] = []
    people = yield from context.index.states.build([chapter])
    holdings, labels = list[list[Action]](), list[str]()
    for person in people:
        boxes, pose = yield from _detect_objects(context, person)
        holdings.append([_build_box_holding(box) for box in boxes if is_in_hand(box, pose)])
        labels += [box.label for box in boxes if box.score >= STATE_EVENTS.min_proposal_score]
    activities = yield from _propose_activities(context, labels)
    for person, person_holdings in zip(people, holdings, strict=True):
        candidates += [
            span
            for span in list_candidates(person, [*activities, *person_holdings])
            if chapter.start <= span.span.start < chapter.end and not _is_static(span, chapter)
        ]
    spans = _drop_cutaway_repeats((yield from _confirm_spans(context, candidates)))
    return [_build_event(context, span, spans) for span in spans]


def _detect_objects(context: AnalysisContext, person: TrackedPerson) -> Job[tuple[list[Box], Pose]]:
    """Return the objects in the middle frame of a long enough track, and the pose in that frame."""
    times, index = person.track.times, len(person.track.times) // 2
    if times[-1] - times[0] < STATE_EVENTS.min_detection_seconds:
        return [], person.track.poses[index]
    assert context.index.footage
    yield Progress("Looking for objects")
    boxes = [
        box
        for box in context.models.detector.detect(context.index.footage.get_picture(times[index]))
        if box.score >= STATE_EVENTS.min_detection_score and box.label != "person"
    ]
    return boxes, person.track.poses[index]


def _build_box_holding(box: Box) -> Action:
    return build_holding(f"{'an' if box.label[0] in 'aeiou' else 'a'} {box.label}")


def _propose_activities(context: AnalysisContext, labels: Sequence[str]) -> Job[list[Action]]:
    """Return the reasoner's activities with the commonest `labels`.

    One that contains an action of the base set is left out, since the two would split its score.
    """
    if not labels:
        return []
    yield Progress("Proposing actions")
    objects = sorted(
        label for label, _ in Counter(labels).most_common(STATE_EVENTS.max_object_count)
    )
    names = list(filter(split_words, create_story_reasoner(context).propose_activities(objects)))
    known_stems = [extract_stems(action.name) for action in load_vocabulary().actions]
    return [
        build_activity(name)
        for name in dict.fromkeys(name.strip(". ").lower() for name in names)
        if not any(stems and stems <= extract_stems(name) for stems in known_stems)
    ]


def _is_static(span: ActionSpan, chapter: Span) -> bool:
    """A posture that never changes in a short shot describes the scene, and is no event."""
    times = span.person.track.times
    is_whole_track = span.seconds >= STATE_EVENTS.min_covered_fraction * (times[-1] - times[0])
    is_short = span.seconds < STATE_EVENTS.min_static_fraction * (chapter.end - chapter.start)
    is_posture = span.action.kind is ActionKind.POSTURE and span.action is not WALKING
    return is_posture and is_whole_track and is_short


def _confirm_spans(
    context: AnalysisContext, candidates: Sequence[ActionSpan]
) -> Job[list[ActionSpan]]:
    """Confirm the likeliest `candidates`. Holdings come last, since an activity may imply them."""
    confirmer, spans = ActionConfirmer(context.models, context.prompts), list[ActionSpan]()
    remaining_count = STATE_EVENTS.max_confirmation_count
    for span in sorted(
        candidates, key=lambda span: (span.action.kind is ActionKind.HOLDING, -span.probability)
    ):
        if span.action.kind is ActionKind.HOLDING and (
            span.probability < STATE_EVENTS.min_holding_probability
            or any(
                other.action.kind is ActionKind.ACTIVITY and _is_concurrent(span, other)
                for other in spans
            )
        ):
            continue
        if span.action.kind in (ActionKind.ACTIVITY, ActionKind.HOLDING):
            remaining_count -= 1
            if remaining_count < 0:
                continue
        span = yield from confirmer.confirm_action(span)
        if span.probability >= MIN_ACTION_PROBABILITY and not (
            yield from _is_worn(confirmer, span)
        ):
            spans.append(span)
    return sort_spans(spans)


def _is_worn(confirmer: ActionConfirmer, span: ActionSpan) -> Job[bool]:
    """The detector's objects include clothing, which a hand may be in front of."""
    if span.action.kind is not ActionKind.HOLDING or span.action in load_vocabulary().holdings:
        return False
    crop, sentence = span.person.get_crop(span.pose_index), span.action.format_sentence()
    worn_log_odds = yield from confirmer.score_crop(crop, sentence.replace("holding", "wearing", 1))
    return worn_log_odds > (yield from confirmer.score_crop(crop, sentence))


def _drop_cutaway_repeats(spans: Sequence[ActionSpan]) -> list[ActionSpan]:
    """A state that several shots show is one event, in the shot that shows it longest."""
    return [
        span
        for span in spans
        if span.action.kind is ActionKind.CHANGE
        or span.person.interval
        == max(
            (other for other in spans if other.action == span.action),
            key=lambda other: other.seconds,
        ).person.interval
    ]


def _is_concurrent(span: ActionSpan, other: ActionSpan) -> bool:
    return other.person is span.person and other.measure_overlap(span.span) > span.seconds / 2


def _build_event(context: AnalysisContext, span: ActionSpan, spans: Sequence[ActionSpan]) -> Event:
    text, (start, end) = (
        span.action.format_sentence(_select_subject(context, span, spans)),
        (span.span.start, span.span.end),
    )
    evidence = span.build_evidence(span.action.format_sentence())
    rationale = f"Seen at {format_time_range(start, end)}."
    activities = (span, *(other for other in spans if _is_concurrent(span, other)))
    return Event(
        "",
        start,
        end,
        text,
        span.frame_time,
        objects=evidence.boxes,
        activities=tuple(dict.fromkeys(item.action.name for item in activities)),
        proof=Step(text, Verdict.SUPPORTED, span.probability, rationale, evidence=(evidence,)),
    )


def _select_subject(context: AnalysisContext, span: ActionSpan, spans: Sequence[ActionSpan]) -> str:
    """Use a name only if it needs no assumption, since an event's proof is `supported`."""
    person = find_person_in_box(context.people, span.frame_time, span.box)
    if person and person.name and not person.assumption:
        return person.name
    for other in spans:
        if other.person is span.person:
            break
        shared_times = set(other.person.track.times) & set(span.person.track.times)
        if len(shared_times) >= STATE_EVENTS.min_shared_pose_count:
            return "Another person"
    return UNNAMED_SUBJECT
