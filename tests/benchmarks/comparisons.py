"""Benchmarks against baselines. Repeated runs alternate between the two sides."""

import subprocess
import time
from statistics import median

from sceneproof.domain.job import run_to_completion
from sceneproof.media.video_source import VideoFileSource
from sceneproof.service.workspace import Workspace
from tests.benchmarks import queries
from tests.benchmarks.features import build_ask_arguments
from tests.benchmarks.runs import time_command, time_gui_scenario

HEADINGS = ("Work", "Time", "Against", "Its time", "Ratio")
LOADED_HEADINGS = ("Work", "Time", "Result")


def benchmark_startup(home, scene):
    time_command(home, "transcript", scene)  # Populates the library's clip list.
    runs = [
        (time_gui_scenario(home, "empty"), time_gui_scenario(home, "start")) for _ in range(10)
    ][1:]
    empty_window_baseline = (
        "An empty PySide6 window",
        [baseline["Start"].seconds for baseline, _ in runs],
    )
    for name, step_name in (
        ("Start, until the window is painted and takes input", "Start"),
        ("Start, until the library is open and all panels are built", "Ready"),
    ):
        yield _format_comparison(
            name,
            [step_timings[step_name].seconds for _, step_timings in runs],
            *empty_window_baseline,
        )


def benchmark_dialogue(home, scene, long_video_path):
    clips = long_video_path, scene
    runs = [
        [
            time_command(home, *build_ask_arguments(clip, queries.QUESTION))[0].seconds
            for clip in clips
        ]
        for _ in range(3)
    ]
    film_times, scene_times = zip(*runs, strict=True)
    name = "A dialogue question on two hours"
    yield _format_comparison(
        f"{name}, command line", film_times, "The same on the scene", scene_times
    )
    with Workspace(home) as workspace:
        sessions = [workspace.open(clip) for clip in clips]
        runs = [
            [_time_task(session.ask, *queries.QUESTION)[0] for session in sessions]
            for _ in range(4)
        ]
    film_times, scene_times = zip(*runs[1:], strict=True)
    yield _format_comparison(
        f"{name}, models loaded", film_times, "The same on the scene", scene_times
    )


def benchmark_indexing(cache, long_video_path):
    start_time = time.monotonic()
    run_to_completion(VideoFileSource(long_video_path, "film", cache).get_index())
    split_time = time.monotonic()
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", long_video_path, "-an", "-f", "null", "-"], check=True
    )
    measured_times, baseline_times = [split_time - start_time], [time.monotonic() - split_time]
    yield _format_comparison(
        "Shots and keyframes of the film", measured_times, "FFmpeg decoding it", baseline_times
    )


def benchmark_loaded_models(directory, scene):
    """Time queries on `scene` after the sample clip has loaded the models."""
    with Workspace(directory) as workspace:
        sample = workspace.open(workspace.sample().video)
        for query in workspace.sample().queries[::3]:
            sample.ask(query).result()
        sample.causes.find().result()
        devices = {model_device.device for model_device in workspace.packs.devices().result()}
        yield "Devices", "", ", ".join(sorted(devices))
        # A different trailing byte gives each copy its own clip id and frame cache.
        first_session, second_session = (
            workspace.open(_copy_video(scene, directory, number)) for number in (1, 2)
        )
        # Simulates the prefetch that the window starts while the user types.
        first_session.index().result()
        for name, query in (
            ("A five-option question that the dialogue settles", queries.QUESTION),
            ("A five-option question about the frames", queries.VISUAL_QUESTION),
            ("The same again, with the frames encoded", queries.VISUAL_QUESTION),
        ):
            elapsed_seconds, explanation = _time_task(first_session.ask, *query)
            outcome = explanation.outcome
            yield name, f"{elapsed_seconds:.2f} s", f"{outcome.answer}: {outcome.proof.verdict}"
        elapsed_seconds, graph = _time_task(second_session.causes.find)
        counts = (
            len(graph.events),
            *(
                sum(bool(getattr(link, field)) for link in graph.links)
                for field in ("causal", "rationale")
            ),
        )
        summary = "{} events, {} links, {} rationales".format(*counts)
        yield "Events, links and rationales", f"{elapsed_seconds:.2f} s", summary


def _copy_video(video, directory, number):
    copy_path = directory / f"copy{number}{video.suffix}"
    copy_path.write_bytes(video.read_bytes() + bytes(number))
    copy_path.with_suffix(".srt").write_bytes(video.with_suffix(".srt").read_bytes())
    return copy_path


def _time_task(start_task, *arguments):
    start_time = time.monotonic()
    result = start_task(*arguments).result()
    return time.monotonic() - start_time, result


def _format_comparison(name, times, baseline_name, baseline_times):
    median_seconds, baseline_seconds = median(times), median(baseline_times)
    return (
        name,
        f"{median_seconds:.2f} s",
        baseline_name,
        f"{baseline_seconds:.2f} s",
        f"{median_seconds / baseline_seconds:.2f}×",
    )
