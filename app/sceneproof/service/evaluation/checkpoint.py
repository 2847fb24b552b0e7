"""Caching the finished rows of a long run, so that it can resume after an interruption."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from sceneproof import __version__
from sceneproof.service.batch_file import QueryRow
from sceneproof.service.runtime.engine import ModelFingerprint

T = TypeVar("T")


class RowCheckpoint:
    """The row results in `cache_dir` that were computed with the models of `fingerprint`."""

    def __init__(self, cache_dir: Path, fingerprint: ModelFingerprint) -> None:
        self._directory = cache_dir / "journal"
        self._directory.mkdir(parents=True, exist_ok=True)
        self._model_key = (__version__, fingerprint.versions, fingerprint.calibration)
        self._used_paths: set[Path] = set()

    def get_or_compute(
        self, row: QueryRow, arguments: object, result_type: type[T], compute: Callable[[], T]
    ) -> T:
        """Return the cached result of `row` and `arguments` if its files are unchanged, else
        `compute()`.
        """
        modification_times = [
            file_path.stat().st_mtime_ns
            for file_path in (row.video, row.subtitles)
            if file_path and file_path.exists()
        ]
        cache_key = repr((self._model_key, row, modification_times, arguments)).encode(
            errors="replace"
        )
        path = self._directory / f"{hashlib.sha256(cache_key).hexdigest()}.json"
        self._used_paths.add(path)
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=result_type)
        result = compute()
        path.write_bytes(msgspec.json.encode(result))
        return result

    def clear_results(self) -> None:
        """Delete the results that this run used, so that the next run measures again."""
        for path in self._used_paths:
            path.unlink(missing_ok=True)
