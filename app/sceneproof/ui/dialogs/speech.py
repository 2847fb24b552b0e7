"""The dialogs for transcribing the dialogue and for stretching its times."""

import re
from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from sceneproof.domain.clip import Line, format_timecode
from sceneproof.domain.errors import InputError
from sceneproof.service.packs import Packs
from sceneproof.ui.controls import create_combo_box, format_size
from sceneproof.ui.dialogs.form import FormDialog
from sceneproof.ui.times import format_precise_time, parse_time

SyncPoint = tuple[int, float]  # A line's index, and its correct start time in seconds.


def prompt_for_transcription(
    parent: QWidget,
    packs: Packs,
    terms: str,
    on_accept: Callable[[list[str], str, str | None], object],
) -> None:
    """Open a dialog for the vocabulary (initially `terms`), the speech model and the language."""
    language_field = QLineEdit(placeholderText="Detected, or a code such as de or hr")
    terms_field, model_box = (
        QLineEdit(terms, placeholderText="Okonkwo, myocarditis, TV-TREES"),
        QComboBox(),
    )
    download_sizes = {extra_pack.name: extra_pack.to_download for extra_pack in packs.extras()}
    for name in packs.speech_models():
        download_text = (
            f", {format_size(download_sizes[name])} to download" if download_sizes.get(name) else ""
        )
        model_box.addItem(
            f"{name} (larger and slower{download_text})" if name in download_sizes else name, name
        )

    def submit_form() -> None:
        entered_terms = filter(None, map(str.strip, re.split("[,;]", terms_field.text())))
        on_accept(
            list(entered_terms), model_box.currentData(), language_field.text().strip() or None
        )

    hint = (
        "Names and terms that the model would misspell, with commas between them. The cast's "
        "names are added. The present dialogue stays in the player's Subtitles menu."
    )
    FormDialog(
        parent,
        "Transcribe",
        "Transcribe",
        submit_form,
        [("Terms", terms_field), ("Language", language_field), ("Model", model_box)],
        hint,
    )


def prompt_for_stretch(
    parent: QWidget,
    lines: Sequence[Line],
    selected_indexes: Sequence[int],
    on_accept: Callable[[SyncPoint, SyncPoint], object],
) -> None:
    """Open a dialog for the correct start times of two `lines`, and pass both points to
    `on_accept`.
    """
    timed_indexes = [index for index, line in enumerate(lines) if line.start is not None]
    candidate_indexes = [index for index in selected_indexes if index in timed_indexes]
    candidate_indexes = candidate_indexes if len(candidate_indexes) > 1 else timed_indexes
    early_fields, late_fields = (
        _create_point_fields(
            lines, timed_indexes, candidate_indexes[position] if candidate_indexes else None
        )
        for position in (0, -1)
    )

    def submit_form() -> None:
        if early_fields[0].currentData() == late_fields[0].currentData():
            raise InputError("Choose two different lines that have times.")
        first_point, second_point = (
            (line_box.currentData(), parse_time(time_field.text()))
            for line_box, time_field in (early_fields, late_fields)
        )
        on_accept(first_point, second_point)

    names = ("Early line", "It is said at", "Late line", "That is said at")
    hint = (
        "For subtitles that drift. Give the right start of two lines that are far apart, and all "
        "the others move in proportion."
    )
    fields = zip(names, (*early_fields, *late_fields), strict=True)
    FormDialog(parent, "Stretch the subtitles", "Stretch", submit_form, fields, hint)


def _create_point_fields(
    lines: Sequence[Line], timed_indexes: list[int], initial_index: int | None
) -> tuple[QComboBox, QLineEdit]:
    line_box, time_field = create_combo_box(min_characters=30), QLineEdit()
    line_box.currentIndexChanged.connect(
        lambda position: time_field.setText(
            format_precise_time(lines[timed_indexes[position]].start or 0)
        )
    )
    for index in timed_indexes:
        line_box.addItem(
            f"{format_timecode(lines[index].start or 0)}  {lines[index].text[:60]}", index
        )
    if initial_index is not None:
        line_box.setCurrentIndex(timed_indexes.index(initial_index))
    return line_box, time_field
