"""The handlers of the commands that build the user's own argument."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from sceneproof.domain.explanation import Explanation
from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import StepPath
from sceneproof.service.corrections.editor import Editor
from sceneproof.service.task import Task
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.dialogs import argument


class ArgumentCommands:
    """Binds the Argument menu.

    Handlers read the selection at once, since it may change while saving.
    """

    def __init__(self, window: QWidget, context: UiContext) -> None:
        self._window, self._context = window, context
        self._selection, self._clip_state = context.selection, context.clip_state
        self._is_moving = False
        context.actions.bind_handlers(
            {
                Command.NEW_ARGUMENT: self._start_argument,
                Command.WRITE_ANSWER: self._write_answer,
                Command.ADD_STEP: self._add_step,
                Command.REMOVE_STEP: self._remove_step,
                Command.MOVE_UP: lambda: self._move_among_siblings(-1),
                Command.MOVE_DOWN: lambda: self._move_among_siblings(1),
                Command.INDENT_STEP: self._indent_step,
                Command.OUTDENT_STEP: self._outdent_step,
                Command.PIN_LINES: self._pin_lines,
                Command.PIN_FRAME: self._pin_frame,
                Command.PIN_SPAN: self._pin_span,
                Command.PIN_MOMENT: self._pin_moment,
                Command.PIN_LINK: self._pin_link,
                Command.COMMENT: self._request_review,
            }
        )
        context.clip_state.explanations_changed.connect(self._review_if_possible)

    def _start_argument(self) -> None:
        session = self._clip_state.session

        def save_argument(text: str, answer: str | None) -> None:
            self._context.task_bridge.run_task(
                "Saving the argument",
                lambda: session.argue(text, answer),
                self._selection.select_step_ref,
            )

        argument.prompt_for_argument(self._window, save_argument)

    def _write_answer(self) -> None:
        if explanation := self._selection.explanation:
            argument.prompt_for_answer(
                self._window,
                explanation.outcome,
                lambda text, keep_proof: self._apply_and_select(
                    lambda editor: editor.write_answer(explanation.id, text, keep_proof)
                ),
            )

    def _add_step(self) -> None:
        if explanation := self._selection.explanation:
            argument.prompt_for_step(
                self._window,
                explanation,
                self._selection.step_ref,
                lambda parent, claim: self._apply_and_select(
                    lambda editor: editor.add_step(parent, claim)
                ),
            )

    def _remove_step(self) -> None:
        ref = self._selection.step_ref

        def remove_step(editor: Editor) -> StepRef:
            editor.remove_step(ref)
            return replace(ref, path=ref.path[:-1])

        self._apply_tree_edit(remove_step)

    def _move_among_siblings(self, offset: int) -> None:
        path = self._selection.path
        self._move_step(path[:-1], path[-1] + offset)

    def _indent_step(self) -> None:
        *parent_path, index = self._selection.path
        if index:
            self._move_step((*parent_path, index - 1), None)

    def _outdent_step(self) -> None:
        if len(path := self._selection.path) > 1:
            self._move_step(path[:-2], path[-2] + 1)

    def _move_step(self, parent_path: StepPath, index: int | None) -> None:
        ref = self._selection.step_ref
        self._apply_tree_edit(
            lambda editor: editor.move_step(ref, replace(ref, path=parent_path), index)
        )

    def _apply_tree_edit(self, operation: Callable[[Editor], StepRef]) -> None:
        """Run `operation` unless another is running, during which the selected path may be
        outdated.
        """
        if self._is_moving:
            return
        self._is_moving, editor = True, self._clip_state.session.edit

        def handle_completion(ref: StepRef | None = None) -> None:
            self._is_moving = False
            if ref:
                self._selection.select_step_ref(ref)

        task = self._context.workspace.start("Saving the correction", lambda: operation(editor))
        self._context.task_bridge.observe_task(
            task, handle_completion, on_failure=handle_completion
        )

    def _apply_and_select(self, operation: Callable[[Editor], StepRef]) -> None:
        self._context.apply_correction(operation, self._selection.select_step_ref)

    def _pin_lines(self) -> None:
        ref, lines = self._selection.step_ref, self._selection.lines
        self._apply_pin(lambda editor: editor.pin_lines(ref, lines))

    def _pin_frame(self) -> None:
        ref, time = self._selection.step_ref, self._context.playhead.time
        self._apply_pin(lambda editor: editor.pin_frame(ref, time))

    def _pin_span(self) -> None:
        ref = self._selection.step_ref
        if span := self._selection.span:
            self._apply_pin(lambda editor: editor.pin_span(ref, span))
            self._selection.select_span(None)  # Otherwise it would limit the next query.

    def _pin_link(self) -> None:
        ref = self._selection.step_ref
        if pair := self._selection.event_pair:
            self._apply_pin(lambda editor: editor.pin_link(ref, *pair))
            self._selection.select_step_ref(ref)

    def _pin_moment(self) -> None:
        selection = self._selection
        if not (moment := selection.moment):
            return

        def pin_to_step(ref: StepRef) -> None:
            self._apply_pin(lambda editor: editor.pin_moment(ref, moment))
            selection.select_step_ref(ref)

        argument.prompt_for_pin_target(
            self._window, moment, selection.pin_targets, selection.last_step, pin_to_step
        )

    def _apply_pin(self, operation: Callable[[Editor], Task[Explanation]]) -> None:
        self._context.apply_correction(operation, self._context.task_bridge.observe_task)

    def _request_review(self) -> None:
        explanation_id = self._selection.step_ref.explanation
        self._context.task_bridge.observe_task(
            self._clip_state.session.edit.comment(explanation_id)
        )

    def _review_if_possible(self) -> None:
        """Review the displayed explanation, but only if that needs no download."""
        explanation = self._selection.explanation
        if explanation and self._clip_state.session.edit.can_comment(explanation.id):
            self._request_review()
