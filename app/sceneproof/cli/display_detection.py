"""Detects whether a display is available. Qt aborts the process if there is none."""

import os
import sys


def has_display() -> bool:
    """Return whether Qt can open a window."""
    variable_names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, variable_names))
