"""Formats steps, evidence and links as text for the window, the terminal and exports."""

import re

from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.clip import Span, format_timecode
from sceneproof.domain.explanation import Outcome, Query
from sceneproof.domain.moments import Moment
from sceneproof.domain.proof import Evidence, EvidenceKind, Relation, Step, StepPath, Verdict

VERDICT_SYMBOLS = {
    Verdict.SUPPORTED: "✓",
    Verdict.CONDITIONAL: "≈",
    Verdict.CONTRADICTED: "✗",
    Verdict.UNPROVEN: "?",
}
EVIDENCE_KIND_LABELS = {
    EvidenceKind.LINE: "Said",
    EvidenceKind.FRAME: "Seen",
    EvidenceKind.WRITING: "Written",
    EvidenceKind.LINK: "Linked",
}
USER_TAG = "set by the user"
USER_WRITTEN_TAG = "written by the user"
USER_DEPENDENT_TAG = "rests on the user’s verdict"
PINNED_TAG = "pinned by the user"
MACHINE_TAG = "machine-transcribed"
SPEAKER_NAME_TAGS = {"line": "named by the user", "voice": "by a voice that the user named"}

_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


def sanitize_text(text: str) -> str:
    """Return `text` on one line, without terminal control characters or those that XML forbids."""
    return _UNPRINTABLE.sub(" ", text).strip()


def format_origin_tags(machine: bool = False, by_user: bool = False, pinned: bool = False) -> str:
    """Return a parenthesized suffix for the `machine`, `by_user` and `pinned` flags, or ""."""
    tags = [MACHINE_TAG] * machine + [PINNED_TAG if pinned else USER_TAG] * (by_user or pinned)
    return f" ({', '.join(tags)})" if tags else ""


def format_percent(probability: float) -> str:
    """Format `probability` as a percentage; only exactly 0 and 1 give 0% and 100%."""
    percentage = round(probability * 100)
    return f"{min(max(percentage, 1), 99) if 0 < probability < 1 else percentage}%"


def format_probability(step: Step, probability: float | None = None) -> str:
    """Format `probability`, by default that of `step`.

    Returns "" for a pending, unproven or user-written step, where it would imply confidence.
    """
    if step.pending or step.verdict is Verdict.UNPROVEN or (step.written and step.by_user):
        return ""
    return format_percent(step.probability if probability is None else probability)


def format_verdict(step: Step, probability: float | None = None) -> str:
    """Format the verdict of `step` with `probability`, by default its own."""
    return ", ".join(filter(None, (step.verdict, format_probability(step, probability))))


def format_step_status(step: Step, is_root: bool, is_missing: bool) -> str:
    """Format the verdict and the probability of `step` for its card.

    A supported step below the root omits the word, which its icon conveys.
    """
    if step.pending:
        return "Checking…"
    if is_missing:
        return "Missing step"
    has_word = is_root or step.verdict is not Verdict.SUPPORTED
    return f"{step.verdict.capitalize() * has_word} {format_probability(step)}".strip()


def format_summary_sentence(step: Step) -> str:
    """Return the claim of `step`, followed by its verdict's symbol unless it is supported."""
    is_supported = step.verdict is Verdict.SUPPORTED
    return step.claim if is_supported else f"{step.claim} {VERDICT_SYMBOLS[step.verdict]}"


def format_relation_prefix(parent: Step, index: int) -> str:
    """Return the connective to show before child `index` of `parent`, or ""."""
    if parent.listing:
        return ""
    if parent.relation is Relation.FOLLOWS:
        return "and" if index else "follows from"
    return (parent.relation or "") if index == len(parent.children) - 1 else ""


def format_step_number(path: StepPath) -> str:
    """Format `path` as `1` for the root, or `1.2` for its second child."""
    return ".".join(str(index + 1) for index in (0, *path))


def format_time_range(start: float, end: float) -> str:
    """Format `start` and `end` seconds as a range, or as one timecode if both are equal."""
    return "–".join(dict.fromkeys((format_timecode(start), format_timecode(end))))


def format_duration(seconds: float) -> str:
    """Format an estimate of `seconds` no more precisely than it deserves, such as `40 s`."""
    if seconds < 55:
        return f"{max(round(seconds / 5), 1) * 5} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def describe_remaining_time(seconds: float | None) -> str:
    """Describe the estimate `seconds` for a stage of a task, or return "" if it is None."""
    return "" if seconds is None else f"about {format_duration(seconds)} left"


def describe_span(span: Span) -> str:
    """Format `span` as a time range, or with its duration if both timecodes are equal."""
    times = format_time_range(span.start, span.end)
    return times if "–" in times else f"{span.end - span.start:.1f} s at {times}"


def format_event_location(graph: CausalGraph, event: Event) -> str:
    """Format the time range of `event`, or its line numbers if `graph` is untimed."""
    if graph.timed:
        return format_time_range(event.start, event.end)
    first_line, last_line = int(event.start) + 1, int(event.end)
    return f"lines {first_line}–{last_line}" if last_line > first_line else f"line {first_line}"


def describe_moment(moment: Moment) -> str:
    """Format the time range of `moment`, or its line number if it is untimed."""
    return (
        moment.place if moment.start is None else format_time_range(moment.start, moment.end or 0)
    )


