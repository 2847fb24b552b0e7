"""Each feature, through the window and through the command line, from an empty library."""

from tests.benchmarks import queries
from tests.benchmarks.runs import time_command, time_gui_scenario

HEADINGS = ("Feature", "Window", "Memory", "Longest stall", "Command line", "Memory", "Verdict")
_ORDER = (
    *("Start", "Open", "Index", "Ask", "Follow-up", "Check, seen", "Check, not seen"),
    *("Causes", "Export", "Transcribe", "Reopen"),
)


def build_ask_arguments(video, query):
    question, options = query
    return "ask", video, question, *(word for option in options for word in ("-o", option))


def benchmark_features(directory, video, include_slow):
    """Time each feature; `include_slow` adds those whose time grows with the clip's duration."""
    home, cli_timings = directory / "cli", {}
    gui_timings = time_gui_scenario(
        directory / "gui", "use_features", video, *["slow"] * include_slow
    )
    gui_timings = time_gui_scenario(directory / "gui", "reopen_clip", video) | gui_timings
    gui_timings["Start"].max_stall_seconds = gui_timings["Ready"].max_stall_seconds
    cli_timings["Start"], _ = time_command(home, "--version")
    cli_timings["Open"], clip = time_command(home, "transcript", video, "--json")
    cli_timings["Index"], _ = time_command(home, "index", video)
    for name, arguments in {
        "Ask": build_ask_arguments(video, queries.QUESTION),
        "Follow-up": build_ask_arguments(video, queries.FOLLOW_UP),
        "Check, seen": ("check", video, queries.TRUE_VISUAL_CLAIM),
        "Check, not seen": ("check", video, queries.FALSE_VISUAL_CLAIM),
    }.items():
        cli_timings[name], explanation = time_command(home, *arguments, "--json")
    if include_slow:
        cli_timings["Causes"], _ = time_command(home, "causes", video, "--json")
    cli_timings["Export"], _ = time_command(
        home, "export", clip["id"], "--output", home / "page.html"
    )
    if include_slow:
        cli_timings["Transcribe"] = _time_transcription(home, video)
    cli_timings["Reopen"], _ = time_command(home, "history", explanation["id"])
    return _format_rows(gui_timings, cli_timings)


def benchmark_slow_features(directory, video):
    """Time causal analysis and transcription, without an index or cached frame encodings."""
    gui_timings, home = (
        time_gui_scenario(directory / "gui", "run_analysis", video),
        directory / "cli",
    )
    cli_timings = {
        "Causes": time_command(home, "causes", video)[0],
        "Transcribe": _time_transcription(home, video),
    }
    return _format_rows(gui_timings, cli_timings)


def _time_transcription(home, video):
    video_link = home / f"without subtitles{video.suffix}"
    video_link.symlink_to(video)
    return time_command(home, "transcript", video_link, "--json")[0]


def _format_rows(gui_timings, cli_timings):
    for name in filter(cli_timings.__contains__, _ORDER):
        gui_timing, cli_timing = gui_timings[name], cli_timings[name]
        yield (
            name,
            *(f"{gui_timing.seconds:.2f} s", format_megabytes(gui_timing.memory)),
            f"{gui_timing.max_stall_seconds * 1000:.0f} ms" if gui_timing.max_stall_seconds else "",
            *(f"{cli_timing.seconds:.2f} s", format_megabytes(cli_timing.memory)),
            " / ".join(dict.fromkeys(filter(None, (gui_timing.result, cli_timing.result)))),
        )


def format_megabytes(size_bytes):
    """Format `size_bytes`, or return "" if the run ended before the first memory sample."""
    return f"{size_bytes / 1e6:,.0f} MB" if size_bytes else ""
