"""The editor's methods that write the user's own answer and steps. They need no model."""

from dataclasses import replace

from sceneproof.domain.correction import AnswerCorrection, ReworkCorrection, StepCorrection
from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Explanation, validate_text
from sceneproof.domain.library import StepRef, Topic
from sceneproof.domain.proof import Relation, Step, create_user_step
from sceneproof.service.corrections.clip_access import PROOF_TOPICS
from sceneproof.service.corrections.edit_log import EditLog
from sceneproof.service.corrections.step_tasks import get_outcome, get_step
from sceneproof.store import corrections


def start_argument(editor: EditLog, argument: Explanation) -> StepRef:
    """Store the new explanation `argument` as an undoable edit, and return its root step."""
    editor.handle.write_clip(
        PROOF_TOPICS | Topic.LIBRARY,
        lambda db: corrections.append_argument(db, "Start an argument", argument),
    )
    return StepRef(argument.id, 0)


def write_answer(
    editor: EditLog, explanation_id: str, text: str, keep_proof: bool = False
) -> StepRef:
    """Make `text` the user's answer in `explanation_id`, and return the root of its proof.

    With `keep_proof`, a new answer has the model's proof as its first step.
    """
    outcome = get_outcome(editor, explanation_id)
    query = outcome.query
    if query.is_claim or query.listing:
        raise InputError(
            f"Only a question has an answer, not “{query.text}”. Accept or reject its steps."
        )
    text = validate_text(text, "The answer")
    text = next((option for option in query.options if option.casefold() == text.casefold()), text)
    root, last = create_user_step(text), outcome.candidates[-1]
    ref = StepRef(explanation_id, len(outcome.candidates) - last.by_user)
    if last.by_user:
        new_step = replace(
            last.proof, claim=text, verdict=root.verdict, probability=1.0, rationale=""
        )
        editor.record_edit("Edit answer", StepCorrection(ref, last.proof, new_step))
        return ref
    if keep_proof:
        root = replace(root, relation=Relation.FOLLOWS, children=(outcome.proof,))
    editor.record_edit("Write answer", AnswerCorrection(ref, None, root))
    return ref


def withdraw_answer(editor: EditLog, explanation_id: str) -> None:
    """Remove the user's answer from `explanation_id`, so that the model's answer applies."""
    *model_candidates, last = get_outcome(editor, explanation_id).candidates
    if not (last.by_user and model_candidates):
        raise InputError(
            f"The explanation {explanation_id} has no answer of yours beside one of the model's."
        )
    ref = StepRef(explanation_id, len(model_candidates))
    editor.record_edit("Withdraw answer", AnswerCorrection(ref, last.proof, None))


def add_step(editor: EditLog, parent: StepRef, claim: str, index: int | None = None) -> StepRef:
    """Add the user's `claim` under `parent` at `index`, by default last, and return the step."""
    from sceneproof.proving import tree_editing

    root_ref, old_step = _get_root(editor, parent)
    new_step, path = tree_editing.insert_child(
        old_step, parent.path, create_user_step(validate_text(claim)), index
    )
    correction = StepCorrection(
        parent, old_step.get_step(parent.path), new_step.get_step(parent.path)
    )
    editor.record_edit("Add step", correction)
    return replace(root_ref, path=path)


def remove_step(editor: EditLog, ref: StepRef) -> None:
    """Remove the step `ref` and all its descendants."""
    from sceneproof.proving import tree_editing

    _, old_step = _get_root(editor, ref)
    if not ref.path:
        raise InputError(
            f"The first step, “{old_step.claim}”, cannot be removed. "
            "Delete the explanation instead."
        )
    parent, new_step = (
        replace(ref, path=ref.path[:-1]),
        tree_editing.remove_child(old_step, ref.path),
    )
    correction = StepCorrection(
        parent, old_step.get_step(parent.path), new_step.get_step(parent.path)
    )
    editor.record_edit("Remove step", correction)


def move_step(editor: EditLog, ref: StepRef, parent: StepRef, index: int | None = None) -> StepRef:
    """Make the step `ref` the child of `parent` at `index`, by default last, and return it."""
    from sceneproof.proving import tree_editing

    root_ref, old_step = _get_root(editor, ref)
    if _get_root(editor, parent)[0] != root_ref:
        raise InputError(f"A step can be moved only within its own proof, “{old_step.claim}”.")
    new_step, path = tree_editing.move_child(old_step, ref.path, parent.path, index)
    editor.record_edit("Move step", ReworkCorrection(root_ref, old_step, new_step))
    return replace(root_ref, path=path)


def _get_root(editor: EditLog, ref: StepRef) -> tuple[StepRef, Step]:
    """Check that the step `ref` exists, and return the root of its proof."""
    get_step(editor, ref)
    root_ref = replace(ref, path=())
    return root_ref, get_step(editor, root_ref)
