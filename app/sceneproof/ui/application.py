"""Starts the Qt application, and builds the window in stages."""

import gc
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLoggingCategory, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from sceneproof.domain.errors import SceneproofError
from sceneproof.service.paths import get_default_home
from sceneproof.ui.main_window import MainWindow
from sceneproof.ui.style import ICON_DIRECTORY

if TYPE_CHECKING:
    from sceneproof.service.workspace import Workspace

_POLL_INTERVAL_MS = 5
_STAGED_IMPORTS = (
    *("context", "file_commands", "entry_list", "query.panel", "proof.rationale", "causes.graph"),
    *("codes.panel", "timeline.panel", "dock_layout", "collections.page", "main_content"),
)


def run_application(source: Path | None, subtitles: Path | None) -> int:
    """Show the window, open `source` with `subtitles` if given, and return the exit status."""
    QLoggingCategory.setFilterRules(
        "qt.multimedia*.info=false\nqt.multimedia.symbolsresolver=false"
    )
    application = QApplication([sys.argv[0], "-style", "Fusion"])
    application.setApplicationName("Sceneproof")
    application.setDesktopFileName("sceneproof")
    application.setWindowIcon(QIcon(str(ICON_DIRECTORY / "sceneproof.svg")))
    # Python's default handler cannot interrupt Qt. Results are already stored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Each call into Qt releases the GIL, and a busy thread then holds it for this many seconds.
    sys.setswitchinterval(0.0005)
    window = MainWindow(get_default_home())
    window.show()
    if source:
        window.call_when_ready(lambda content: content.open_source(source, subtitles))
    application.processEvents()

    with ThreadPoolExecutor(1, "library") as executor:
        workspace_future = executor.submit(_open_workspace)
        stages, timer = _build_content(window, workspace_future), QTimer(window)

        def run_next_stage() -> None:
            if not workspace_future.done():
                return
            timer.setInterval(0)
            if next(stages, True):
                timer.stop()

        timer.timeout.connect(run_next_stage)
        timer.start(_POLL_INTERVAL_MS)
        # Import the video libraries while the user selects a file.
        window.call_when_ready(
            lambda _: executor.submit(import_module, "sceneproof.service.playback")
        )
        status = application.exec()
    if workspace_future.exception() is None:
        workspace_future.result().close()
    return status


def _open_workspace() -> "Workspace":
    from sceneproof.service.workspace import Workspace

    return Workspace()


def _build_content(window: MainWindow, workspace_future: "Future[Workspace]") -> Iterator[None]:
    """Build the window's content in stages, yielding to the event loop after each.

    The imports are deferred to keep start-up fast, and Qt's types load only on the GUI thread.
    """
    try:
        workspace = workspace_future.result()
    except SceneproofError as error:
        window.notifications.show_error(str(error))
        window.welcome_page.setEnabled(False)
        return
    for name in _STAGED_IMPORTS:
        import_module(f"sceneproof.ui.{name}")
        yield
    from sceneproof.ui.main_content import MainContent

    # Garbage collection pauses all threads, so exclude the modules and keep each pass short.
    gc.freeze()
    gc.set_threshold(10_000, 0, 100)
    content = MainContent(window, workspace)
    yield
    yield from content.build_in_stages()
