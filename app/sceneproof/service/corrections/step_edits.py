"""The editor's methods that change the verdict, note or claim of a step."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sceneproof.domain.correction import StepCorrection
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Explanation, validate_text
from sceneproof.domain.job import Job
from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import Relation, Step, Verdict, create_review_comment
from sceneproof.service.corrections.edit_log import EditLog
from sceneproof.service.corrections.step_tasks import (
    check_single_clip,
    get_outcome,
    get_step,
    request_comments,
    submit_rework,
)
from sceneproof.service.corrections.validation import strip_valid_text
from sceneproof.service.task import Task
from sceneproof.service.worker import jobs


def accept_step(editor: EditLog, ref: StepRef) -> None:
    """Set the verdict of the step `ref` to supported."""
    step, outcome = get_step(editor, ref), get_outcome(editor, ref.explanation)
    has_answer = outcome.query.is_claim or step.listing or outcome.candidates[ref.candidate].text
    if not (ref.path or has_answer):
        raise InputError(
            f"No answer to “{outcome.query.text}” was found, so there is none to accept. "
            "Write your own answer instead."
        )
    _override_verdict(editor, "Accept step", ref, Verdict.SUPPORTED, "Accepted by the user.")


def reject_step(editor: EditLog, ref: StepRef) -> None:
    """Set the verdict of the step `ref` to contradicted."""
    _override_verdict(editor, "Reject step", ref, Verdict.CONTRADICTED, "Rejected by the user.")


def set_note(editor: EditLog, ref: StepRef, text: str) -> None:
    """Set the note of the step `ref` to `text`."""
    step, text = get_step(editor, ref), strip_valid_text(text, "The note", may_be_empty=True)
    editor.record_edit("Edit note", StepCorrection(ref, step, replace(step, note=text)))


def reword_claim(editor: EditLog, ref: StepRef, claim: str) -> Task[Explanation]:
    """Give the step `ref` the text `claim`. A model's step is proved again; a user's is not."""
    step, claim = get_step(editor, ref), validate_text(claim)
    if not step.written:
        return _submit_step_job(editor, "Reword claim", ref, jobs.reword_step, claim)
    editor.record_edit("Reword claim", StepCorrection(ref, step, replace(step, claim=claim)))
    return request_comments(editor, ref.explanation)


def split_claim(editor: EditLog, ref: StepRef) -> Task[Explanation]:
    """Have the models decompose the claim of the step `ref` and prove its parts."""
    return _submit_step_job(editor, "Split claim", ref, jobs.split_step)


def _override_verdict(
    editor: EditLog, label: str, ref: StepRef, verdict: Verdict, rationale: str
) -> None:
    step = get_step(editor, ref)
    new_step = replace(
        step,
        verdict=verdict,
        probability=float(verdict.holds),
        rationale=rationale,
        assumes=(),
        by_user=True,
        comment=step.comment if step.rests_on_user else create_review_comment(step),
    )
    editor.record_edit(label, StepCorrection(ref, step, new_step))


def _submit_step_job(
    editor: EditLog, label: str, ref: StepRef, job: Callable[..., Job[Step]], *arguments: str
) -> Task[Explanation]:
    def evaluate_step(task: Task[Any], snapshot: jobs.Snapshot, step: Step) -> Step:
        proof: Step = editor.handle.engine.run_job(task, job, snapshot, step, *arguments)
        if step.written:
            new_children = proof.children if proof.relation is Relation.AND else (proof,)
            return replace(step, relation=Relation.FOLLOWS, children=step.children + new_children)
        pins = (evidence for evidence in step.evidence if evidence.pinned)
        return replace(proof, evidence=(*proof.evidence, *pins))

    check_single_clip(get_step(editor, ref))
    return submit_rework(editor, label, ref, evaluate_step)
