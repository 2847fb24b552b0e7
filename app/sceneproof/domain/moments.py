"""Converts the steps of a list proof to moments, and formats the list's answer."""

from dataclasses import dataclass

from sceneproof.domain.clip import format_timecode
from sceneproof.domain.proof import Evidence, EvidenceKind, Listing, Step, Verdict


@dataclass(frozen=True, slots=True)
class Moment:
    start: float | None  # None in a transcript without times.
    end: float | None
    kind: EvidenceKind
    text: str
    verdict: Verdict
    probability: float
    line: int | None = None
    clip: str = ""  # These two are as in `Evidence`.
    clip_title: str = ""

    @property
    def place(self) -> str:
        """Return the start as display text: a timecode, or else a line number."""
        return f"line {(self.line or 0) + 1}" if self.start is None else format_timecode(self.start)


def build_moment(step: Step) -> Moment:
    """Return the moment that spans all evidence that `step` cites."""
    times = [
        time
        for evidence in step.all_evidence
        for time in (evidence.start, evidence.end)
        if time is not None
    ]
    # The user may accept a step after removing its evidence.
    first_evidence = next(iter(step.all_evidence), Evidence(EvidenceKind.LINE, None, None, ""))
    quoted_text = " ".join(
        evidence.text for evidence in step.all_evidence if evidence.kind is not EvidenceKind.FRAME
    )
    start, end = min(times, default=None), max(times, default=None)
    return Moment(
        start,
        end,
        first_evidence.kind,
        quoted_text or step.claim,
        step.verdict,
        step.probability,
        first_evidence.line,
        first_evidence.clip,
        first_evidence.clip_title,
    )


def list_proved_moments(proof: Step) -> tuple[Moment, ...]:
    """Return the moments of the children of `proof` that hold, or `()` if it is no list."""
    return tuple(
        build_moment(step) for step in proof.children if proof.listing and step.verdict.holds
    )


def select_answer_steps(proof: Step) -> list[Step]:
    """Return the children of the list `proof` that its answer depends on."""
    proved_steps = [step for step in proof.children if step.verdict.holds]
    if proof.listing is Listing.FIRST:
        return proved_steps[:1]
    return proved_steps[-1:] if proof.listing is Listing.LAST else proved_steps


def format_list_answer(proof: Step) -> str:
    """Return the answer text of the list `proof`, or "" if none of its children holds."""
    proved_moments = list_proved_moments(proof)
    if not proved_moments or proof.listing is Listing.SUMMARY:
        return " ".join(step.claim for step in proof.children if step.verdict.holds)
    if proof.listing is Listing.COUNT:
        return "Once" if len(proved_moments) == 1 else f"{len(proved_moments)} times"
    if proof.listing is Listing.LENGTH and all(entry.start is not None for entry in proved_moments):
        seconds = max(
            round(sum((entry.end or 0) - (entry.start or 0) for entry in proved_moments)), 1
        )
        return f"About {seconds} second{'s' * (seconds > 1)}"
    if proof.listing is Listing.EVERY:
        return f"{len(proved_moments)} moment{'s' * (len(proved_moments) > 1)}"
    selected_moments = map(build_moment, select_answer_steps(proof))
    labels = (
        f"{entry.place} of {entry.clip_title}" if entry.clip_title else entry.place
        for entry in selected_moments
    )
    locations = list(dict.fromkeys(labels))
    return ", ".join(locations[:8]) + f" and {len(locations) - 8} more" * (len(locations) > 8)
