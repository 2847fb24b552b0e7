"""The dialogs for writing an argument: its question, answer, steps and evidence."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from sceneproof.domain.explanation import Explanation, Outcome, validate_text
from sceneproof.domain.formatting import describe_moment, format_step_number, sanitize_text
from sceneproof.domain.library import StepRef
from sceneproof.domain.moments import Moment
from sceneproof.ui.controls import create_combo_box
from sceneproof.ui.dialogs.form import FormDialog

_MIN_CHARACTERS = 30


class _StepSelector:
    """A combo box that selects one step of a proof."""

    def __init__(self) -> None:
        self.combo_box = create_combo_box(min_characters=_MIN_CHARACTERS)

    def populate_steps(self, explanation: Explanation, ref: StepRef | None) -> None:
        """List the steps of the proof that contains `ref`, or else of the answer of
        `explanation`.
        """
        outcome = explanation.outcome
        if (
            not (ref and ref.explanation == explanation.id)
            or not outcome.candidates[ref.candidate :]
        ):
            ref = StepRef(explanation.id, outcome.best)
        steps_by_path = dict(outcome.candidates[ref.candidate].proof.walk())
        self._refs = [replace(ref, path=path) for path in steps_by_path]
        self.combo_box.clear()
        self.combo_box.addItems(
            [
                f"{format_step_number(step_path)}  {sanitize_text(step.claim)}"
                for step_path, step in steps_by_path.items()
            ]
        )
        self.combo_box.setCurrentIndex(self._refs.index(ref) if ref in self._refs else 0)

    @property
    def step_ref(self) -> StepRef:
        """The reference to the selected step."""
        return self._refs[self.combo_box.currentIndex()]


def prompt_for_argument(parent: QWidget, on_accept: Callable[[str, str | None], object]) -> None:
    """Open a dialog for a new argument. `on_accept` receives the query, and the answer or None."""
    query_field, answer_field = QLineEdit(), QLineEdit(placeholderText="Leave it empty for a claim")

    def submit_form() -> None:
        query_text, answer_text = (
            validate_text(query_field.text(), "The question or claim"),
            answer_field.text().strip(),
        )
        on_accept(query_text, validate_text(answer_text, "The answer") if answer_text else None)

    fields = [("Question or claim", query_field), ("Your answer", answer_field)]
    hint = "Nothing is searched for. You add the steps and pin the evidence; the verifier comments."
    FormDialog(parent, "Start my own argument", "Start", submit_form, fields, hint)


def prompt_for_answer(
    parent: QWidget, outcome: Outcome, on_accept: Callable[[str, bool], object]
) -> None:
    """Open a dialog for the user's answer to `outcome`.

    `on_accept` receives the text, and whether to keep the model's proof as the first step.
    """
    last_candidate = outcome.candidates[-1]
    answer_field = QLineEdit(
        last_candidate.text if last_candidate.by_user else outcome.answer or ""
    )
    answer_field.selectAll()
    keep_proof_box = QCheckBox("Keep the model’s proof as my first step")
    fields: list[tuple[str, QWidget]] = [("Your answer", answer_field)]
    if not last_candidate.by_user:
        fields.append(("", keep_proof_box))

    def submit_form() -> None:
        on_accept(validate_text(answer_field.text(), "The answer"), keep_proof_box.isChecked())

    FormDialog(parent, "Write my own answer", "Save", submit_form, fields, outcome.query.text)


def prompt_for_step(
    parent: QWidget,
    explanation: Explanation,
    ref: StepRef,
    on_accept: Callable[[StepRef, str], object],
) -> None:
    """Open a dialog for a new step below `ref`.

    `on_accept` receives the parent step and the claim.
    """
    claim_field, step_selector = QLineEdit(), _StepSelector()
    step_selector.populate_steps(explanation, ref)
    fields = [("Claim", claim_field), ("In support of", step_selector.combo_box)]
    FormDialog(
        parent,
        "Add a step",
        "Add",
        lambda: on_accept(step_selector.step_ref, validate_text(claim_field.text())),
        fields,
    )


def prompt_for_pin_target(
    parent: QWidget,
    moment: Moment,
    explanations: Sequence[Explanation],
    ref: StepRef | None,
    on_accept: Callable[[StepRef], object],
) -> None:
    """Open a dialog that selects a step of `explanations`, initially `ref`, to pin `moment` to."""
    explanation_box, step_selector = (
        create_combo_box(min_characters=_MIN_CHARACTERS),
        _StepSelector(),
    )
    explanation_box.currentIndexChanged.connect(
        lambda index: step_selector.populate_steps(explanations[index], ref)
    )
    explanation_box.addItems(
        [sanitize_text(explanation.outcome.query.text) for explanation in explanations]
    )
    hint = f"{describe_moment(moment)}  {moment.text[:300]}"
    fields = [("Explanation", explanation_box), ("Step", step_selector.combo_box)]
    FormDialog(
        parent, "Pin the moment", "Pin", lambda: on_accept(step_selector.step_ref), fields, hint
    )
