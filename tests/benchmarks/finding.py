"""How fast a film is embedded, and how soon a search of two hours shows its first frames.

python -m tests.benchmarks.finding FILM.mp4
"""

import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from sceneproof.domain.job import run_to_completion
from sceneproof.indexing.cache import StageCache
from sceneproof.media.video_source import get_clip_cache_directory
from sceneproof.service.worker.resources import Resources
from sceneproof.service.workspace import Workspace
from tests.benchmarks import long_film

SEARCH_QUERIES = (
    "a robot",
    "a bridge",
    "a man with a gun",
    "a candle",
    "a tower",
    "a woman in uniform",
)


def time_first_results(session, text):
    """Return the seconds until a search for `text` first reports a frame."""
    has_results, start_time = threading.Event(), time.perf_counter()

    def on_progress(progress):
        if any(
            evidence.frame_time
            for candidate in progress.candidates
            for evidence in candidate.proof.all_evidence
        ):
            has_results.set()

    task = session.find(text).on_progress(on_progress)
    has_results.wait()
    elapsed_seconds = time.perf_counter() - start_time
    task.cancel()
    while not task.done:
        time.sleep(0.05)
    return elapsed_seconds


def main(video_path, home):
    with Workspace(home) as workspace:
        resources, clip = Resources(workspace.engine.cache_dir), workspace.open(video_path).clip
        start_time = time.perf_counter()
        track = resources.get_index(clip).frames
        embeddings = run_to_completion(track.build())
        elapsed_seconds = time.perf_counter() - start_time
        print(
            f"{embeddings.total} samples in {elapsed_seconds:.0f} s: "
            f"{clip.duration / elapsed_seconds:.1f}× real time"
        )

        # The long video loops the short one, so it reuses the embeddings of the nearest samples.
        session = workspace.open(long_film.loop_video(video_path, home / "long.mp4"))
        times = [
            sample.time
            for sample in run_to_completion(
                resources.get_video_source(session.clip).get_index()
            ).samples
        ]
        nearest_samples = [
            np.abs(np.subtract(embeddings.times, sample_time % clip.duration)).argmin()
            for sample_time in times
        ]
        rows = embeddings.vectors[nearest_samples].astype(np.float16)
        directory = get_clip_cache_directory(session.id, workspace.engine.cache_dir)
        observations = StageCache(directory, f"frames-{track.embedder.version}")
        observations.add_entries(
            {
                f"{sample_time:.3f}": row.tobytes()
                for sample_time, row in zip(times, rows, strict=True)
            }
        )
        workspace.warm_up().result()
        first_timing, *later_timings = (
            time_first_results(session, text) for text in SEARCH_QUERIES
        )
        print(
            f"First frames of {len(times)}: {first_timing:.2f} s, "
            f"then {statistics.median(later_timings):.2f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), Path(temporary_directory))
