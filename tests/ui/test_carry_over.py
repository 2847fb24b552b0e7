import shutil

from PySide6.QtWidgets import QListWidget

from sceneproof.ui.commands import Command
from tests.media.videos import draw_frame_number, write_video
from tests.service.sample_clip import LINES, write_subtitles


def test_edited_recording_prompts_to_transfer_corrections(empty_window, video_path, tmp_path):
    empty_window.workspace.open(video_path).edit.name_speaker([0], "P01")
    edited_path = write_video(
        tmp_path / "edited.mp4", [draw_frame_number(number) for number in range(99)]
    )
    shutil.copy(video_path.with_suffix(".srt"), edited_path.with_suffix(".srt"))
    empty_window.open_clip(edited_path)
    empty_window.wait_until(
        lambda: "edited copy of “kitchen”" in empty_window.get_visible_text(empty_window.window)
    )
    empty_window.click_button("Carry the work over")
    empty_window.wait_until(lambda: empty_window.clip_state.clip.lines[0].speaker == "P01")


def test_unmatched_corrections_are_listed_after_file_edit(empty_window, tmp_path):
    path = write_subtitles(tmp_path / "ferry.srt")
    empty_window.workspace.open(path).edit.name_speaker([3], "Cleo")
    empty_window.open_clip(write_subtitles(path, LINES[:3]))
    expected = "“Cleo: I lit a fire.” is no longer in the dialogue"
    assert expected in empty_window.get_visible_text(empty_window.window)
    empty_window.trigger_command(Command.CORRECTIONS)
    assert expected in empty_window.dialog.findChild(QListWidget, "unmatched").item(0).text()
    empty_window.dialog.reject()
