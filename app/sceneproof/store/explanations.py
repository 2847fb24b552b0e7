"""Uncorrected explanations, stored as rows of candidates, steps and evidence."""

from collections import defaultdict

import msgspec
from sqlite_utils import Database

from sceneproof.domain.explanation import Explanation, Outcome, Provenance
from sceneproof.domain.proof import Candidate, Evidence, Step, StepPath
from sceneproof.store.rows import Row, from_row, insert_rows, to_json, to_row


def save_explanation(db: Database, explanation: Explanation) -> None:
    """Insert `explanation` with all of its candidates, steps and evidence."""
    outcome = explanation.outcome
    explanation_row = to_row(
        outcome,
        "candidates",
        id=explanation.id,
        clip_id=explanation.provenance.clip_id,
        question=outcome.query.text,
        answer=outcome.answer,
        verdict=outcome.proof.verdict.value,
        probability=outcome.probability,
        created=explanation.provenance.created,
        provenance=to_json(explanation.provenance),
    )
    candidates: list[Row] = []
    steps: list[Row] = []
    evidence: list[Row] = []
    for index, candidate in enumerate(outcome.candidates):
        candidate_key = {"explanation_id": explanation.id, "candidate": index}
        candidates.append(to_row(candidate, "proof", **candidate_key))
        for path, step in candidate.proof.walk():
            step_key = candidate_key | {"path": _format_path(path)}
            steps.append(to_row(step, "children", "evidence", **step_key))
            evidence += (
                to_row(citation, position=position, **step_key)
                for position, citation in enumerate(step.evidence)
            )
    insert_rows(db, "explanations", [explanation_row])
    insert_rows(db, "candidates", candidates)
    insert_rows(db, "steps", steps)
    insert_rows(db, "evidence", evidence)


def list_row_numbers(db: Database, clip_id: str) -> list[int]:
    """Return the row numbers of the explanations of `clip_id`, newest first.

    A number is never reused, so it can serve as a cache key.
    """
    select = "select number from explanations where clip_id = ? order by created desc, number desc"
    return [number for (number,) in db.execute(select, [clip_id])]


def load_explanation(db: Database, number: int) -> Explanation:
    """Return the explanation that has the row number `number`."""
    explanation_row = next(db.query("select * from explanations where number = ?", [number]))

    def select_rows(table: str) -> list[Row]:
        return list(
            db.table(table).rows_where("explanation_id = ?", [explanation_row["id"]], "rowid")
        )

    evidence: defaultdict[tuple[int, str], list[Evidence]] = defaultdict(list)
    for row in select_rows("evidence"):
        evidence[row["candidate"], row["path"]].append(from_row(Evidence, row))
    steps = {(row["candidate"], row["path"]): row for row in select_rows("steps")}

    def build_step(candidate: int, path: StepPath) -> Step:
        children: list[Step] = []
        while (candidate, _format_path((*path, len(children)))) in steps:
            children.append(build_step(candidate, (*path, len(children))))
        step_key = candidate, _format_path(path)
        return from_row(Step, steps[step_key], children=children, evidence=evidence[step_key])

    candidates = [
        from_row(Candidate, candidate_row, proof=build_step(candidate_row["candidate"], ()))
        for candidate_row in select_rows("candidates")
    ]
    return Explanation(
        explanation_row["id"],
        from_row(Outcome, explanation_row, candidates=candidates),
        msgspec.json.decode(explanation_row["provenance"], type=Provenance),
    )


def find_owner(db: Database, explanation_id: str) -> tuple[str, str] | None:
    """Return the clip ID and the dialogue revision of `explanation_id`, or None if it is
    unknown.
    """
    row: tuple[str, str] | None = db.execute(
        "select clip_id, json_extract(provenance, '$.revision') from explanations where id = ?",
        [explanation_id],
    ).fetchone()
    return row


def delete_rows(db: Database, explanation_id: str) -> None:
    """Delete the explanation `explanation_id`, but keep its corrections for a later redo."""
    db.execute("delete from explanations where id = ?", [explanation_id])


def delete_explanation(db: Database, explanation_id: str) -> None:
    """Delete the explanation `explanation_id` and every edit that corrects it."""
    delete_rows(db, explanation_id)
    db.execute(
        """delete from edits where id in
        (select edit_id from corrections where json_extract(target, '$.explanation') = ?)""",
        [explanation_id],
    )


def _format_path(path: StepPath) -> str:
    return ".".join(map(str, path))
