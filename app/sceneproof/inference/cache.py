"""A size-limited disk cache of the models' results for frames, which is safe to delete or
corrupt.
"""

import shutil
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import diskcache
import numpy as np

from sceneproof.inference.roles import Floats

_MAX_BYTES = 2 << 30
_STORAGE_ERRORS = (OSError, sqlite3.Error, diskcache.Timeout)


def _open_private_cache(directory: Path) -> diskcache.Cache:
    directory.mkdir(0o700, parents=True, exist_ok=True)
    return diskcache.Cache(directory, size_limit=_MAX_BYTES)


class FrameCache:
    """A cache in `directory`.

    It stores only bytes under string keys, so diskcache never uses pickle.
    """

    def __init__(self, directory: Path) -> None:
        try:
            self._entries = _open_private_cache(directory)
        except sqlite3.DatabaseError:
            shutil.rmtree(directory)
            self._entries = _open_private_cache(directory)

    def get_or_compute(self, key: str, compute: Callable[[], Floats]) -> Floats:
        """Return the flattened array under `key`, calling `compute` if no intact copy is stored."""
        # zlib is used only for its checksum.
        with suppress(zlib.error, *_STORAGE_ERRORS):
            return np.frombuffer(zlib.decompress(self._entries.get(key, b"")), np.float32)
        values = compute().astype(np.float32).ravel()
        with suppress(*_STORAGE_ERRORS):
            self._entries.set(key, zlib.compress(values.tobytes(), 0))
        return values

    def delete_clip(self, clip_id: str) -> None:
        """Delete the entries of all frames of the clip `clip_id`."""
        for key in [key for key in self._entries if f"{clip_id}@" in key]:
            self._entries.delete(key)

    def close(self) -> None:
        """Close the cache's database."""
        self._entries.close()
