"""Records that describe the library's contents and changes to the front ends."""

from dataclasses import dataclass
from enum import Flag, StrEnum, auto
from pathlib import Path

from sceneproof.domain.proof import Assumption, StepPath


@dataclass(frozen=True, slots=True)
class ClipEntry:
    id: str
    title: str
    video: Path | None
    duration: float | None
    opened: str  # ISO 8601, in UTC.
    explanations: int
    thumbnail: bytes | None = None  # A JPEG.


class HitKind(StrEnum):
    LINE = "line"
    EVENT = "event"
    EXPLANATION = "explanation"


@dataclass(frozen=True, slots=True)
class Hit:
    """A result of a full-text search."""

    kind: HitKind
    clip_id: str
    clip_title: str
    key: str  # The line's index, or the id of the event or the explanation.
    text: str
    start: float | None


@dataclass(frozen=True, slots=True)
class TranscriptChoice:
    """Dialogue that a clip can use: a version in the library, a file or an embedded track."""

    key: str
    label: str
    active: bool = False


@dataclass(frozen=True, slots=True)
class CastMember:
    name: str
    lines: int = 0  # The number of lines that they speak.
    confirmed: tuple[Assumption, ...] = ()
    by_user: bool = False


@dataclass(frozen=True, slots=True)
class StepRef:
    explanation: str
    candidate: int
    path: StepPath = ()


@dataclass(frozen=True, slots=True)
class Edit:
    """One user action: the corrections that are undone together."""

    label: str
    created: str  # ISO 8601, in UTC.
    applies: bool  # False if its target no longer exists, as after a new analysis.


class Topic(Flag):
    LIBRARY = auto()  # The clip list or a video's path.
    LINES = auto()
    EXPLANATIONS = auto()
    GRAPH = auto()
    CAST = auto()
    EDITS = auto()  # The undo log.
    TASKS = auto()  # A task was queued, started or ended.
    PACKS = auto()
    SETTINGS = auto()
    CODES = auto()  # The codebook, or any coding.


@dataclass(frozen=True, slots=True)
class Change:
    topics: Topic
    clip_id: str | None = None  # None if it may concern any clip.
    label: str = ""  # The label of the correction, undo or redo, if any.
