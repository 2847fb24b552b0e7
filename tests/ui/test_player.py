import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sceneproof.domain.clip import Span
from sceneproof.ui.commands import Command
from sceneproof.ui.state import audio_output
from sceneproof.ui.times import TimeIndex, format_precise_time, parse_time
from tests.media.videos import write_video


def test_rapid_frame_steps_each_advance_one_frame(window_with_clip):
    window_with_clip.trigger_command(Command.GO_TO)
    window_with_clip.submit_dialog(Time="0:01.01")
    for _ in range(3):
        window_with_clip.window.commands[Command.NEXT_FRAME].trigger()
    window_with_clip.wait_until(lambda: window_with_clip.playhead.time == 1.12)
    window_with_clip.trigger_command(Command.PREVIOUS_FRAME)
    window_with_clip.wait_until(
        lambda: window_with_clip.dock_layout.player.video_widget.frame_time == 1.08
    )
    assert window_with_clip.dock_layout.player.time_button.text() == "0:01.080 / 0:04"


def test_evidence_playback_is_limited_to_evidence_span(window_with_proof):
    window_with_proof.click_step((1,))
    window_with_proof.playhead.set_speed(2.0)
    positions = []
    window_with_proof.playhead.position_changed.connect(
        lambda: positions.append(window_with_proof.playhead.time)
    )
    window_with_proof.press_keys("E")
    window_with_proof.wait_until(lambda: not window_with_proof.playhead.is_playing)
    assert (min(positions), max(positions)) == (1.4, 2.2)


def test_looping_repeats_the_selected_span(window_with_clip):
    window_with_clip.selection.select_span(Span(1.0, 1.1))
    window_with_clip.trigger_command(Command.LOOP)
    positions = []
    window_with_clip.playhead.position_changed.connect(
        lambda: positions.append(window_with_clip.playhead.time)
    )
    window_with_clip.trigger_command(Command.PLAY)
    window_with_clip.wait_until(lambda: positions.count(1.0) >= 3)
    assert max(positions) < 1.1


def test_playback_uses_audio_clock_until_output_fails(window_with_clip, monkeypatch):
    class FakeAudioOutput:
        played_seconds = 0.5
        has_output = staticmethod(lambda: True)

        def __init__(self, *_): ...
        def close(self): ...
        def feed_output(self):
            return FakeAudioOutput.played_seconds

    monkeypatch.setattr(audio_output, "AudioOutput", FakeAudioOutput)
    window_with_clip.playhead.set_track(1)
    window_with_clip.trigger_command(Command.FASTER)
    window_with_clip.trigger_command(Command.PLAY)
    window_with_clip.wait_until(lambda: window_with_clip.playhead.time == 0.5 * 1.25)
    FakeAudioOutput.played_seconds = None
    window_with_clip.wait_until(lambda: window_with_clip.playhead.time > 0.7)


@pytest.mark.parametrize(("text", "time"), [("62.5", 62.5), ("1:02,5", 62.5), ("1:00:02", 3602)])
def test_time_formats_are_parsed(text, time):
    assert parse_time(text) == parse_time(format_precise_time(time)) == time


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9))), st.integers(0, 40))
def test_time_index_finds_all_overlaps_in_unsorted_spans(items, time):
    spans = [Span(start, start + length) for start, length in items]
    expected = [index for index, span in enumerate(spans) if span.overlaps(Span(time, time + 2))]
    assert sorted(TimeIndex(spans).find_overlapping(time, time + 2)) == expected


def test_audio_track_is_selectable(empty_window, tmp_path):
    silence = (0, np.zeros(48_000, np.float32))
    write_video(path := tmp_path / "dubbed.mkv", sounds=[silence, silence])
    empty_window.open_clip(path)
    assert empty_window.playhead.audio_track == 1
    menu = empty_window.dock_layout.player.audio_menu
    menu.aboutToShow.emit()
    menu.actions()[1].trigger()
    assert empty_window.playhead.audio_track == 2
