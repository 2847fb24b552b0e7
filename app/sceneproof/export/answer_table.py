"""Renders a collection's answers to one question as a `.csv` file with one row per clip."""

from collections.abc import Iterable
from pathlib import Path

from sceneproof.atomic_write import write_atomically
from sceneproof.domain.collection import Row
from sceneproof.domain.errors import InputError
from sceneproof.domain.formatting import (
    describe_evidence,
    format_evidence_heading,
    format_probability,
)
from sceneproof.domain.moments import build_moment
from sceneproof.export.csv_table import encode_table

COLUMNS = (
    *("kind", "clip", "title", "question", "answer", "verdict", "probability", "evidence"),
    *("start", "end", "assumes", "by_user", "stale", "explanation", "error"),
)
_MAX_CELL_LENGTH = 32_000  # Characters. Excel holds 32,767, and spills the rest into new rows.


def write_answer_table(rows: Iterable[Row], output: Path) -> None:
    """Write `rows` atomically to the `.csv` file `output`."""
    try:
        write_atomically(output, encode_table(COLUMNS, map(_build_cells, rows)))
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror}).") from error


def _build_cells(row: Row) -> dict[str, object]:
    clip_cells = {"clip": row.clip, "title": row.title}
    if not row.explanation:
        return {"kind": "failure" if row.error else "unasked", **clip_cells, "error": row.error}
    outcome = row.explanation.outcome
    proof, role = outcome.proof, format_evidence_heading(outcome.proof)
    citations = " | ".join(
        f"{evidence.display_text} ({describe_evidence(evidence)})" for evidence in row.evidence
    )
    citations = f"{role}: {citations}" if role else citations
    answer_moment = build_moment(proof)
    return clip_cells | {
        "kind": "answer",
        "question": outcome.query.text,
        "answer": outcome.answer,
        "verdict": proof.verdict,
        "probability": outcome.probability if format_probability(proof) else None,
        "evidence": citations
        if len(citations) <= _MAX_CELL_LENGTH
        else citations[:_MAX_CELL_LENGTH] + "…",
        "start": answer_moment.start,
        "end": answer_moment.end,
        "assumes": " | ".join(assumption.text for assumption in proof.assumes),
        "by_user": outcome.by_user or proof.rests_on_user,
        "stale": row.explanation.stale,
        "explanation": row.explanation.id,
    }
