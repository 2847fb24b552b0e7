"""Small input dialogs. Each calls `on_accept` with the input, unless it is cancelled."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QDoubleSpinBox, QFileDialog, QLineEdit, QWidget

from sceneproof.domain.causal import Event
from sceneproof.domain.clip import Line
from sceneproof.domain.errors import InputError
from sceneproof.ui.dialogs.form import FormDialog, StandardButton
from sceneproof.ui.times import format_precise_time, parse_span, parse_time


def prompt_for_text(
    parent: QWidget,
    title: str,
    field_label: str,
    text: str,
    on_accept: Callable[[str], object],
    hint: str = "",
    *,
    required: bool = True,
    suggestions: Sequence[str] = (),
) -> None:
    """Open a dialog that edits `text` in one field, with completion from `suggestions`.

    If `required` is true, empty input is refused.
    """
    field = _create_text_field(text, suggestions)
    field.selectAll()
    read_field = _read_required_text if required else lambda _, field: field.text().strip()
    FormDialog(
        parent,
        title,
        "Save",
        lambda: on_accept(read_field(field_label, field)),
        [(field_label, field)],
        hint,
    )


def prompt_for_time(parent: QWidget, time: float, on_accept: Callable[[float], object]) -> None:
    """Open a dialog for a time, initially `time`, and pass it to `on_accept` in seconds."""
    field = _create_text_field(format_precise_time(time))
    field.selectAll()
    FormDialog(
        parent, "Go to a time", "Go", lambda: on_accept(parse_time(field.text())), [("Time", field)]
    )


def prompt_for_shift(parent: QWidget, on_accept: Callable[[float], object]) -> None:
    """Open a dialog for a subtitle offset, and pass it to `on_accept` in seconds."""
    field = QDoubleSpinBox(decimals=3, minimum=-36_000, maximum=36_000, singleStep=0.1, suffix=" s")
    hint = "A positive shift makes all lines come later, a negative one earlier."
    FormDialog(
        parent,
        "Shift the subtitles",
        "Shift",
        lambda: on_accept(field.value()),
        [("By", field)],
        hint,
    )


def prompt_for_line(
    parent: QWidget, line: Line, speaker_names: Sequence[str], on_accept: Callable[[Line], object]
) -> None:
    """Open a dialog that edits the text, speaker and times of `line`, completing
    `speaker_names`.
    """
    text_field, speaker_field = (
        _create_text_field(line.text),
        _create_text_field(line.speaker or "", speaker_names),
    )
    fields = [("Line", text_field), ("Speaker", speaker_field)]
    if span := line.span:
        start_field, end_field = (
            _create_text_field(format_precise_time(span.start)),
            _create_text_field(format_precise_time(span.end)),
        )
        fields += [("Start", start_field), ("End", end_field)]

    def submit_form() -> None:
        edited_line = replace(
            line,
            text=_read_required_text("Line", text_field),
            speaker=speaker_field.text().strip() or None,
        )
        if span and (start_field.text(), end_field.text()) != (
            format_precise_time(span.start),
            format_precise_time(span.end),
        ):
            edited_span = parse_span(start_field.text(), end_field.text())
            edited_line = replace(edited_line, start=edited_span.start, end=edited_span.end)
        on_accept(edited_line)

    FormDialog(parent, "Edit the line", "Save", submit_form, fields)


def prompt_for_event(
    parent: QWidget, title: str, event: Event, on_accept: Callable[[Event], object]
) -> None:
    """Open a dialog that edits the caption and times of `event`."""
    caption_field, start_field, end_field = (
        _create_text_field(event.text),
        _create_text_field(format_precise_time(event.start)),
        _create_text_field(format_precise_time(event.end)),
    )

    def submit_form() -> None:
        span = parse_span(start_field.text(), end_field.text())
        on_accept(
            replace(
                event,
                text=_read_required_text("Caption", caption_field),
                start=span.start,
                end=span.end,
            )
        )

    FormDialog(
        parent,
        title,
        "Save",
        submit_form,
        [("Caption", caption_field), ("Start", start_field), ("End", end_field)],
    )


def prompt_for_confirmation(
    parent: QWidget,
    title: str,
    warning: str,
    on_accept: Callable[[], object],
    accept_text: str = "Delete",
) -> None:
    """Show `warning`, and call `on_accept` if the user confirms. Cancel is the default button."""
    form = FormDialog(parent, title, accept_text, on_accept, hint=warning)
    form.buttons.button(StandardButton.Cancel).setDefault(True)
    form.buttons.button(StandardButton.Cancel).setFocus()


def prompt_for_file(
    parent: QWidget,
    title: str,
    directory: Path,
    file_filter: str,
    on_accept: Callable[[Path], object],
) -> None:
    """Open a dialog in `directory` that selects one existing file matching `file_filter`."""
    dialog = _create_file_dialog(
        parent, title, directory, f"{file_filter};;All files (*)", on_accept
    )
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.open()


def prompt_for_files(
    parent: QWidget,
    title: str,
    directory: Path,
    file_filter: str,
    on_accept: Callable[[list[Path]], object],
) -> None:
    """Open a dialog in `directory` that selects existing files matching `file_filter`."""
    dialog = _create_file_dialog(
        parent, title, directory, f"{file_filter};;All files (*)", lambda _: None
    )
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: on_accept(list(map(Path, names))))
    dialog.open()


def prompt_for_directory(parent: QWidget, title: str, on_accept: Callable[[Path], object]) -> None:
    """Open a dialog called `title` that selects a directory."""
    dialog = _create_file_dialog(parent, title, Path.home(), "", on_accept)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def prompt_for_save_path(
    parent: QWidget, default_path: Path, format_name: str, on_accept: Callable[[Path, bool], object]
) -> None:
    """Open a save dialog at `default_path`, filtered to its suffix under the name `format_name`.

    `on_accept` receives the path, and whether the user agreed to replace an existing file.
    """

    def confirm_path(path: Path) -> None:
        if not path.exists():
            on_accept(path, False)
            return
        warning = f"“{path.name}” exists. Replacing it discards all that it holds."
        prompt_for_confirmation(
            parent, "Replace the file", warning, lambda: on_accept(path, True), "Replace"
        )

    name_filter = f"{format_name} (*{default_path.suffix})"
    dialog = _create_file_dialog(parent, "Export", default_path.parent, name_filter, confirm_path)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # A native dialog may test the name before the default suffix is added.
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    dialog.setDefaultSuffix(default_path.suffix)
    dialog.selectFile(default_path.name)
    dialog.open()


def _create_file_dialog(
    parent: QWidget,
    title: str,
    directory: Path,
    file_filter: str,
    on_accept: Callable[[Path], object],
) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title, str(directory), file_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda name: on_accept(Path(name)))
    return dialog


def _create_text_field(text: str, suggestions: Sequence[str] = ()) -> QLineEdit:
    field = QLineEdit(text)
    if suggestions:
        completer = QCompleter(suggestions, field)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        field.setCompleter(completer)
    return field


def _read_required_text(field_label: str, field: QLineEdit) -> str:
    if not field.text().strip():
        raise InputError(f"The {field_label.lower()} is empty.")
    return field.text().strip()
