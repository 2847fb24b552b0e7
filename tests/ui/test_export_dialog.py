import json

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QPlainTextEdit

from sceneproof.ui.commands import Command
from tests.export.readers import QdpxProject


def test_qdpx_export_embeds_media_unless_option_is_unchecked(window_with_proof, tmp_path):
    for name, scheme in (("copied", "internal:"), ("linked", "absolute:")):
        window_with_proof.trigger_command(Command.EXPORT_CLIP)
        format_box = window_with_proof.dialog.findChild(QComboBox)
        format_box.setCurrentIndex(format_box.findText(".qdpx", Qt.MatchFlag.MatchContains))
        (copy_checkbox,) = (
            box for box in window_with_proof.dialog.findChildren(QCheckBox) if box.isVisible()
        )
        assert copy_checkbox.isChecked()
        copy_checkbox.setChecked(name == "copied")
        window_with_proof.submit_dialog()
        window_with_proof.select_file(tmp_path / name)
        (source,) = QdpxProject(tmp_path / f"{name}.qdpx").find_all("VideoSource")
        assert source.get("path").startswith(scheme)


def test_existing_file_is_overwritten_only_after_confirmation(window_with_proof, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("My notes")
    for is_confirmed in (False, True):
        window_with_proof.trigger_command(Command.EXPORT_CLIP)
        window_with_proof.submit_dialog(Format=".txt")
        window_with_proof.select_file(tmp_path / "notes")
        assert "“notes.txt” exists" in window_with_proof.get_visible_text(window_with_proof.dialog)
        if is_confirmed:
            window_with_proof.submit_dialog()
        else:
            window_with_proof.dialog.reject()
        window_with_proof.wait_until_idle()
        assert (path.read_text() != "My notes") == is_confirmed


def test_json_export_includes_history_unless_option_is_unchecked(window_with_proof, tmp_path):
    for has_history in (False, True):
        window_with_proof.trigger_command(Command.EXPORT_CLIP)
        format_box = window_with_proof.dialog.findChild(QComboBox)
        format_box.setCurrentIndex(format_box.findData(".json"))
        (history_checkbox,) = (
            box for box in window_with_proof.dialog.findChildren(QCheckBox) if box.isVisible()
        )
        history_checkbox.setChecked(has_history)
        window_with_proof.submit_dialog()
        window_with_proof.select_file(path := tmp_path / f"{has_history}.json")
        assert bool(json.loads(path.read_bytes())["dossier"]["stored"]) == has_history
        assert (
            "full archive"
            in window_with_proof.get_visible_text(window_with_proof.window.notifications)
        ) == has_history


def test_import_conflicts_are_listed(window_with_proof, tmp_path):
    window_with_proof.workspace.codes.add("Theme", memo="Original memo")
    path = window_with_proof.workspace.export(
        window_with_proof.clip_state.clip.id, tmp_path / "clip.json"
    ).result()
    path.write_bytes(path.read_bytes().replace(b"Original memo", b"Changed memo"))
    window_with_proof.drop_files(path)
    conflict_text = window_with_proof.dialog.findChild(QPlainTextEdit).toPlainText()
    assert "“Original memo” in the library, “Changed memo” in the file" in conflict_text
