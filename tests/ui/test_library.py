import shutil

from sceneproof.service.workspace import Workspace
from sceneproof.ui.commands import Command
from tests.ui import stored_results


def test_explanations_persist_after_a_restart(window_with_proof):
    window_with_proof.close_window()
    window_with_proof.open_window()
    window_with_proof.click_row(window_with_proof.main_content.recent_clips.result_list, 0)
    assert "Glue\nConditional" in window_with_proof.get_visible_text(
        window_with_proof.dock_layout.query_panel.answer_page
    )


def test_search_result_opens_clip_at_matching_line(window_with_clip):
    window_with_clip.trigger_command(Command.CLOSE_CLIP)
    window_with_clip.press_keys("Ctrl+F")
    window_with_clip.type_text('glue"')
    results = window_with_clip.main_content.recent_clips.result_list
    window_with_clip.wait_until(lambda: results.entries[0].detail == "Line at 0:01 · kitchen")
    window_with_clip.click_row(results, 0)
    assert window_with_clip.selection.lines == (1,)
    assert window_with_clip.playhead.time == 1.4


def test_invalid_file_reports_error_without_closing_current_clip(window_with_proof, tmp_path):
    (path := tmp_path / "broken.mp4").write_bytes(b"not a video")
    window_with_proof.drop_files(path)
    assert "broken.mp4" in window_with_proof.pop_error()
    assert window_with_proof.selection.outcome.answer == "Glue"


def test_moved_video_is_relinked(empty_window, video_path, tmp_path):
    empty_window.open_clip(original_path := shutil.copy(video_path, tmp_path))
    empty_window.wait_until(lambda: not empty_window.workspace.tasks())
    empty_window.trigger_command(Command.CLOSE_CLIP)
    moved_path = shutil.move(original_path, tmp_path / "moved.mp4")
    empty_window.click_row(empty_window.main_content.recent_clips.result_list, 0)
    assert "moved or deleted" in empty_window.get_visible_text(empty_window.dock_layout.player)

    empty_window.click_button("Find the video…")
    empty_window.select_file(moved_path)
    empty_window.wait_until(lambda: empty_window.dock_layout.player.video_widget.image)


def test_changes_by_another_process_are_reloaded(window_with_clip, home):
    with Workspace(home) as other_workspace:
        session = other_workspace.reopen(window_with_clip.clip_state.clip.id)
        stored_results.store_result(session, stored_results.build_glue_outcome(session.clip))
        window_with_clip.main_content.reload_library()
        window_with_clip.wait_until_idle()
        assert len(window_with_clip.dock_layout.query_panel.history.entries) == 1

        window_with_clip.wait_until(lambda: not window_with_clip.workspace.tasks())
        other_workspace.delete(session.id)
    window_with_clip.main_content.reload_library()
    window_with_clip.wait_until_idle()
    assert window_with_clip.window.welcome_page.isVisible()
    assert "library" in window_with_clip.pop_error()


def test_open_clip_stays_cached_when_another_is_opened(window_with_clip, tmp_path):
    cached_clip = window_with_clip.clip_state.session.clip
    other_path = tmp_path / "other.srt"
    other_path.write_text("1\n00:00:01,000 --> 00:00:02,000\nAnother line.\n")
    window_with_clip.workspace.open(other_path)
    assert window_with_clip.clip_state.session.clip is cached_clip
