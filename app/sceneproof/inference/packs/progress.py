"""Blocking operations on large files, as cancellable jobs that report progress."""

import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeVar

from sceneproof.domain.job import Job, Progress

T = TypeVar("T")
ProgressCallback: TypeAlias = Callable[
    [float], None
]  # Takes a count of bytes; raises to stop the work.


class ProgressTracker:
    """Counts the bytes that one or more operations have processed, out of `total_bytes`."""

    def __init__(self, total_bytes: float, completed_bytes: float = 0) -> None:
        self._completed_bytes, self._total_bytes = completed_bytes, total_bytes
        self._cancelled = threading.Event()

    def run_operation(self, message: str, operation: Callable[[ProgressCallback], T]) -> Job[T]:
        """Run `operation` in a thread and return its result, yielding progress with `message`."""
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(operation, self._report_progress)
            try:
                while wait([future], timeout=0.2).not_done:
                    yield Progress(
                        message, min(self._completed_bytes, self._total_bytes), self._total_bytes
                    )
            except GeneratorExit:
                self._cancelled.set()
                raise
            return future.result()

    def _report_progress(self, byte_count: float) -> None:
        self._completed_bytes += byte_count
        if self._cancelled.is_set():
            raise CancelledError


def compute_sha256(
    path: Path, report_progress: ProgressCallback, copy_stream: BinaryIO | None = None
) -> str:
    """Return the SHA-256 hash of the file at `path`, and write its bytes to `copy_stream` if
    given.
    """
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 22):
            digest.update(block)
            if copy_stream:
                copy_stream.write(block)
            report_progress(len(block))
    return digest.hexdigest()
