"""The dialogs for codes and codings. Each stays open until its input is valid."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QPlainTextEdit, QSpinBox, QWidget

from sceneproof.domain.codes import COLOURS, PATH_SEPARATOR, Code, Codebook
from sceneproof.service.codes import codebook
from sceneproof.service.codes.api import MAX_SUGGESTIONS
from sceneproof.ui.codes.appearance import create_swatch
from sceneproof.ui.controls import create_combo_box
from sceneproof.ui.dialogs.form import FormDialog, StandardButton
from sceneproof.ui.state.code_targets import CodeTarget


def prompt_for_coding(
    parent: QWidget,
    book: Codebook,
    code: Code | None,
    targets: Sequence[CodeTarget],
    on_accept: Callable[[str, CodeTarget, str], object],
) -> None:
    """Open a dialog that applies a code of `book`, initially `code`, to one of `targets`.

    `on_accept` receives the code's path, the target and the memo.
    """
    path_field = QLineEdit(placeholderText=f"A name, or Parent{PATH_SEPARATOR}Name")
    completer = QCompleter([book.path(known_code.id) for known_code in book], path_field)
    completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
    completer.setFilterMode(Qt.MatchFlag.MatchContains)
    path_field.setCompleter(completer)
    target_box, memo_field = (
        create_combo_box(known_target.label for known_target in targets),
        _create_memo_field(""),
    )

    def submit_form() -> None:
        codebook.resolve_or_create_code(book, path_field.text())
        on_accept(
            path_field.text(),
            targets[target_box.currentIndex()],
            codebook.normalize_memo(memo_field.toPlainText()),
        )

    fields = [("Code", path_field), ("On", target_box), ("Memo", memo_field)]
    ok_button = FormDialog(
        parent, "Code the selection", "Code", submit_form, fields
    ).buttons.button(StandardButton.Ok)
    # The button's text reveals a typo before it creates a new code.
    path_field.textChanged.connect(
        lambda text: ok_button.setText(
            "Code" if book.find_by_path(text) else "Add this code, and use it"
        )
    )
    path_field.setText(book.path(code.id) if code else "")
    path_field.selectAll()


def prompt_for_code(
    parent: QWidget, book: Codebook, code: Code, on_accept: Callable[[Code], object]
) -> None:
    """Open a dialog that edits `code`, which may be new to `book`, and pass the result to
    `on_accept`.
    """
    name_field, memo_field = QLineEdit(code.name), _create_memo_field(code.memo)
    name_field.selectAll()
    parent_box = _create_code_box(book, code)
    parent_box.insertItem(0, "No other code")
    parent_box.setCurrentIndex(max(parent_box.findData(code.parent), 0))
    colour_box = create_combo_box()
    custom_colour = {} if code.colour in COLOURS.values() else {code.colour: code.colour}
    for label, value in (COLOURS | custom_colour).items():
        colour_box.addItem(create_swatch(value), label, value)
    colour_box.setCurrentIndex(colour_box.findData(code.colour))

    def submit_form() -> None:
        edited_code = replace(code, name=name_field.text(), memo=memo_field.toPlainText())
        edited_code = replace(
            edited_code, parent=parent_box.currentData(), colour=colour_box.currentData()
        )
        book.with_codes(edited_code := codebook.normalize_code(edited_code))
        on_accept(edited_code)

    fields = [
        ("Name", name_field),
        ("Under", parent_box),
        ("Colour", colour_box),
        ("Memo", memo_field),
    ]
    FormDialog(
        parent, "Edit the code" if code.id in book else "New code", "Save", submit_form, fields
    )


def prompt_for_merge(
    parent: QWidget, codebook: Codebook, code: Code, on_accept: Callable[[Code], object]
) -> None:
    """Open a dialog that selects the code of `codebook` to merge `code` into, and pass it to
    `on_accept`.
    """
    target_box = _create_code_box(codebook, code)
    hint = f"The codings and the memo of “{code.name}”, and the codes under it, all move over."
    form = FormDialog(
        parent,
        "Merge the code",
        "Merge",
        lambda: on_accept(codebook[target_box.currentData()]),
        [("Into", target_box)],
        hint,
    )
    form.buttons.button(StandardButton.Ok).setEnabled(target_box.count() > 0)


def prompt_for_memo(parent: QWidget, text: str, on_accept: Callable[[str], object]) -> None:
    """Open a dialog that edits the memo `text`, and pass the result to `on_accept`."""
    memo_field = _create_memo_field(text)
    fields = [("Memo", memo_field)]
    FormDialog(
        parent,
        "Memo on the coding",
        "Save",
        lambda: on_accept(codebook.normalize_memo(memo_field.toPlainText())),
        fields,
    )


def prompt_for_suggestions(
    parent: QWidget, code: Code, scopes: Sequence[str], on_accept: Callable[[int, int], object]
) -> None:
    """Open a dialog that requests suggestions for `code` within one of `scopes`.

    `on_accept` receives the index of the scope and the maximum number of suggestions.
    """
    scope_box, limit_box = (
        create_combo_box(scopes),
        QSpinBox(minimum=1, maximum=MAX_SUGGESTIONS, value=10),
    )
    hint = (
        f"Suggests places that read or look like those coded “{code.name}”. They are not counted "
        "or exported until you accept them."
    )
    fields = [("In", scope_box), ("At most", limit_box)]
    FormDialog(
        parent,
        "Find more like these",
        "Find",
        lambda: on_accept(scope_box.currentIndex(), limit_box.value()),
        fields,
        hint,
    )


def _create_code_box(codebook: Codebook, code: Code) -> QComboBox:
    """Return a combo box of the codes in `codebook`, except `code` and its descendants."""
    combo_box, excluded_codes = (
        create_combo_box(),
        set(codebook.iter_subtree(code.id)) if code.id in codebook else (),
    )
    for other_code in codebook:
        if other_code not in excluded_codes:
            combo_box.addItem(
                create_swatch(other_code.colour), codebook.path(other_code.id), other_code.id
            )
    return combo_box


def _create_memo_field(text: str) -> QPlainTextEdit:
    field = QPlainTextEdit(text, tabChangesFocus=True, placeholderText="Optional")
    field.setFixedHeight(field.fontMetrics().lineSpacing() * 6)
    return field
