"""Runs first in the standalone app, so that the programs it starts get the system's libraries.

A browser that opens an export would otherwise load the bundle's, and may not start.
"""

import os

if "LD_LIBRARY_PATH_ORIG" in os.environ:
    os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
else:
    os.environ.pop("LD_LIBRARY_PATH", None)
# The worker runs the same executable, and must set the path again.
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
