"""A resumable pass that computes the metrics of every frame, cached on disk in chunks."""

from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from sceneproof.domain.clip import format_timecode
from sceneproof.domain.job import Job, Progress
from sceneproof.media.frames import FrameReader

# Differences are in levels of 0-255, between thumbnails.
METRICS_DTYPE = np.dtype(
    [
        ("time", "f8"),
        ("mean_change", "f4"),  # Mean difference from the frame before.
        ("peak_change", "f4"),  # The same, in the patch of the picture where it is largest.
        ("novelty", "f4"),  # Difference from the last frame that had any; 0 while it is only noise.
        ("sharpness", "f4"),  # Strength of edges: low in blurred and blank frames.
    ]
)
FrameMetrics = NDArray[np.void]

_CHUNK_FRAMES = 1500
_BATCH_FRAMES = 25  # The number of frames between cancellation points.


def scan_video(path: Path, directory: Path) -> Job[FrameMetrics]:
    """Return the metrics of every frame of `path`, resuming after the chunks cached in
    `directory`.
    """
    if _is_complete(chunks := _load_chunks(directory)):
        return np.concatenate(chunks)

    from sceneproof.media.frame_metrics import (
        FrameMetricsExtractor,  # Imported lazily, because loading OpenCV blocks the GUI thread.
    )

    with FrameReader(path, skip_deblocking=True) as reader:
        frames = reader.iter_frames(chunks[-1]["time"][-1] if chunks else 0)
        frame = next(frames)
        if not chunks:
            frames = chain([frame], frames)
        while not _is_complete(chunks):
            extractor, rows = FrameMetricsExtractor(frame), []
            for frame in islice(frames, _CHUNK_FRAMES):
                rows.append(extractor.compute_metrics(frame))
                if len(rows) % _BATCH_FRAMES == 0:
                    message = f"Indexing the video at {format_timecode(frame.time)}"
                    yield Progress(message, frame.time, reader.duration)
            chunks.append(np.array(rows, METRICS_DTYPE))
            # On a full disk the result is still correct, but is not cached.
            with suppress(OSError):
                directory.mkdir(parents=True, exist_ok=True)
                np.savez(directory / f"{len(chunks) - 1}.npz", measures=chunks[-1])
    return np.concatenate(chunks)


def is_scanned(directory: Path) -> bool:
    """Return whether `directory` holds the metrics of a whole video."""
    return _is_complete(_load_chunks(directory))


def _is_complete(chunks: list[FrameMetrics]) -> bool:
    return bool(chunks) and len(chunks[-1]) < _CHUNK_FRAMES


def _load_chunks(directory: Path) -> list[FrameMetrics]:
    chunks: list[FrameMetrics] = []
    while (
        not _is_complete(chunks)
        and (chunk := _load_chunk(directory / f"{len(chunks)}.npz")) is not None
    ):
        chunks.append(chunk)
    return chunks


def _load_chunk(path: Path) -> FrameMetrics | None:
    """Return the chunk at `path`, or None if it is missing or fails the archive's checksum."""
    with (
        suppress(OSError, ValueError, TypeError, KeyError, EOFError, RuntimeError, BadZipFile),
        path.open("rb") as stream,
    ):
        metrics: FrameMetrics = np.load(stream)["measures"].astype(
            METRICS_DTYPE
        )  # By field position.
        return metrics
    return None
