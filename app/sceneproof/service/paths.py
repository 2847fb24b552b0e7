"""The data directory. This module has few imports, so that the window can use it at startup."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

_PRIVATE_PATTERNS = ("library.*", "backup-*.sqlite*", "cache", "worker.log*")


def get_default_home() -> Path:
    """Return `SCENEPROOF_HOME` if it is set, or else the platform's user data directory."""
    override = os.environ.get("SCENEPROOF_HOME")
    if override:
        return Path(override).expanduser()
    return platformdirs.user_data_path("sceneproof", appauthor=False)


def make_home_private(home: Path) -> None:
    """Create `home`, and revoke other users' access to the library, backups, cache and log in it.

    An existing `home` keeps its own permissions, since it may also contain unrelated files.
    """
    with suppress(OSError):  # Opening the library reports a directory that is not writable.
        home.mkdir(0o700, parents=True, exist_ok=True)
        (home / "cache").mkdir(0o700, exist_ok=True)
        (home / "worker.log").touch(0o600)
    for pattern in _PRIVATE_PATTERNS:
        for path in home.glob(pattern):
            with suppress(OSError):  # A read-only file system rejects the change.
                path.chmod(path.stat().st_mode & 0o700)