def describe_evidence(evidence: Evidence, with_tags: bool = True) -> str:
    """Describe the source of `evidence`, such as "according to Thom at 0:18".

    `with_tags` adds whether a machine transcribed it, and the user's part in it.
    """
    if evidence.start is not None:
        end = evidence.end if evidence.frame_time is not None else None
        location = f" at {format_time_range(evidence.start, max(end or 0, evidence.start))}"
    else:
        location = "" if evidence.line is None else f" in line {evidence.line + 1}"
    if evidence.kind is EvidenceKind.FRAME:
        source = f"seen{location}"
    elif evidence.kind is EvidenceKind.WRITING:
        source = f"read on screen{location}"
    elif evidence.kind is EvidenceKind.LINK:
        kind = "a stated" if evidence.stated else "a" if evidence.by_user else "an estimated"
        source = f"{kind} causal link{location}"
    elif evidence.speaker:
        name_tag = f" ({SPEAKER_NAME_TAGS[evidence.named]})" if evidence.named else ""
        name_tag *= with_tags
        source = f"according to {evidence.speaker}{name_tag}{location}"
    else:
        source = f"heard{location}"
    title = f"{evidence.clip_title}, " if evidence.clip_title else ""
    tags = format_origin_tags(evidence.machine, evidence.by_user, evidence.pinned)
    return title + source + tags * with_tags


def format_user_tag(step: Step) -> str:
    """Return the tag for the user's part in the verdict of `step`, or ""."""
    if step.by_user:
        return USER_WRITTEN_TAG if step.written else USER_TAG
    return USER_DEPENDENT_TAG if step.rests_on_user else ""


def describe_comment(step: Step) -> str:
    """Describe the model's review of a `step` that the user edited, or return ""."""
    if step.comment is None:
        return ""
    review_summary = f"finds it {step.comment.verdict}" if step.is_disputed else "agrees"
    return f"The verifier {review_summary}. {step.comment.text}".strip()


def describe_original_query(query: Query) -> str:
    """Quote the user's original input if `query` is a resolved follow-up, or return ""."""
    return f"Typed as “{query.typed}”" if query.typed else ""


def describe_named_speakers(step: Step) -> str:
    """List the speakers cited under `step` whom the user named, or return ""."""
    names = dict.fromkeys(
        evidence.speaker for evidence in step.all_evidence if evidence.named and evidence.speaker
    )
    if not names:
        return ""
    return f"The user named the speaker{'s' * (len(names) > 1)}: {', '.join(names)}."


def format_evidence_heading(step: Step) -> str:
    """Return a heading for evidence that does not support the claim of `step`, or ""."""
    has_model_evidence = any(not evidence.pinned for evidence in step.evidence)
    if step.pending or step.by_user or not has_model_evidence or step.verdict.holds:
        return ""
    return "Closest evidence" if step.verdict is Verdict.UNPROVEN else "Evidence against"


def list_card_assumptions(step: Step, is_folded: bool = False) -> list[str]:
    """Return a text for each assumption of `step` that no visible child shows."""
    inherited = () if is_folded else [item for child in step.children for item in child.assumes]
    return [
        "Assumed: the clip does not say this."
        if assumption.text.rstrip(".") == step.claim.rstrip(".")
        else f"Assumes: {assumption.text}"
        for assumption in step.assumes
        if assumption not in inherited
    ]


def find_missing_step(proof: Step) -> StepPath | None:
    """Return the path of the unproven sub-step that keeps the finished `proof` from holding."""
    path = None if proof.pending or proof.listing else find_failing_step(proof)
    return path if path and proof.get_step(path).verdict is Verdict.UNPROVEN else None


def describe_link(link: Link) -> str:
    """Describe whether the user, the dialogue or a model decided `link`."""
    if link.by_user:
        return f"{'confirmed' if link.causal else 'rejected'} by the user"
    if link.stated:
        return "stated in the dialogue"
    return (
        f"{'estimated' if link.causal else 'rejected'} by the model, "
        f"{format_percent(link.probability)}"
    )


def describe_outcome(outcome: Outcome, tag_user_answer: bool = True) -> str:
    """Return the answer of `outcome`, labelled as a guess unless it is proved.

    `tag_user_answer` appends a tag to an answer that the user wrote.
    """
    if outcome.query.is_claim:
        return f"The claim is {outcome.proof.verdict}"
    if outcome.by_user:
        return f"{outcome.answer}{' (the user’s answer)' * tag_user_answer}"
    if outcome.answer is None:
        return "Not found"
    return outcome.answer if outcome.proof.verdict.holds else f"Best guess: {outcome.answer}"


def find_failing_step(proof: Step) -> StepPath | None:
    """Return the path of the deepest step that keeps `proof` from holding, or None if it holds."""
    if proof.verdict.holds:
        return None
    if proof.by_user or proof.relation is Relation.NOT:
        return ()
    parts = ((index, child) for index, child in enumerate(proof.children) if not child.written)
    failing_children = [(index, child) for index, child in parts if not child.verdict.holds]
    if not failing_children:
        return ()
    index, child = min(failing_children, key=lambda entry: entry[1].verdict is not proof.verdict)
    return (index, *(find_failing_step(child) or ()))
