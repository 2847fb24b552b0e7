"""The Rationale panel, which says what the card of the selected step, event or link does not."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import partial
from textwrap import shorten

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from sceneproof.domain.formatting import (
    describe_comment,
    describe_evidence,
    format_percent,
    format_step_number,
    format_user_tag,
)
from sceneproof.domain.people import list_distinct_assumptions
from sceneproof.domain.proof import Evidence, Step
from sceneproof.domain.quality import compute_composition_score
from sceneproof.domain.quotations import Quotation, group_quotations
from sceneproof.domain.verdict_reasons import describe_reasoning, is_rationale_on_card
from sceneproof.ui.causes.details import (
    create_event_items,
    create_link_items,
    create_multi_event_items,
)
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    ClickableFrame,
    ElidedLabel,
    LayoutItem,
    ScrollPage,
    create_button,
    create_column,
    create_label,
    create_menu_button,
    create_stretch_row,
    create_tool_button,
    escape_mnemonics,
    format_tooltip,
)
from sceneproof.ui.panel import Panel
from sceneproof.ui.proof.tree import ARGUMENT_COMMANDS
from sceneproof.ui.proof_widgets import create_assumption_box, create_verdict_row
from sceneproof.ui.style import set_icon

_QUALITY_METRICS = (
    ("Acceptability", "The claim is well formed, and true of the clip."),
    ("Relevance", "Both sub-steps bear on the claim."),
    ("Distinctness", "The sub-steps do not repeat each other or the claim."),
    ("Sufficiency", "Together, the sub-steps give the claim."),
)
_MAX_REJECTIONS = 20
_MAX_MENU_ITEM_LENGTH = 80


class RationalePanel(Panel):
    """Displays the details of the selection, with the buttons that correct it."""

    title = "Rationale"

    def __init__(self, context: UiContext) -> None:
        super().__init__(context)
        actions = context.actions
        self.page, self.subject_label = ScrollPage(), ElidedLabel("muted")
        more_menu = QMenu("More corrections", self)
        set_icon(more_menu.menuAction(), "more")
        more_menu.addActions(actions.get_actions(Command.REWORD, Command.SPLIT, Command.NOTE))
        more_menu.addSeparator()
        more_menu.addActions(actions.get_actions(*ARGUMENT_COMMANDS))
        self._step_buttons = [
            create_tool_button(actions[Command.ACCEPT_STEP], text=True),
            create_tool_button(actions[Command.REJECT_STEP], text=True),
            create_tool_button(actions[Command.ADD_STEP]),
            create_tool_button(actions[Command.PIN_LINES]),
            create_menu_button(more_menu),
        ]
        self._link_buttons = [
            create_tool_button(actions[Command.CONFIRM_LINK], text=True),
            create_tool_button(actions[Command.REJECT_LINK], text=True),
            create_tool_button(actions[Command.PIN_LINK]),
        ]
        self.toolbar_items = [self.subject_label, *self._step_buttons, *self._link_buttons]
        for widget in (*self._step_buttons, *self._link_buttons):
            widget.hide()
        self.setLayout(create_column(self.page))
        self._displayed_key: object = None
        self._is_card_visible = False
        self.invalidate_on(context.selection.changed, context.clip_state.video_changed)

    def set_card_visible(self, is_visible: bool) -> None:
        """Record whether the proof's cards are visible. If not, this panel stands in for them."""
        self._is_card_visible = is_visible
        self.invalidate_view()

    def update_view(self) -> None:
        """Rebuild the page for the selected step, link or events."""
        context, selection = self.context, self.context.selection
        step = selection.step
        for widget in self._step_buttons:
            widget.setVisible(bool(step and selection.explanation))
        for widget in self._link_buttons:
            widget.setVisible(bool(selection.event_pair))
        # A running search changes the tree often, but rarely this step.
        display_key = step and (
            step,
            selection.path,
            selection.explanation and selection.step_ref,
            self._is_card_visible,
        )
        if display_key and display_key == self._displayed_key:
            return
        self._displayed_key = display_key
        if step:
            self.subject_label.setText(f"Step {format_step_number(selection.path)}")
            items = list(self._create_step_items(step))
            self.page.set_items(
                items or [create_label("Nothing to add to its card.", "muted")], spacing=3, margin=8
            )
        elif selection.event_pair:
            self.subject_label.setText("Link")
            self.page.set_items(create_link_items(context, (self.width() - 80) // 2))
        elif len(selection.events) == 1:
            self.subject_label.setText("Event")
            self.page.set_items(create_event_items(context, selection.events[0]), spacing=4)
        elif selection.events:
            self.subject_label.setText(f"{len(selection.events)} events")
            self.page.set_items(create_multi_event_items(context), spacing=4)
        else:
            self.subject_label.setText("")
            self.page.show_placeholder(
                "Nothing selected", "Select a step, an event or a link to see what it rests on."
            )

    def _create_step_items(self, step: Step) -> Iterator[LayoutItem]:
        selection = self.context.selection
        if not self._is_card_visible:
            card_texts = (
                step.claim,
                step.rationale * is_rationale_on_card(step),
                describe_comment(step),
                step.note and f"Your note: {step.note}",
            )
            yield create_verdict_row(step)
            yield from (create_label(text, selectable=True) for text in card_texts if text)
        if step.pending:
            yield create_label("This step is still being checked.", "muted")
        elif step.by_user:
            yield create_label(f"This step is {step.verdict}, as {format_user_tag(step)}.", "muted")
        elif reasoning := describe_reasoning(step):
            yield create_label(reasoning, selectable=True)
        if step.written and not step.comment and selection.explanation:
            review_action = self.context.actions[Command.COMMENT]
            yield create_button(review_action.text(), review_action.trigger, "link")
        if selection.explanation:
            for assumption in list_distinct_assumptions(step.assumes):
                yield create_assumption_box(self.context, assumption, selection.step_ref)
        for quotation in group_quotations(step.evidence):
            yield self._create_evidence_row(quotation)
        yield from self._create_rejection_items(step)
        yield from self._create_quality_items(step)

    def _create_evidence_row(self, quotation: Quotation) -> QWidget:
        evidence, selection = quotation.evidence, self.context.selection
        source_label = create_label(f"Evidence: {quotation.source} {quotation.signs}", "muted")
        source_label.setToolTip(format_tooltip(describe_evidence(evidence)))
        buttons = self._create_evidence_buttons(quotation, source_label)
        content = create_stretch_row(source_label, *(buttons if selection.explanation else ()))
        content.setSpacing(0)
        return ClickableFrame(
            evidence.display_text, content, lambda: selection.open_evidence(evidence)
        )

    def _create_evidence_buttons(self, quotation: Quotation, owner: QWidget) -> Iterator[QWidget]:
        """Yield the buttons that correct `quotation`. With several lines, each opens a menu."""
        context, ref = self.context, self.context.selection.step_ref

        def accept_evidence(evidence: Evidence) -> None:
            context.apply_correction(lambda editor: editor.accept_evidence(ref, evidence))

        def remove_evidence(evidence: Evidence) -> None:
            context.apply_correction(
                lambda editor: (editor.unpin if evidence.pinned else editor.reject_evidence)(
                    ref, evidence
                ),
                context.task_bridge.observe_task,
            )

        corrections = [
            ("Accept this evidence", "check", accept_evidence),
            ("Reject this evidence", "close", remove_evidence),
        ]
        if quotation.evidence.pinned:
            corrections = [("Unpin this evidence", "close", remove_evidence)]
        for title, icon, handler in corrections:
            if len(quotation.items) == 1:
                action = QAction(title, owner)
                action.triggered.connect(
                    lambda _=False, callback=handler: callback(*quotation.items)
                )
                set_icon(action, icon)
                yield create_tool_button(action)
                continue
            menu = QMenu(title, owner)
            for item in quotation.items:
                text = shorten(item.display_text, _MAX_MENU_ITEM_LENGTH, placeholder="…")
                menu.addAction(escape_mnemonics(text), partial(handler, item))
            set_icon(menu.menuAction(), icon)
            yield create_menu_button(menu)

    def _create_rejection_items(self, step: Step) -> Iterator[LayoutItem]:
        if step.rejected:
            yield create_label("Considered and ruled out", "heading")
        for rejection in step.rejected[:_MAX_REJECTIONS]:
            reason = ", ".join([rejection.check, *map(describe_evidence, rejection.evidence[:1])])
            yield ClickableFrame(
                rejection.text,
                create_column(
                    create_label(rejection.text), create_label(reason, "small"), spacing=1, margin=4
                ),
                partial(self.context.selection.seek_to_evidence, *rejection.evidence),
            )
        if step.rejected[_MAX_REJECTIONS:]:
            remaining_count = len(step.rejected) - _MAX_REJECTIONS
            yield create_label(
                f"And {remaining_count} more, which the .json export lists.", "small"
            )

    def _create_quality_items(self, step: Step) -> Iterator[LayoutItem]:
        outcome, proof = self.context.selection.outcome, self.context.selection.proof
        if step.by_user or not (step.quality and outcome and proof):
            return
        scores = list(zip(_QUALITY_METRICS, astuple(step.quality), strict=True))
        scores.append(
            (
                ("Whole proof", "These scores, combined over all its steps."),
                compute_composition_score(proof),
            )
        )
        parts = (
            f"{name} {format_percent(score)}" for (name, _), score in scores if score is not None
        )
        judge_name = outcome.judge or "one of the models"
        label = create_label(f"Quality: {' · '.join(parts)}", "small")
        descriptions = (f"{name}: {description}" for (name, description), _ in scores)
        caveat = f"Judged by {judge_name}. A model’s score of its own proofs is no guarantee."
        label.setToolTip(format_tooltip("\n".join((caveat, *descriptions))))
        yield label
