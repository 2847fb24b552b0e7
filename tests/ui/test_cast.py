from dataclasses import replace

from PySide6.QtWidgets import QCheckBox

from sceneproof.ui.commands import Command


def test_speaker_rename_updates_line_text_in_one_undo_step(window_with_clip):
    name = window_with_clip.clip_state.session.cast()[0].name
    window_with_clip.clip_state.session.edit.edit_line(
        1, replace(window_with_clip.clip_state.clip.lines[1], text=f"Hi, {name}.")
    )
    window_with_clip.wait_until_idle()
    original_lines = window_with_clip.clip_state.clip.lines
    window_with_clip.trigger_command(Command.CAST)
    window_with_clip.click_button("Rename…", window_with_clip.dialog)
    window_with_clip.dialog.findChild(QCheckBox).click()
    window_with_clip.submit_dialog(Name="P01")
    assert not any(
        name in line.text_with_speaker for line in window_with_clip.clip_state.clip.lines
    )
    window_with_clip.dialog.reject()
    window_with_clip.trigger_command(Command.UNDO)
    assert window_with_clip.clip_state.clip.lines == original_lines
