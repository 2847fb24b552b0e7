"""Tests the progress output of setup steps, with real subprocesses."""

import subprocess
import sys

import pytest

import commands
from commands import SetupStep, StepProgress

VERBOSE_SCRIPT = "for n in range(400): print('chatter', n)"


@pytest.fixture(autouse=True)
def log_path(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "LOG_PATH", tmp_path / "build" / "setup.log")
    return commands.LOG_PATH


def test_successful_step_prints_two_lines_and_logs_the_output(log_path, capfd):
    with SetupStep("Installing") as step:
        step.run_command(sys.executable, "-c", VERBOSE_SCRIPT)
    stdout, stderr = capfd.readouterr()
    first_line, last_line = stderr.splitlines()
    assert (stdout, first_line, last_line.split()[-1]) == ("", "Installing ...", "done")
    assert "chatter 399" in log_path.read_text()


def test_failed_step_prints_only_the_failed_commands_output(capfd):
    def run_failing_step():
        with SetupStep("Installing") as step:
            step.run_command(sys.executable, "-c", "print('earlier')")
            step.run_command(sys.executable, "-c", f"{VERBOSE_SCRIPT}\nexit('no' + ' compiler')")

    with pytest.raises(subprocess.CalledProcessError):
        run_failing_step()
    stderr = capfd.readouterr().err
    assert all(substring in stderr for substring in ("failed", "chatter 0", "no compiler"))
    assert "earlier" not in stderr


def test_terminal_progress_redraws_one_line_within_terminal_width(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(commands, "REDRAW_SECONDS", 0.01)
    monkeypatch.setenv("COLUMNS", "72")
    monkeypatch.setenv("TERM", "xterm")
    with SetupStep("Compiling") as step:
        step.run_command(sys.executable, "-c", "import time; print('[1/4] c++'); time.sleep(1)")
    stderr = capsys.readouterr().err
    assert "[####............] 25%" in stderr
    assert stderr.count("\n") == 1
    assert max(map(len, stderr.splitlines())) < 72


def test_unwritable_log_does_not_fail_the_step(log_path):
    log_path.mkdir(parents=True)
    with SetupStep("Installing") as step:
        assert step.run_command(sys.executable, "-c", "print('déjà')") == "déjà\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[ 43%] Building CXX object", StepProgress(fraction=0.43)),
        ("Collecting av>=18.1 (from sceneproof==0.3.0)", StepProgress("Collecting av")),
        ("Downloading onnx_ir-1.2.0-py3-none-any.whl (1 MB)", StepProgress("Downloading onnx_ir")),
        ("Installing collected packages: six, av", StepProgress("Installing")),
        ("Setting up libegl1:amd64 (1.6.0-1) ...", StepProgress("Setting up libegl1")),
        ("-- Detecting C compiler ABI info", None),
    ],
)
def test_progress_is_parsed_from_tool_output(line, expected):
    assert commands.parse_tool_progress(line) == expected
