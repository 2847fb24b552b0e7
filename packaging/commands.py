"""Runs setup steps, shows their progress and logs their complete output.

Progress goes to stderr, so that stdout stays valid for `--json`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple, Self

LOG_PATH = Path(__file__).resolve().parents[1] / "build" / "setup.log"
REDRAW_SECONDS = 0.25
REPORT_SECONDS = 30  # Used when stderr is not a terminal, as in a CI log.

_PROGRESS_BAR_WIDTH = 16
# These match the output of pip and apt, and of Ninja and Make.
_PACKAGE_PATTERN = re.compile(
    r"(Collecting|Downloading|Unpacking|Setting up) \w+(-[a-z]\w*)*|Installing(?= collected)"
)
_COMPILE_PROGRESS_PATTERN = re.compile(r"\[ *(\d+)(?:/(\d+)|%)\]")


class StepProgress(NamedTuple):
    """A status text and, if known, the completed fraction from 0 to 1."""

    detail: str = ""
    fraction: float | None = None


def parse_tool_progress(line: str) -> StepProgress | None:
    """Return the progress that an output `line` of pip, apt, Ninja or Make reports, or None."""
    if compile_match := _COMPILE_PROGRESS_PATTERN.match(line):
        return StepProgress(fraction=int(compile_match[1]) / int(compile_match[2] or 100))
    package_match = _PACKAGE_PATTERN.match(line)
    return StepProgress(package_match[0]) if package_match else None


class SetupStep:
    """Shows one step's progress on stderr. A command's output is shown only if it fails."""

    def __init__(
        self, title: str, parse_progress: Callable[[str], StepProgress | None] = parse_tool_progress
    ) -> None:
        self._title = title
        self._parse_progress = parse_progress
        self._progress = StepProgress()
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._previous_line_length = 0  # The next redraw must overwrite this many characters.
        self._start_time = time.monotonic()
        self._finished_event = threading.Event()
        self._progress_thread = threading.Thread(target=self._report_progress, daemon=True)

    def __enter__(self) -> Self:
        if not self._is_terminal:
            print_status(f"{self._title} ...")
        self._progress_thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._finished_event.set()
        self._progress_thread.join()
        outcome = (
            "stopped" if isinstance(error, KeyboardInterrupt) else "failed" if error else "done"
        )
        self._print_progress(outcome, is_final=True)
        if isinstance(error, subprocess.CalledProcessError):
            print_status(f"\n$ {shlex.join(error.cmd)}\n{os.fsdecode(error.output or '')}")

    def run_command(self, *command: object, **environment_variables: str) -> str:
        """Run `command` with additional `environment_variables` and return its combined output.

        Raises `CalledProcessError` if the exit status is not zero.
        """
        arguments, lines = [str(part) for part in command], []
        with (
            _open_log() as log,
            subprocess.Popen(
                arguments,
                env={
                    **os.environ,
                    "PYTHONUNBUFFERED": "1",
                    "PYTHONUTF8": "1",
                    **environment_variables,
                },
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            ) as process,
        ):
            assert process.stdout
            log.write(f"\n{time.strftime('%Y-%m-%d %H:%M:%S')} $ {shlex.join(arguments)}\n")
            for line in process.stdout:
                lines.append(line)
                log.write(line)
                self._progress = self._parse_progress(line.strip()) or self._progress
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments, "".join(lines))
        return "".join(lines)

    def _report_progress(self) -> None:
        while not self._finished_event.wait(
            REDRAW_SECONDS if self._is_terminal else REPORT_SECONDS
        ):
            detail, fraction = self._progress
            if fraction is not None:
                bar = (
                    f"[{'#' * int(fraction * _PROGRESS_BAR_WIDTH):.<{_PROGRESS_BAR_WIDTH}}] "
                    * self._is_terminal
                )
                detail = f"{bar}{fraction:.0%}  {detail}"
            self._print_progress(detail)

    def _print_progress(self, status: str, *, is_final: bool = False) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start_time), 60)
        text = f"{minutes:>3}:{seconds:02}  {status}".rstrip()
        if not self._is_terminal:
            print_status(text)
            return
        width = shutil.get_terminal_size().columns - 1  # A line that wraps cannot be redrawn.
        line = f"{self._title:<36}{text}"[:width]
        print(
            f"\r{line:<{self._previous_line_length}}",
            end="\n" * is_final,
            file=sys.stderr,
            flush=True,
        )
        self._previous_line_length = len(line)


def _open_log() -> IO[str]:
    try:
        LOG_PATH.parent.mkdir(exist_ok=True)
        return LOG_PATH.open("a", buffering=1, encoding="utf-8")
    except OSError:  # The checkout may belong to another user.
        return Path(os.devnull).open("w", encoding="utf-8")


def print_status(message: str) -> None:
    """Print `message` to stderr and flush it."""
    print(message, file=sys.stderr, flush=True)


def run_main(main: Callable[[list[str]], int]) -> None:
    """Call `main` with the command-line arguments and exit with its status or an error message."""
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit(
            f"The cause is above, and the whole log is {LOG_PATH}\n"
            "Run the same command again to go on from here."
        )
    except OSError as error:
        sys.exit(f"{error}\nRun the same command again to go on from here.")
    except KeyboardInterrupt:
        sys.exit(130)
