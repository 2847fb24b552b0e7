"""The desktop window: its panels, dialogs and shared state."""

import builtins
from importlib import import_module

# PySide's import hook reads each module's source to support `from __feature__ import`, which is
# unused here. Removing the hook saves about 10% of the startup time.
_original_import = builtins.__import__
import_module("PySide6.QtCore")
builtins.__import__ = _original_import
