"""The stored records of a clip: unmodified model results, and the corrections to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sceneproof.domain.causal import CausalGraph, Link
from sceneproof.domain.clip import Line
from sceneproof.domain.codes import Code, Coding
from sceneproof.domain.correction import CorrectedOutcome, Correction, CorrectionGroup
from sceneproof.domain.explanation import Explanation, Provenance
from sceneproof.domain.proof import Comment
from sceneproof.domain.voices import HeardLine


@dataclass(frozen=True, slots=True)
class Analysis:
    graph: CausalGraph
    provenance: Provenance | None = None


@dataclass(frozen=True, slots=True)
class Transcript:
    """One version of a clip's dialogue, with the latest causal analysis that was made from it."""

    revision: str
    origin: str | None  # None for the empty transcript of a video without dialogue.
    language: str | None
    lines: tuple[Line, ...]
    analysis: Analysis | None = None
    voices: tuple[HeardLine, ...] = ()


@dataclass(frozen=True, slots=True)
class Records:
    transcripts: tuple[Transcript, ...]  # Oldest first.
    explanations: tuple[Explanation, ...] = ()  # Newest first.
    edits: tuple[CorrectionGroup, ...] = ()  # Oldest first.
    explained: dict[str, Link] = field(default_factory=dict)  # By a digest of the two events.
    codes: tuple[Code, ...] = ()  # The codes used by `codings`, each after its ancestors.
    codings: tuple[Coding, ...] = ()  # At their original positions; excludes suggestions.
    comments: dict[str, Comment] = field(default_factory=dict)  # By a digest of the step.
    outcomes: dict[str, CorrectedOutcome] = field(default_factory=dict)  # By a digest of the edits.

    def get_transcript(self, revision: str | None) -> Transcript | None:
        """Return the transcript with `revision`, or None."""
        return next(
            (transcript for transcript in self.transcripts if transcript.revision == revision), None
        )

    def iter_active_corrections(self) -> Iterator[Correction]:
        """Yield the corrections that are not undone, oldest first."""
        for edit in self.edits:
            if not edit.undone:
                yield from edit.corrections
