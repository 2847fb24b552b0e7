"""Renders steps, evidence, events, links and codes as one `.csv` table with a `kind` column."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sceneproof.domain.formatting import describe_comment, format_step_number, sanitize_text
from sceneproof.export.export_data import ExportContents
from sceneproof.export.report import get_model_probability

COLUMNS = (
    *("kind", "id", "text", "start", "end", "verdict", "probability", "rationale", "by_user"),
    *("explanation", "question", "candidate", "chosen", "stale", "parent", "relation", "assumes"),
    *("note", "source", "speaker", "machine", "frame_time", "objects", "cause", "effect", "causal"),
    *("speaker_named", "clip", "clip_title", "typed", "own_answer", "written", "comment", "pinned"),
    *("code", "colour", "first_line", "last_line"),
)


def render_csv(contents: ExportContents) -> bytes:
    """Return `contents` as a `.csv` file."""
    clip_cells = {"clip": contents.bundle.clip.id, "clip_title": contents.bundle.clip.title}
    rows = (*_build_proof_rows(contents), *_build_graph_rows(contents), *_build_code_rows(contents))
    return encode_table(COLUMNS, (clip_cells | row for row in rows))


def encode_table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """Return `rows` as UTF-8 CSV with a byte order mark and the header `columns`."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns)
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _format_cell(value) for column, value in row.items()})
    return buffer.getvalue().encode("utf-8-sig")  # Excel needs the BOM.


def _format_cell(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return round(value, 4)
        case str():
            text = sanitize_text(value)
            # A spreadsheet would run these as formulas.
            return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
    return value


def _build_proof_rows(contents: ExportContents) -> Iterator[dict[str, object]]:
    for explanation in contents.explanations:
        outcome = explanation.outcome
        for index, candidate in enumerate(outcome.candidates):
            candidate_cells = {
                "explanation": explanation.id,
                "question": outcome.query.text,
                "typed": outcome.query.typed,
                "candidate": candidate.text,
                "own_answer": candidate.by_user,
                "chosen": index == outcome.best,
                "stale": explanation.stale,
            }
            # The prefix keeps a spreadsheet from parsing 1.2 as a number or a date.
            id_prefix = f"c{index + 1}-s"
            for path, step in candidate.proof.walk():
                yield candidate_cells | {
                    "kind": "step",
                    "id": id_prefix + format_step_number(path),
                    "parent": id_prefix + format_step_number(path[:-1]) if path else None,
                    "text": step.claim,
                    "verdict": step.verdict,
                    "probability": get_model_probability(step),
                    "rationale": step.rationale,
                    "relation": step.relation,
                    "assumes": " | ".join(assumption.text for assumption in step.assumes),
                    "note": step.note,
                    "by_user": step.by_user,
                    "written": step.written,
                    "comment": describe_comment(step),
                }
                for evidence in step.evidence:
                    clip_cells = (
                        {"clip": evidence.clip, "clip_title": evidence.clip_title}
                        if evidence.clip
                        else {}
                    )
                    yield candidate_cells | {
                        **clip_cells,
                        "kind": "evidence",
                        "parent": id_prefix + format_step_number(path),
                        "text": evidence.text,
                        "start": evidence.start,
                        "end": evidence.end,
                        "source": evidence.kind,
                        "speaker": evidence.speaker,
                        "speaker_named": evidence.named,
                        "machine": evidence.machine,
                        "objects": " | ".join(box.label for box in evidence.boxes),
                        "by_user": evidence.by_user,
                        "pinned": evidence.pinned,
                    }


def _build_graph_rows(contents: ExportContents) -> Iterator[dict[str, object]]:
    events, is_timed = contents.events, contents.graph.timed
    for number, event in events.values():
        yield {
            "kind": "event",
            "id": f"event-{number}",
            "text": event.text,
            "start": event.start if is_timed else None,
            "end": event.end if is_timed else None,
            "frame_time": event.frame_time,
            "objects": " | ".join(box.label for box in event.objects),
            "by_user": event.by_user,
        }
    for link in contents.graph.links:
        yield {
            "kind": "link",
            "cause": f"event-{events[link.cause][0]}",
            "effect": f"event-{events[link.effect][0]}",
            "probability": link.probability,
            "causal": link.causal,
            "rationale": link.rationale,
            "by_user": link.by_user,
        }


def _build_code_rows(contents: ExportContents) -> Iterator[dict[str, object]]:
    codebook = contents.codebook
    row_ids = {code.id: f"code-{number}" for number, code in enumerate(codebook, 1)}
    for code in codebook:
        yield {
            "kind": "code",
            "id": row_ids[code.id],
            "parent": code.parent and row_ids[code.parent],
            "code": codebook.path(code.id),
            "text": code.name,
            "colour": code.colour,
            "note": code.memo,
            "by_user": True,
        }
    for coding in contents.bundle.codings:
        yield {
            "kind": "coding",
            "parent": row_ids[coding.code],
            "code": codebook.path(coding.code),
            "text": coding.text,
            "start": coding.start,
            "end": coding.end,
            "first_line": coding.lines[0] + 1 if coding.lines else None,
            "last_line": coding.lines[-1] + 1 if coding.lines else None,
            "note": coding.memo,
            "by_user": True,
        }
