"""The cast dialog, which lists the speakers and the assumptions that the user confirmed about
them.
"""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from sceneproof.domain.formatting import USER_TAG
from sceneproof.domain.library import CastMember, Change, Topic
from sceneproof.domain.proof import Assumption
from sceneproof.service.corrections.validation import strip_valid_text
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import (
    LayoutItem,
    ScrollPage,
    create_button,
    create_column,
    create_label,
    create_row,
    create_stretch_row,
    format_count,
)
from sceneproof.ui.dialogs.form import Dialog, FormDialog
from sceneproof.ui.dialogs.input_dialogs import prompt_for_text


class CastDialog(Dialog):
    """Lists the open clip's cast, with buttons to add, rename and remove a person."""

    def __init__(self, parent: QWidget, context: UiContext) -> None:
        super().__init__(parent, "Cast list")
        self._context, self.page = context, ScrollPage()
        self.resize(520, 420)
        context.task_bridge.library_changed.connect(self._handle_change)
        self._update_list()
        self.open_with_items(
            self.page, create_row(create_button("Add a person…", self._add_person), None)
        )

    def _handle_change(self, change: Change) -> None:
        if Topic.CAST in change.topics and self._context.clip_state.is_open:
            self._update_list()

    def _update_list(self) -> None:
        if cast := self._context.clip_state.session.cast():
            self.page.set_items(
                item for member in cast for item in self._create_member_items(member)
            )
        else:
            self.page.show_placeholder(
                "Nobody is named yet",
                "Name the speaker of some lines, confirm an assumption, or add a person.",
            )

    def _create_member_items(self, member: CastMember) -> Iterator[LayoutItem]:
        detail = format_count(member.lines, "line") + f" · {USER_TAG}" * member.by_user
        yield create_stretch_row(
            create_column(
                create_label(member.name, "strong"), create_label(detail, "small"), spacing=0
            ),
            create_button("Rename…", partial(self._rename_person, member.name)),
            create_button(
                "Remove",
                lambda: self._context.apply_correction(
                    lambda editor: editor.remove_person(member.name)
                ),
            ),
        )
        for assumption in member.confirmed:
            withdraw_button = create_button(
                "Withdraw", partial(self._withdraw_assumption, assumption), "link"
            )
            yield create_stretch_row(
                create_label(f"Confirmed: {assumption.text}", "muted"), withdraw_button
            )

    def _add_person(self) -> None:
        apply_correction = self._context.apply_correction
        prompt_for_text(
            self,
            "Add a person",
            "Name",
            "",
            lambda name: apply_correction(lambda editor: editor.add_person(name)),
        )

    def _rename_person(self, old_name: str) -> None:
        name_field, alias_field = QLineEdit(old_name), QLineEdit()
        name_field.selectAll()
        in_lines_box = QCheckBox("Replace the name inside the lines too")
        alias_field.setPlaceholderText("Full name, nicknames; separated by commas")
        alias_field.setEnabled(False)
        in_lines_box.toggled.connect(alias_field.setEnabled)

        def submit_form() -> None:
            new_name = strip_valid_text(name_field.text(), "The name")
            in_lines = in_lines_box.isChecked()
            aliases = alias_field.text().split(",") if in_lines else []
            self._context.apply_correction(
                lambda editor: editor.rename_person(old_name, new_name, in_lines, aliases)
            )

        fields = [("Name", name_field), ("", in_lines_box), ("Other spellings", alias_field)]
        FormDialog(self, "Rename", "Save", submit_form, fields)

    def _withdraw_assumption(self, assumption: Assumption) -> None:
        self._context.apply_correction(lambda editor: editor.withdraw(assumption))
