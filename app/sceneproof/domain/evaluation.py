"""Records for the results and metrics of the `eval` command."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sceneproof.domain.proof import Verdict

QUALITY_METRICS = ("acceptability", "relevance", "distinctness", "sufficiency", "composition")


class Variant(StrEnum):
    """A second run of the same rows, to report beside the first."""

    PAPER = "paper"
    DIALOGUE_ONLY = "dialogue-only"
    VISION_ONLY = "vision-only"
    OTHER_CLIP = "other-clip"
    # Of the rows that were supported:
    CITED_ONLY = "cited-only"
    CITED_REMOVED = "cited-removed"


@dataclass(frozen=True, slots=True)
class RowResult:
    """The scored result of one labelled row."""

    form: str  # "options", "open" or "claims".
    kind: str  # The question word, or a claim's `kind`.
    score: float  # 1 or 0, or an open answer's token F1.
    true: bool  # The label for `probability`: the claim is true, or the answer correct.
    verdict: Verdict
    probability: float
    seconds: float
    lines: tuple[int, ...]
    quality: dict[str, float]
    judge: str


@dataclass(frozen=True, slots=True)
class Metrics:
    """The aggregate metrics of one variant on one question form."""

    variant: str
    form: str
    rows: int
    score: float
    interval: tuple[float, float]  # The 95% confidence interval.
    verdicts: dict[str, dict[Verdict, float]]  # Shares of "all", or of "true" and "false" claims.
    precision: dict[Verdict, float]
    calibration_error: float
    seconds: float
    lines: float
    by_kind: dict[str, tuple[int, float]]  # Rows and score.
    quality: dict[str, float]  # Of the proofs that hold.
    judge: str


@dataclass(frozen=True, slots=True)
class EvaluationReport:
    """All metrics of one evaluation run."""

    pack: str
    figures: tuple[Metrics, ...]
    links: dict[str, Any] | None = None  # For `events` rows: the figures of each ablation.
