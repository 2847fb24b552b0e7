"""Times Sceneproof with the active pack, and prints Markdown tables. docs/speed.md has the method.

python -m tests.benchmarks.speed SCENE.mp4 FILM.mp4 [PART]...
"""

import argparse
import os
import tempfile
from functools import cached_property
from pathlib import Path

from sceneproof.cli.display_detection import has_display
from tests.benchmarks import comparisons, features, long_film
from tests.benchmarks.runs import time_gui_scenario


class BenchmarkSuite:
    """Each public method gives a table's title, headings and rows."""

    def __init__(self, scene, long_video_path, directory):
        self._scene, self._film, self._directory = scene, long_video_path, directory

    @cached_property
    def _long_video(self):
        return long_film.loop_video(self._film, self._directory / "long.mp4")

    def benchmark_start(self, directory):
        return "Start", comparisons.HEADINGS, comparisons.benchmark_startup(directory, self._scene)

    def benchmark_dialogue(self, directory):
        return (
            "Dialogue",
            comparisons.HEADINGS,
            comparisons.benchmark_dialogue(directory, self._scene, self._long_video),
        )

    def benchmark_indexing(self, directory):
        return (
            "Indexing",
            comparisons.HEADINGS,
            comparisons.benchmark_indexing(directory, self._film),
        )

    def benchmark_scene(self, directory):
        return (
            "The scene",
            features.HEADINGS,
            features.benchmark_features(directory, self._scene, include_slow=True),
        )

    def benchmark_long(self, directory):
        return (
            "Two hours",
            features.HEADINGS,
            features.benchmark_features(directory, self._long_video, include_slow=False),
        )

    def benchmark_crowd(self, directory):
        long_film.populate_library(directory, self._long_video)
        steps = time_gui_scenario(directory, "edit_large_clip", self._long_video)
        rows = (
            (
                name,
                f"{step.max_stall_seconds * 1000:.0f} ms",
                f"{step.max_busy_seconds * 1000:.0f} ms",
            )
            for name, step in steps.items()
            if name != "Start"
        )
        return "A crowded clip", ("Step", "Longest stall", "In processor time"), rows

    def benchmark_film(self, directory):
        return (
            "The film",
            features.HEADINGS,
            features.benchmark_slow_features(directory, self._film),
        )

    def benchmark_loaded(self, directory):
        return (
            "Models loaded",
            comparisons.LOADED_HEADINGS,
            comparisons.benchmark_loaded_models(directory, self._scene),
        )


def main():
    names = [
        name.removeprefix("benchmark_") for name in vars(BenchmarkSuite) if not name.startswith("_")
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, help="the scene of `queries.py`, beside its subtitles")
    parser.add_argument("film", type=Path, help="the whole film, beside its subtitles")
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(names)}; by default all but the last two"
    )
    options = parser.parse_args()
    if unknown_parts := set(options.parts) - set(names):
        parser.error(f"there is no part {min(unknown_parts)}")
    if not has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as directory:
        suite = BenchmarkSuite(options.scene.resolve(), options.film.resolve(), Path(directory))
        for name in options.parts or names[:-2]:
            title, headings, rows = getattr(suite, f"benchmark_{name}")(Path(directory, name))
            print(f"### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)
            print()


if __name__ == "__main__":
    main()
