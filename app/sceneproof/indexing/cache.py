"""The disk cache of one index stage for one clip, from which interrupted indexing resumes."""

import sqlite3
import zlib
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path


def format_time_key(time: float) -> str:
    """Return the cache key of the frame at `time` seconds."""
    return f"{time:.3f}"


class StageCache:
    """The entries of the cache `name`. Without a writable `directory`, they stay in memory only."""

    def __init__(self, directory: Path | None, name: str) -> None:
        self._path = directory / f"{name}.sqlite" if directory else None
        self.values: dict[str, bytes] = {}
        if not (self._path and self._path.exists()):
            return
        try:
            with closing(sqlite3.connect(self._path)) as connection:
                rows = connection.execute("SELECT key, value FROM observations")
                self.values = {key: zlib.decompress(value) for key, value in rows}
        except (sqlite3.Error, zlib.error, TypeError):
            with suppress(OSError):
                self._path.unlink()

    def add_entries(self, entries: Mapping[str, bytes]) -> None:
        """Add `entries` to `values`, and store them on disk if possible."""
        self.values.update(entries)
        if not self._path:
            return
        rows = [
            (key, zlib.compress(value, 0)) for key, value in entries.items()
        ]  # Used only for its checksum.
        with suppress(OSError, sqlite3.Error):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path)) as connection, connection:
                connection.execute("PRAGMA synchronous = OFF")
                connection.execute(
                    "CREATE TABLE IF NOT EXISTS observations (key TEXT PRIMARY KEY, value)"
                )
                connection.executemany("INSERT OR REPLACE INTO observations VALUES (?, ?)", rows)
