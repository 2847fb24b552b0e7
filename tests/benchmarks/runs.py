"""Runs a program and records the time and memory that it and its worker use."""

import json
import os
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
_SAMPLE_SECONDS = 0.025


@dataclass
class Timing:
    seconds: float
    memory: int
    max_stall_seconds: float | None = None  # The longest event loop stall.
    max_busy_seconds: float | None = (
        None  # The longest stall in thread CPU time, which is independent of system load.
    )
    result: str = ""


@dataclass
class ProcessRun:
    start_time: float
    end_time: float
    output: str
    samples: list[tuple[float, int]]

    def get_peak_memory(self, start_time, end_time):
        interval = start_time - _SAMPLE_SECONDS, end_time + _SAMPLE_SECONDS
        return max(
            (
                memory_size
                for sample_time, memory_size in self.samples
                if interval[0] <= sample_time <= interval[1]
            ),
            default=0,
        )


def run_module(home, module, *arguments):
    """Run `module` as a process. Times are `time.monotonic` values, which all processes share."""
    environment = os.environ | {"SCENEPROOF_HOME": str(home)}
    # Bytecode is compiled once, as in an installed program.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    samples, finished_event = [], threading.Event()

    def sample_memory():
        for iteration in takewhile(lambda _: not finished_event.wait(_SAMPLE_SECONDS), count()):
            with suppress(psutil.Error):
                if iteration % 8 == 0:  # Locating the worker scans the whole process table.
                    processes = [process, *process.children()]
                samples.append(
                    (time.monotonic(), sum(member.memory_info().rss for member in processes))
                )

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, "-m", module, *map(str, arguments)]
        start_time = time.monotonic()
        process = psutil.Popen(command, cwd=ROOT, env=environment, stdout=output, stderr=errors)
        threading.Thread(target=sample_memory, daemon=True).start()
        process.communicate()
        end_time = time.monotonic()
        finished_event.set()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{errors.read()}")
        return ProcessRun(start_time, end_time, output.read(), samples)


def time_command(home, *arguments):
    """Run one CLI command; return its timing and, with `--json`, its decoded output."""
    process_run = run_module(home, "sceneproof", *arguments)
    reply = json.loads(process_run.output) if "--json" in arguments else {}
    memory = process_run.get_peak_memory(process_run.start_time, process_run.end_time)
    return Timing(
        process_run.end_time - process_run.start_time, memory, result=reply.get("verdict", "")
    ), reply


def time_gui_scenario(home, scenario, *arguments):
    """Run one `scenario` in the window, and return the timing of each step by name."""
    process_run = run_module(home, "tests.benchmarks.window_monitor", scenario, *arguments)
    timings = {}
    for name, start_time, end_time, *remaining_fields in map(
        json.loads, process_run.output.splitlines()
    ):
        start_time = start_time or process_run.start_time
        timings[name] = Timing(
            end_time - start_time,
            process_run.get_peak_memory(start_time, end_time),
            *remaining_fields,
        )
    return timings
