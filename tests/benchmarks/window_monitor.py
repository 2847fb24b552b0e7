"""Starts the real window and runs a scenario in it, while a timer monitors the event loop.

It prints a row for each step. Imports are deferred so that they do not affect the startup time.
"""

import os
import sys
from time import monotonic, thread_time

_POLL_INTERVAL_MS = 4


class EventLoopMonitor:
    """Runs a scenario: a generator that yields each condition to wait for."""

    def __init__(self, window, scenario):
        from PySide6.QtCore import QTimer

        self.window, self.rows = window, []
        self._start_time, self._max_stall, self._max_busy = None, 0.0, 0.0
        self._last_clocks = None
        self._scenario, self._condition = scenario(self), lambda: True
        self._timer = QTimer(window)
        self._timer.timeout.connect(self._poll)
        self._timer.start(0)

    def start_step(self):
        self._start_time, self._max_stall, self._max_busy = monotonic(), 0.0, 0.0

    def record_step(self, name, result=""):
        """Record the time since `start_step`, or for the first step since the process started."""
        self.rows.append(
            (name, self._start_time, monotonic(), self._max_stall, self._max_busy, result)
        )

    def wait_until_painted(self):
        yield lambda: self.window.windowHandle().isExposed()
        yield lambda: True  # The event loop has iterated again, so it accepts input.
        self._timer.setInterval(_POLL_INTERVAL_MS)
        self._last_clocks = monotonic(), thread_time()

    def _poll(self):
        if self._last_clocks:
            previous_clocks, self._last_clocks = self._last_clocks, (monotonic(), thread_time())
            self._max_stall = max(self._max_stall, self._last_clocks[0] - previous_clocks[0])
            self._max_busy = max(self._max_busy, self._last_clocks[1] - previous_clocks[1])
        try:
            if self._condition():
                self._condition = next(self._scenario)
        except StopIteration:
            self._finish_scenario()

    def _finish_scenario(self):
        import json

        self._timer.stop()
        print(*map(json.dumps, self.rows), sep="\n", flush=True)
        self.window.close()


def run_empty_window():
    from PySide6.QtWidgets import QApplication, QMainWindow

    def scenario(monitor):
        yield from monitor.wait_until_painted()
        monitor.record_step("Start")

    application, window = QApplication([]), QMainWindow()
    window.resize(window.screen().availableSize())
    window.show()
    window.watch = EventLoopMonitor(window, scenario)
    sys.exit(application.exec())


def run_sceneproof(name, *arguments):
    from sceneproof.__main__ import main
    from sceneproof.ui.main_window import MainWindow

    def scenario(monitor):
        yield from monitor.wait_until_painted()
        monitor.record_step("Start")
        yield lambda: monitor.window.content and monitor.window.content.context.pack
        monitor.record_step("Ready")
        if name != "start":
            from tests.benchmarks.window_scenarios import ScenarioRunner

            yield from getattr(ScenarioRunner(monitor), name)(*arguments)

    def show_window(window):
        window.setVisible(True)
        window.watch = EventLoopMonitor(window, scenario)

    MainWindow.show = show_window
    sys.argv[1:] = arguments[:1] if name == "reopen_clip" else []
    main()


def exit_on_exception(*error):
    """Exit the process: Qt would print an exception in a slot and continue indefinitely."""
    sys.__excepthook__(*error)
    os._exit(1)


if __name__ == "__main__":
    sys.excepthook = exit_on_exception
    if sys.argv[1] == "empty":
        run_empty_window()
    run_sceneproof(*sys.argv[1:])
