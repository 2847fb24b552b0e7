"""Proofs: steps, their evidence and their verdicts."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeAlias

from sceneproof.domain.clip import Clip, Span, SpeakerNameSource

StepPath: TypeAlias = tuple[int, ...]  # Child indexes from a proof's root; () is the root.

MAX_CITED_LINES = 8  # The maximum number of lines that a leaf cites.


class Verdict(StrEnum):
    SUPPORTED = "supported"
    CONDITIONAL = "conditional"
    CONTRADICTED = "contradicted"
    UNPROVEN = "unproven"

    @property
    def holds(self) -> bool:
        """Return whether the verdict is `supported` or `conditional`."""
        return self in (Verdict.SUPPORTED, Verdict.CONDITIONAL)


class Relation(StrEnum):
    """Read as "first child RELATION second child", but for the last two."""

    AND = "and"
    BEFORE = "before"
    AFTER = "after"
    WHILE = "while"
    BECAUSE = "because"
    NOT = "not"  # The claim denies its one child.
    FOLLOWS = "follows"  # The claim follows from its children.


class EvidenceKind(StrEnum):
    LINE = "line"
    FRAME = "frame"
    LINK = "link"
    WRITING = "writing"


class Listing(StrEnum):
    """How a step aggregates its children when they are a list of any length."""

    EVERY = "every"  # A search.
    WHEN = "when"
    FIRST = "first"
    LAST = "last"
    LENGTH = "length"
    COUNT = "count"
    SUMMARY = "summary"


@dataclass(frozen=True, slots=True)
class Box:
    """A detected object or OCR text region. Coordinates are fractions of the upright frame."""

    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, slots=True)
class BoxTrack:
    """One face or body within one shot, with its box at each of `times`."""

    span: Span
    times: tuple[float, ...]
    boxes: tuple[Box, ...]

    @property
    def key(self) -> str:
        """Return the track's identifier within its clip."""
        return f"{self.span.start:.3f}@{self.boxes[0].left:.3f},{self.boxes[0].top:.3f}"

    @property
    def seconds(self) -> float:
        """Return the track's duration."""
        return self.span.end - self.span.start

    @property
    def middle_sample(self) -> tuple[float, Box]:
        """Return the time in seconds and the box of the track's middle sample."""
        return self.times[len(self.times) // 2], self.boxes[len(self.boxes) // 2]

    def get_box(self, time: float) -> Box | None:
        """Return the box, interpolated at `time` seconds, or None outside `span`."""
        if not self.span.start <= time <= self.span.end:
            return None
        index = bisect(self.times, time)
        if index in (0, len(self.times)):
            return self.boxes[min(index, len(self.times) - 1)]
        fraction = (time - self.times[index - 1]) / (self.times[index] - self.times[index - 1])
        first, second = self.boxes[index - 1 : index + 1]
        edges = {
            edge: getattr(first, edge) * (1 - fraction) + getattr(second, edge) * fraction
            for edge in ("left", "top", "right", "bottom")
        }
        return replace(first, **edges)


@dataclass(frozen=True, slots=True)
class Evidence:
    """A line, a frame, on-screen text, or a link (which spans both events).

    A frame's `start` and `end` equal its time, unless it represents an interval of the video.
    """

    kind: EvidenceKind
    start: float | None
    end: float | None
    text: str
    line: int | None = None  # Index into the clip's lines.
    speaker: str | None = None
    machine: bool = False
    revision: str = ""  # The `Clip.revision` or `CausalGraph.revision` that it was taken from.
    boxes: tuple[Box, ...] = ()
    link: tuple[str, str] | None = None  # The ids of the cause and the effect.
    by_user: bool = False
    frame: float | None = None  # The time of the frame that represents the interval.
    stated: bool = False  # The dialogue states this link.
    named: SpeakerNameSource = None  # The source of a user-assigned speaker name.
    pinned: bool = False  # The user pinned this evidence to the step.
    clip: str = ""  # The id of its clip, if that is not the explanation's own.
    clip_title: str = ""  # Set in the result of a multi-clip query.
    track: BoxTrack | None = None  # The box of the person who acts, throughout the interval.
    body: str = ""  # The id of that person's body track, which is unique in the clip.
    # The indexes of the words of `text` that are closest in meaning to the step's claim.
    key_words: tuple[int, ...] = field(default=(), compare=False)

    @property
    def frame_time(self) -> float | None:
        """Return the time in seconds of the frame to display, or None for a line or a link."""
        if self.kind in (EvidenceKind.LINE, EvidenceKind.LINK):
            return None
        return self.start if self.frame is None else self.frame

    @property
    def is_deleted(self) -> bool:
        """Return whether it quotes a line that is no longer in its transcript."""
        return self.kind is EvidenceKind.LINE and self.line is None and bool(self.revision)

    @property
    def is_user_edited(self) -> bool:
        """Return whether the user pinned or accepted it, or named its speaker."""
        return self.by_user or self.pinned or self.named is not None

    @property
    def display_boxes(self) -> tuple[Box, ...]:
        """Return the boxes to draw. OCR boxes have no label, which would cover their text."""
        unlabelled_boxes = tuple(replace(box, label="") for box in self.boxes)
        return unlabelled_boxes if self.kind is EvidenceKind.WRITING else self.boxes

    @property
    def display_text(self) -> str:
        """Return `text`, in quotation marks if it is dialogue or on-screen text."""
        return (
            f"“{self.text}”"
            if self.kind in (EvidenceKind.LINE, EvidenceKind.WRITING)
            else self.text
        )


def create_line_evidence(clip: Clip, index: int) -> Evidence:
    """Return the evidence that cites line `index` of `clip`."""
    line = clip.lines[index]
    return Evidence(
        EvidenceKind.LINE,
        line.start,
        line.end,
        line.text,
        line=index,
        speaker=line.speaker,
        machine=line.machine,
        revision=clip.revision,
        named=line.named,
    )


@dataclass(frozen=True, slots=True)
class Assumption:
    """What a `conditional` verdict rests on.

    With `name` and `lines`: that person speaks those lines. With `name` and `time`: the person in
    that frame is them. With `link`: that link is real.
    """

    text: str
    name: str | None = None
    lines: tuple[int, ...] = ()
    time: float | None = None
    link: tuple[str, str] | None = None
    # The probability that it is false, by which its step's probability was reduced.
    doubt: float = field(default=0.0, compare=False)


@dataclass(frozen=True, slots=True)
class Rejection:
    """A proposal or a piece of evidence that a check rejected."""

    text: str
    check: str  # The user-facing reason for the rejection.
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Quality:
    """TV-TREES' scores for one step, from 0 to 1. Only a step with two children has all four."""

    acceptability: float
    relevance: float | None = None
    distinctness: float | None = None
    sufficiency: float | None = None


@dataclass(frozen=True, slots=True)
class Comment:
    """The model's review of a step that the user edited. It does not change the verdict."""

    verdict: Verdict
    probability: float
    text: str


@dataclass(frozen=True, slots=True)
class Step:
    """A claim with either its evidence, or a relation and its sub-steps.

    An unproven leaf's evidence is the closest that was found. A step may have both: its
    evidence is then the lines or the link that give the relation.
    """

    claim: str
    verdict: Verdict = Verdict.UNPROVEN
    probability: float = 0.0  # The probability that the claim is true.
    rationale: str = ""
    assumes: tuple[Assumption, ...] = ()  # Includes the children's assumptions.
    relation: Relation | None = None
    children: tuple["Step", ...] = ()
    evidence: tuple[Evidence, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    quality: Quality | None = None
    given: bool = False  # A presupposition of the question, which only needs locating.
    pending: bool = False  # Whether verification is in progress.
    by_user: bool = False  # The user corrected this step.
    note: str = ""
    told: bool = False  # Its lines only report the event, so their times are not the event's.
    # The probability that the relation holds if the children do, where a model has judged that.
    inference: float | None = None
    listing: Listing | None = None
    written: bool = False  # The user wrote the claim.
    comment: Comment | None = None
    overview: bool = False  # In a summary with chapters, it is about the whole clip.

    def walk(self, path: StepPath = ()) -> Iterator[tuple[StepPath, "Step"]]:
        """Yield this step and its descendants in pre-order, with paths that start at `path`."""
        yield path, self
        for index, child in enumerate(self.children):
            yield from child.walk((*path, index))

    def get_step(self, path: StepPath) -> "Step":
        """Return the descendant at `path`, or this step for an empty path."""
        return self.children[path[0]].get_step(path[1:]) if path else self

    @property
    def leaves(self) -> tuple["Step", ...]:
        """Return the steps of this tree that have no children, in pre-order."""
        return tuple(step for _, step in self.walk() if not step.children)

    @property
    def effective_children(self) -> tuple["Step", ...]:
        """Return the children that decide the verdict; a model's step ignores user-written ones."""
        return tuple(child for child in self.children if self.by_user or not child.written)

    @property
    def direct_assumptions(self) -> tuple[Assumption, ...]:
        """Return the assumptions that are not inherited from a child."""
        inherited_assumptions = {
            assumption for part in self.effective_children for assumption in part.assumes
        }
        return tuple(
            assumption for assumption in self.assumes if assumption not in inherited_assumptions
        )

    @property
    def is_disputed(self) -> bool:
        """Return whether the model's review gives a different verdict."""
        return self.comment is not None and self.comment.verdict is not self.verdict

    @property
    def rests_on_user(self) -> bool:
        """Return whether the user set this verdict or that of a descendant."""
        return self.by_user or any(child.rests_on_user for child in self.effective_children)

    @property
    def all_evidence(self) -> tuple[Evidence, ...]:
        """Return the distinct evidence of this step and its descendants."""
        return tuple(
            dict.fromkeys(evidence for _, step in self.walk() for evidence in step.evidence)
        )


def create_user_step(claim: str) -> Step:
    """Return a supported step for a `claim` that the user asserts."""
    return Step(claim, Verdict.SUPPORTED, 1.0, by_user=True, written=True)


def create_review_comment(step: Step) -> Comment:
    """Convert the model's verdict and rationale in `step` to a comment."""
    assumptions = (f"Assumes: {assumption.text.rstrip('.')}." for assumption in step.assumes)
    return Comment(step.verdict, step.probability, " ".join([step.rationale, *assumptions]).strip())


@dataclass(frozen=True, slots=True)
class Candidate:
    """An option, a proposed answer or the claim to check, with its proof."""

    text: str
    probability: float  # The probability that this candidate is correct.
    proof: Step
    # The user's answer, which is the last candidate, and is selected if it holds.
    by_user: bool = False
