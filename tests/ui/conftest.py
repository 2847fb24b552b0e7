import os
import threading

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QApplication

from tests.media.videos import draw_frame_number, write_video
from tests.ui import stored_results
from tests.ui.window_driver import WindowDriver


@pytest.fixture(scope="session")
def video_path(tmp_path_factory):
    """Return a four-second video whose frames encode their index, with a subtitle file beside
    it.
    """
    path = tmp_path_factory.mktemp("clip") / "kitchen.mp4"
    write_video(path, [draw_frame_number(number) for number in range(100)])
    path.with_suffix(".srt").write_text(stored_results.SUBTITLES)
    return path


@pytest.fixture
def empty_window(qtbot, workspace):
    """Yield a driver for a window without a clip, and check that it leaks no thread or widget."""
    initial_threads, initial_widgets = set(threading.enumerate()), set(QApplication.allWidgets())
    driver = WindowDriver(qtbot, workspace)
    yield driver
    errors = driver.errors
    driver.close_window()
    workspace.close()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert errors == []
    assert set(QApplication.allWidgets()) <= initial_widgets
    qtbot.waitUntil(lambda: set(threading.enumerate()) <= initial_threads)


@pytest.fixture
def window_with_clip(empty_window, video_path):
    """Return a driver for a window in which the video is open."""
    empty_window.open_clip(video_path)
    return empty_window


@pytest.fixture
def window_with_proof(window_with_clip):
    """Return a driver for a window that displays the proof that Ben will buy glue."""
    window_with_clip.store_result(
        stored_results.build_glue_outcome(window_with_clip.clip_state.clip)
    )
    window_with_clip.click_row(window_with_clip.dock_layout.query_panel.history, 0)
    return window_with_clip


@pytest.fixture
def window_with_graph(window_with_clip):
    """Return a driver for a window whose clip has a causal graph."""
    window_with_clip.store_result(stored_results.build_causal_graph())
    return window_with_clip
