"""Installs Sceneproof's missing dependencies and models, then starts it.

    python3 packaging/start.py [ARGUMENT...]   the window, or any sceneproof command
    python3 packaging/start.py test [OPTION...]   the tests; options go to pytest
    python3 packaging/start.py setup   the setup only

It can be interrupted and run again. It needs nothing but the standard library.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 - this is what tells the user.
    sys.exit("Sceneproof needs Python 3.11 or newer.")

import backends
import commands
import platforms
import system_packages
from environment import ROOT, VirtualEnvironment

# The same name as in sceneproof.inference.packs.readiness, which reads the file.
LLAMA_STATUS_VARIABLE = "SCENEPROOF_LLAMA_STATUS"


def main(arguments: list[str]) -> int:
    """Complete the setup, run the command in `arguments`, and return its exit status."""
    is_setup_only = arguments == ["setup"]
    platforms.require_supported_platform()
    system_packages.install_missing_packages()
    selection, environment = backends.select_backends(), VirtualEnvironment(ROOT / ".venv")
    environment.ensure_packages(["dev", "cuda"] if selection.onnx_on_cuda else ["dev"])
    is_headless = sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    opens_window = not is_headless and _is_gui_invocation(arguments)
    executable = environment.scripts_directory / "sceneproof"

    window = None
    needs_llama = not environment.has_llama(selection.build, retry=is_setup_only)
    if needs_llama:
        window_command = [str(executable), *arguments] if opens_window else None
        window = _install_llama(environment, selection.build, window_command)
    if needs_llama or is_setup_only:
        vulkan_warning = "" if environment.has_prebuilt_gpu_wheel else selection.vulkan_warning
        for warning in filter(None, (*selection.warnings, vulkan_warning)):
            commands.print_status(f"{warning} Then run `python3 packaging/start.py setup`.")
    if window:
        return window.wait()
    # The window installs the models in the background, and `models` may install them offline.
    if not opens_window and arguments[:1] != ["models"]:
        _install_models(executable)

    if is_setup_only:
        return 0
    if arguments[:1] == ["test"]:
        return subprocess.call([environment.python, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    exit_status = subprocess.call([executable, *arguments])
    # Without a display the program prints command-line usage, and setup has still succeeded.
    return 0 if is_headless and not arguments else exit_status


def _install_llama(
    environment: VirtualEnvironment, build: backends.LlamaBuild, window_command: list[str] | None
) -> subprocess.Popen[bytes] | None:
    """Install `build`. If it must be compiled, start `window_command` first and return its process.

    The window does not load llama.cpp while the status file exists, and shows any text in it.
    """
    status_path, window = environment.directory / "llama-status", None

    def prepare_compilation() -> None:
        nonlocal window
        system_packages.install_missing_packages(needs_compiler=True)
        if window_command and not window:
            status_path.write_text("")
            variables = {**os.environ, LLAMA_STATUS_VARIABLE: str(status_path)}
            window = subprocess.Popen(window_command, env=variables)

    try:
        environment.install_llama(build, prepare_compilation)
    except BaseException:
        if window:
            status_path.write_text(
                f"llama.cpp was not compiled; the cause is in {commands.LOG_PATH}. Close the "
                "window, and run `python3 packaging/start.py` again.",
                encoding="utf-8",
            )
        raise
    status_path.unlink(missing_ok=True)
    return window


def _is_gui_invocation(arguments: list[str]) -> bool:
    """Return whether `arguments` open the window.

    A file name has a suffix and a command has none.
    """
    return arguments[:1] in ([], ["open"]) or bool(Path(arguments[0]).suffix)


def _install_models(executable: Path) -> None:
    with commands.SetupStep("Getting the models ready", _parse_model_progress) as step:
        output = step.run_command(executable, "models", "install")
    if note := re.search(r"^Note: .*", output, re.MULTILINE | re.DOTALL):
        commands.print_status(note[0].rstrip())


def _parse_model_progress(line: str) -> commands.StepProgress:
    if match := re.fullmatch(r"(?:.*: )?(.*) \((\d+)%\)", line):
        return commands.StepProgress(match[1], int(match[2]) / 100)
    return commands.StepProgress(line)


if __name__ == "__main__":
    commands.run_main(main)
