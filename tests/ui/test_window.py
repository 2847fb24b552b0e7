import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from PySide6.QtCore import QEvent, QMetaMethod, QObject
from PySide6.QtWidgets import QApplication

from sceneproof.domain.settings import Settings
from sceneproof.service.packs import ModelPlace
from sceneproof.ui import notifications
from sceneproof.ui.commands import Command
from sceneproof.ui.main_window import MainWindow
from sceneproof.ui.style import get_theme


def test_every_command_has_a_handler_and_a_unique_shortcut(empty_window):
    actions = empty_window.window.commands.get_actions(*Command)
    unbound_titles = [
        action.text()
        for action in actions
        if not any(
            action.isSignalConnected(QMetaMethod.fromSignal(signal))
            for signal in (action.triggered, action.toggled)
        )
    ]
    assert unbound_titles == []
    shortcut_counts = Counter(key.toString() for action in actions for key in action.shortcuts())
    assert max(shortcut_counts.values()) == 1


def test_command_palette_sets_theme_that_persists_after_restart(empty_window):
    empty_window.press_keys("Ctrl+K")
    palette = QApplication.activePopupWidget()
    palette.search_field.setText("theme dark")
    palette.search_field.returnPressed.emit()
    assert get_theme().dark
    empty_window.close_window()
    empty_window.open_window()
    assert empty_window.window.commands[Command.DARK_THEME].isChecked()
    empty_window.trigger_command(Command.LIGHT_THEME)
    assert not get_theme().dark


def test_layouts_persist_and_can_be_saved_and_reset(window_with_clip, video_path):
    window_with_clip.dock_layout.docks[window_with_clip.dock_layout.timeline].close()
    window_with_clip.trigger_command(Command.SAVE_LAYOUT)
    window_with_clip.submit_dialog(Name="Reading / writing")
    window_with_clip.close_window()
    window_with_clip.open_window()
    window_with_clip.open_clip(video_path)
    assert not window_with_clip.dock_layout.timeline.isVisible()

    window_with_clip.dock_layout.docks[window_with_clip.dock_layout.player].setFloating(True)
    window_with_clip.trigger_command(Command.RESET_LAYOUT)
    assert window_with_clip.dock_layout.timeline.isVisible()
    assert not window_with_clip.dock_layout.docks[window_with_clip.dock_layout.player].isFloating()
    (saved_layout_action,) = window_with_clip.dock_layout.layouts.menu.actions()
    saved_layout_action.trigger()
    assert not window_with_clip.dock_layout.timeline.isVisible()


def test_minimum_window_size_fits_1366_by_700_pixels(window_with_proof):
    minimum_size = window_with_proof.window.minimumSizeHint()
    assert minimum_size.width() <= 1366
    assert minimum_size.height() <= 700


def test_search_settings_are_stored(empty_window):
    empty_window.trigger_command(Command.SETTINGS)
    empty_window.submit_dialog(Depth=3, Thoroughness="Thorough")
    assert empty_window.workspace.settings.depth == 3
    assert empty_window.workspace.settings.frame_budget > Settings().frame_budget


def test_deferred_repaint_is_delayed_but_not_dropped(qtbot, tmp_path):
    class PaintCounter(QObject):
        paint_count = 0

        def eventFilter(self, watched, event):
            self.paint_count += event.type() == QEvent.Type.Paint
            return False

    qtbot.addWidget(window := MainWindow(tmp_path))
    window.show()
    qtbot.wait(100)
    window.installEventFilter(counter := PaintCounter())
    window.update()
    window.defer_repaint()
    QApplication.sendPostedEvents()
    assert not counter.paint_count
    qtbot.waitUntil(lambda: counter.paint_count > 0)


def test_space_activates_focused_button_or_starts_playback(window_with_clip):
    query_form = window_with_clip.dock_layout.query_panel.form
    query_form.options_button.setFocus()
    window_with_clip.press_keys("Space")
    assert query_form.options.isVisible()
    assert not window_with_clip.playhead.is_playing
    window_with_clip.dock_layout.player.video_widget.setFocus()
    window_with_clip.press_keys("Space")
    assert window_with_clip.playhead.is_playing


def test_models_dialog_lists_model_names_and_licences(empty_window):
    empty_window.trigger_command(Command.MODELS)
    visible_text = empty_window.get_visible_text(empty_window.dialog)
    for model in empty_window.workspace.packs.active().models:
        assert f"{model.name}\n{model.licence}" in visible_text


STARTUP_SCRIPT = """
import sys
from pathlib import Path
from PySide6.QtCore import QTimer
from sceneproof.ui import application, main_window

assert not {"numpy", "av", "sqlite_utils"} & sys.modules.keys()
set_title = main_window.MainWindow.setWindowTitle

def report_title(window, title):
    set_title(window, title)
    if title != "Sceneproof":
        print(title.split()[0])
        QTimer.singleShot(0, window.close)

main_window.MainWindow.setWindowTitle = report_title
status = application.run_application(Path(sys.argv[1]), None)
assert "cv2" not in sys.modules
sys.exit(status)
"""


def test_window_appears_before_heavy_imports_and_then_opens_its_source(video_path):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", STARTUP_SCRIPT, video_path]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (process.returncode, process.stdout) == (0, "kitchen\n"), process.stderr
    assert "Traceback" not in process.stderr


def test_status_bar_displays_device_and_gpu_fallback_reason(empty_window):
    empty_window.workspace.packs.places = (
        ModelPlace("vision", "eyes", Path(), "CPU", remark="Rebuild for CUDA."),
    )
    empty_window.context.pack_changed.emit()
    assert empty_window.main_content.model_status.status_button.text().endswith("CPU · GPU unused")
    assert "Rebuild for CUDA." in empty_window.main_content.model_status.status_button.toolTip()


def test_notifications_preserve_layout_and_only_info_messages_expire(window_with_clip, monkeypatch):
    monkeypatch.setattr(notifications, "_BASE_TIMEOUT_MS", 0)
    overlay = window_with_clip.window.notifications
    overlay.dismiss_all()
    window_with_clip.wait_until_idle()
    expected_geometry = window_with_clip.window.pages.geometry()
    overlay.show_error("It failed.")
    overlay.show_info("Done.")
    assert window_with_clip.get_visible_text(overlay) == "It failed.\nDone."
    window_with_clip.wait_until(lambda: window_with_clip.get_visible_text(overlay) == "It failed.")
    assert window_with_clip.window.pages.geometry() == expected_geometry
    assert expected_geometry.contains(overlay.geometry())
