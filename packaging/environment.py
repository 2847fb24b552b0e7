"""Creates a virtual environment with Sceneproof, its pinned dependencies and a llama.cpp build."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import commands
from backends import CPU, CPU_VARIANT, LlamaBuild
from commands import SetupStep

ROOT = Path(__file__).resolve().parents[1]
VERSIONS_PATH = ROOT / "packaging" / "versions.txt"
LLAMA_CMAKE_PATH = ROOT / "packaging" / "llama.cmake"
LLAMA_BUILDS_DIRECTORY = ROOT / "build" / "llama"

# The index of prebuilt wheels in llama-cpp-python's README. An empty variable disables it.
WHEEL_INDEX_VARIABLE = "SCENEPROOF_LLAMA_INDEX"
DEFAULT_WHEEL_INDEX = "https://abetlen.github.io/llama-cpp-python/whl"

_LLAMA_PACKAGE = "llama-cpp-python"
_PIP_OPTIONS = ("--disable-pip-version-check", "--no-input")
# All builds have the same version number, so pip would keep the installed one.
_REINSTALL_OPTIONS = ("--force-reinstall", "--no-deps")
_LOAD_PROBE_SCRIPT = "import llama_cpp.mtmd_cpp, sys; llama_cpp.llama_backend_init()"
_GPU_PROBE_SCRIPT = (
    f"{_LOAD_PROBE_SCRIPT}; "
    "sys.exit(0 if llama_cpp.llama_supports_gpu_offload() else 'llama.cpp finds no GPU.')"
)


class VirtualEnvironment:
    """A virtual environment in `directory` that is rebuilt when its inputs change."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.scripts_directory = directory / ("Scripts" if os.name == "nt" else "bin")
        self.python = self.scripts_directory / "python"
        self._llama_state_path = directory / "llama-setup"
        self._gpu_failure_marker = directory / "gpu-build-failed"
        self._gpu_wheel_marker = directory / "gpu-wheel-installed"

    @property
    def has_prebuilt_gpu_wheel(self) -> bool:
        """Whether llama.cpp is a prebuilt wheel that has detected a GPU."""
        return self._gpu_wheel_marker.exists()

    def ensure_packages(self, extras: Sequence[str]) -> None:
        """Install the project with `extras`, but without llama.cpp, unless it is up to date."""
        pyproject_text = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
        expected_fingerprint = _compute_fingerprint(
            pyproject_text, VERSIONS_PATH.read_text(), extras, str(ROOT), sys.version
        )
        state_path = self.directory / "sceneproof-setup"
        if state_path.exists():
            if state_path.read_text() == expected_fingerprint:
                return
            # Recreate the environment: pip may have been interrupted while installing a package.
            shutil.rmtree(self.directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        state_path.write_text("unfinished")
        with SetupStep(f"Creating {self.directory.name}"):
            venv.create(self.directory, with_pip=True, symlinks=os.name != "nt")
        project = tomllib.loads(pyproject_text)["project"]
        requirements = [
            *(item for item in project["dependencies"] if not item.startswith(_LLAMA_PACKAGE)),
            *(item for extra in extras for item in project["optional-dependencies"][extra]),
        ]
        with SetupStep("Installing the Python packages") as step:
            self._pip_install(step, *requirements)
            self._pip_install(step, "--no-deps", "--editable", ROOT)
        state_path.write_text(expected_fingerprint)

    def has_llama(self, build: LlamaBuild, *, retry: bool = False) -> bool:
        """Return whether `build` is installed. Its CPU fallback counts unless `retry` is true."""
        return (
            self._llama_state_path.exists()
            and self._llama_state_path.read_text() == _compute_fingerprint(build)
            and not (retry and self._gpu_failure_marker.exists())
        )

    def install_llama(self, build: LlamaBuild, before_compile: Callable[[], object]) -> None:
        """Install `build`, or the CPU's if a GPU build fails.

        `before_compile` is called before each compilation, which takes minutes.
        """
        for path in (self._llama_state_path, self._gpu_failure_marker, self._gpu_wheel_marker):
            path.unlink(missing_ok=True)
        try:
            self._install_llama_build(build, before_compile)
        except subprocess.CalledProcessError:
            if not build.requires_gpu:
                raise
            commands.print_status(
                f"The build for {build.name} failed, for the cause above, so llama.cpp will use "
                "the CPU. `python3 packaging/start.py setup` tries it again."
            )
            self._gpu_failure_marker.touch()
            self._install_llama_build(CPU, before_compile)
        self._llama_state_path.write_text(_compute_fingerprint(build))

    def _install_llama_build(self, build: LlamaBuild, before_compile: Callable[[], object]) -> None:
        """Install the cached wheel for `build`, else a prebuilt one, else compile and cache it."""
        directory = get_llama_build_directory(build)
        is_compiled = (directory / "complete").exists()
        if not is_compiled:
            if any(map(self._install_prebuilt_llama, build.wheel_variants)):
                return
            before_compile()
        verb = "Installing" if is_compiled else "Compiling"
        with SetupStep(f"{verb} llama.cpp for {build.name}") as step:
            if not is_compiled:
                self._compile_llama(step, build, directory)
            self._pip_install(step, *_REINSTALL_OPTIONS, next(directory.glob("*.whl")))
            if build.requires_gpu:
                step.run_command(self.python, "-c", _GPU_PROBE_SCRIPT)

    def _install_prebuilt_llama(self, variant: str) -> bool:
        """Return whether the prebuilt wheel `variant` could be installed, and runs here."""
        if not (index_url := os.environ.get(WHEEL_INDEX_VARIABLE, DEFAULT_WHEEL_INDEX)):
            return False
        is_gpu_variant = variant != CPU_VARIANT
        with (
            SetupStep(f"Trying llama.cpp's {variant} wheel") as step,
            suppress(subprocess.CalledProcessError),
        ):
            self._pip_install(
                step,
                *(*_REINSTALL_OPTIONS, "--only-binary=:all:", "--retries=1", "--timeout=15"),
                *("--index-url", f"{index_url.rstrip('/')}/{variant}", _read_llama_requirement()),
            )
            probe_script = _GPU_PROBE_SCRIPT if is_gpu_variant else _LOAD_PROBE_SCRIPT
            step.run_command(self.python, "-c", probe_script)
            if is_gpu_variant:
                self._gpu_wheel_marker.touch()
            return True
        commands.print_status(
            f"The {variant} wheel is unavailable or does not run here. See {commands.LOG_PATH}"
        )
        return False

    def _compile_llama(self, step: SetupStep, build: LlamaBuild, directory: Path) -> None:
        shutil.rmtree(directory, ignore_errors=True)
        step.run_command(
            *(self.python, "-P", ROOT / "packaging" / "short_path_pip.py", *_PIP_OPTIONS),
            *(
                "wheel",
                "--verbose",
                "--no-deps",
                "--wheel-dir",
                directory,
                _read_llama_requirement(),
            ),
            # pip's cache does not know which options a wheel in it was built with.
            *("--no-cache-dir", "--no-binary", _LLAMA_PACKAGE),
            f"--config-settings=cmake.define.CMAKE_PROJECT_INCLUDE={LLAMA_CMAKE_PATH.as_posix()}",
            CMAKE_ARGS=build.cmake_args,
        )
        (directory / "complete").touch()

    def _pip_install(self, step: SetupStep, *arguments: object) -> None:
        pip = (self.python, "-m", "pip", *_PIP_OPTIONS)
        step.run_command(*pip, "install", "--constraint", VERSIONS_PATH, *arguments)


def get_llama_build_directory(build: LlamaBuild) -> Path:
    """Return the directory that caches the compiled wheel for `build`."""
    return LLAMA_BUILDS_DIRECTORY / _compute_fingerprint(
        _read_llama_requirement(), build.cmake_args
    )


def _read_llama_requirement() -> str:
    return next(
        line for line in VERSIONS_PATH.read_text().splitlines() if line.startswith(_LLAMA_PACKAGE)
    )


def _compute_fingerprint(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]
