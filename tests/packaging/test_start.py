"""Tests the setup script with its subprocesses recorded instead of run."""

import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest

import backends
import commands
import environment
import start
from platforms import require_supported_platform
from sceneproof.inference.packs import readiness
from system_packages import install_missing_packages


class FakeMachine:
    def __init__(self, directory):
        self.directory = directory
        self.commands = []
        self.failing_command = None
        self.programs = set()
        self.driver_version = 0
        self.compute_capability = 0
        self.nvcc_version = 13
        self.output = ""
        self.windows = []

    def run_command(self, *command, **environment_variables):
        line = " ".join(map(str, (*environment_variables.values(), *command)))
        self.commands.append(line)
        if self.failing_command and self.failing_command in line:
            raise subprocess.CalledProcessError(1, [line])
        if "--wheel-dir" in command:
            directory = command[command.index("--wheel-dir") + 1]
            directory.mkdir(parents=True)
            (directory / "llama.whl").touch()
        return self.output

    def start_window(self, _command, env):
        status_path = Path(env[readiness.LLAMA_STATUS_VARIABLE])
        window = Mock(status_path=status_path, initial_status=status_path.read_text())
        window.wait.return_value = 0
        self.windows.append(window)
        self.commands.append("window")
        return window

    def read_output(self, _program, option, *_):
        return {
            "--query-gpu=driver_version": f"{self.driver_version}.65.06\n",
            "--query-gpu=compute_cap": f"{self.compute_capability:.1f}\n",
            "--version": f"Cuda compilation tools, release {self.nvcc_version}.0, V0.0.88\n",
        }[option]

    def add_gpu(self, vendor):
        device = self.directory / "pci" / vendor
        device.mkdir(parents=True)
        (device / "vendor").write_text(f"{vendor}\n")
        (device / "class").write_text("0x030000\n")

    def count_commands(self, substring):
        return sum(substring in command for command in self.commands)

    def has_llama_build(self, build):
        last_install = [command for command in self.commands if command.endswith("llama.whl")][-1]
        return str(environment.get_llama_build_directory(build)) in last_install


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = FakeMachine(tmp_path)
    monkeypatch.setattr(commands.SetupStep, "run_command", machine.run_command)
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(start.platforms, "require_supported_platform", lambda: None)
    monkeypatch.setattr(start.system_packages, "install_missing_packages", lambda **_: None)
    monkeypatch.setattr(start.subprocess, "call", lambda *_, **__: 0)
    monkeypatch.setattr(environment, "LLAMA_BUILDS_DIRECTORY", tmp_path / "llama")
    monkeypatch.setattr(environment.venv, "create", lambda *_, **__: None)
    monkeypatch.setattr(backends, "PCI_DEVICES", tmp_path / "pci")
    monkeypatch.setattr(backends, "_read_output", machine.read_output)
    monkeypatch.setattr(
        backends.shutil,
        "which",
        lambda program, **_: program if program in machine.programs else None,
    )
    monkeypatch.setattr(backends.sys, "platform", "linux")
    monkeypatch.setattr(start.subprocess, "Popen", machine.start_window)
    monkeypatch.delenv("CMAKE_ARGS", raising=False)
    monkeypatch.setenv(environment.WHEEL_INDEX_VARIABLE, "")
    return machine


def test_interrupted_setup_resumes_without_recompiling_and_is_idempotent(machine):
    machine.failing_command = "--editable"
    with pytest.raises(subprocess.CalledProcessError):
        start.main(["setup"])
    machine.failing_command = None
    assert start.main(["setup"]) == start.main(["setup"]) == 0
    assert (machine.count_commands("--wheel-dir"), machine.count_commands("--editable")) == (1, 2)
    assert machine.count_commands("models install") == 2


def test_recreated_environment_reuses_the_compiled_wheel(machine):
    start.main(["setup"])
    (machine.directory / ".venv" / "sceneproof-setup").write_text("an earlier release")
    start.main(["setup"])
    assert (machine.count_commands("--wheel-dir"), machine.count_commands("llama.whl")) == (1, 2)


def test_gpu_added_after_setup_triggers_a_cuda_build(machine):
    start.main(["setup"])
    assert not machine.count_commands("CUDA")
    machine.driver_version, machine.programs = 580, {"nvcc"}
    start.main(["setup"])
    assert machine.count_commands("-DGGML_CUDA=ON") == machine.count_commands("[cuda,cudnn]") == 1


@pytest.mark.parametrize(
    ("vendor", "driver_version", "programs", "build", "expected_warning"),
    [
        ("0x10de", 580, {"nvcc", "glslc"}, "CUDA", ""),
        ("0x10de", 580, set(), "the CPU", "CUDA toolkit"),
        ("0x10de", 580, {"glslc"}, "Vulkan", "CUDA toolkit"),
        ("0x10de", 550, {"nvcc"}, "CUDA", "version 550"),
        ("0x10de", 0, {"nvcc"}, "the CPU", "does not answer"),
        ("0x1002", 0, {"glslc"}, "Vulkan", ""),
        ("0x1002", 0, set(), "the CPU", "glslc"),
        ("0x1234", 0, {"nvcc", "glslc"}, "the CPU", ""),
    ],
)
def test_each_gpu_selects_its_build_or_prints_a_warning(
    machine, capsys, vendor, driver_version, programs, build, expected_warning
):
    machine.add_gpu(vendor)
    machine.driver_version, machine.programs = driver_version, programs
    start.main(["setup"])
    stderr = capsys.readouterr().err
    assert f"llama.cpp for {build} ..." in stderr
    assert expected_warning in stderr if expected_warning else "Then run" not in stderr


@pytest.mark.parametrize(
    ("compute_capability", "nvcc_version", "build", "onnx_on_cuda"),
    [(6.1, 13, "Vulkan", False), (7.0, 12, "CUDA", False), (7.5, 13, "CUDA", True)],
)
def test_cuda_13_is_selected_only_for_a_supported_compute_capability(
    machine, compute_capability, nvcc_version, build, onnx_on_cuda
):
    machine.driver_version, machine.programs = 580, {"nvcc", "glslc"}
    machine.compute_capability, machine.nvcc_version = compute_capability, nvcc_version
    selection = backends.select_backends()
    assert (selection.build.name, selection.onnx_on_cuda) == (build, onnx_on_cuda)
    assert ["version 12" in warning for warning in selection.warnings] == [True] * (build != "CUDA")


@pytest.fixture
def missing_packages(machine, monkeypatch):
    packages = ["libegl1", "g++"]
    monkeypatch.setattr(start.system_packages, "install_missing_packages", install_missing_packages)
    monkeypatch.setattr(start.system_packages, "_find_missing_packages", lambda _: packages)
    monkeypatch.setattr("os.geteuid", lambda: 0, raising=False)
    machine.programs = {"apt-get"}
    return packages


def test_setup_continues_after_apt_installs_the_packages(machine, missing_packages):
    assert start.main(["setup"]) == 0
    assert machine.commands[2].endswith("install --yes --no-install-recommends libegl1 g++")


@pytest.mark.parametrize(("user_id", "apt_get"), [(0, "apt-get"), (1000, "sudo apt-get")])
def test_setup_stops_with_install_command_if_apt_is_locked_or_sudo_is_missing(
    machine, missing_packages, monkeypatch, user_id, apt_get
):
    monkeypatch.setattr("os.geteuid", lambda: user_id)
    machine.failing_command = "dpkg"
    with pytest.raises(SystemExit) as raised:
        start.main([])
    assert f"  {apt_get} update && {apt_get} install libegl1 g++\n" in raised.value.code
    assert not machine.count_commands("pip")


def test_apple_silicon_selects_metal(machine, monkeypatch):
    monkeypatch.setattr(backends.sys, "platform", "darwin")
    monkeypatch.setattr(backends.platform, "machine", lambda: "arm64")
    start.main(["setup"])
    assert machine.has_llama_build(backends.METAL)


@pytest.mark.parametrize("failing_command", ["-DGGML_CUDA=ON", "llama_supports_gpu_offload"])
def test_failed_gpu_build_falls_back_to_cpu_until_setup_is_rerun(machine, failing_command):
    machine.driver_version, machine.programs, machine.failing_command = (
        580,
        {"nvcc"},
        failing_command,
    )
    assert start.main(["doctor"]) == start.main(["doctor"]) == 0
    assert machine.has_llama_build(backends.CPU)
    assert machine.count_commands(failing_command) == 1

    machine.failing_command = None
    start.main(["setup"])
    assert machine.has_llama_build(backends.select_backends().build)


def test_custom_cmake_args_are_used_without_fallback(machine, monkeypatch):
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_HIP=ON")
    machine.failing_command = "-DGGML_HIP=ON"
    with pytest.raises(subprocess.CalledProcessError):
        start.main(["setup"])
    assert machine.count_commands("--wheel-dir") == 1


def test_models_install_from_a_directory_without_a_download(machine):
    start.main(["models", "install", "--from", "folder"])
    assert not machine.count_commands("models install")


def test_pack_note_is_printed_without_the_progress_lines(machine, capsys):
    machine.output = (
        "Installing the large pack: Qwen (40%)\nNote: It failed,\nso compact is used.\n"
    )
    start.main(["setup"])
    stderr = capsys.readouterr().err
    assert stderr.endswith("Note: It failed,\nso compact is used.\n")
    assert "Qwen" not in stderr


def test_unsupported_platform_is_rejected_before_any_command(machine, monkeypatch):
    monkeypatch.setattr(start.platforms, "require_supported_platform", require_supported_platform)
    monkeypatch.setattr(start.platforms, "MAX_PYTHON_VERSION", (3, 10))
    with pytest.raises(SystemExit, match=r"and this is 3\.1"):
        start.main(["setup"])
    assert not machine.commands


@pytest.mark.parametrize(
    ("arguments", "has_display", "opens_window"),
    [
        ([], True, True),
        (["a.mp4"], True, True),
        ([], False, False),
        (["setup"], True, False),
        (["test"], True, False),
    ],
)
def test_only_the_window_starts_before_llama_is_compiled_and_models_are_installed(
    machine, monkeypatch, arguments, has_display, opens_window
):
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setenv("DISPLAY", ":9")
    if not has_display:
        monkeypatch.delenv("DISPLAY")
    assert start.main(arguments) == 0
    assert machine.count_commands("models install") == (not opens_window)
    assert len(machine.windows) == opens_window
    for window in machine.windows:
        assert "--wheel-dir" in machine.commands[machine.commands.index("window") + 1]
        assert (window.initial_status, window.status_path.exists()) == ("", False)


def test_failed_compilation_is_reported_to_the_open_window(machine, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":9")
    machine.failing_command = "--wheel-dir"
    with pytest.raises(subprocess.CalledProcessError):
        start.main([])
    assert "setup.log" in machine.windows[0].status_path.read_text()


@pytest.fixture
def wheel_index(machine, monkeypatch):
    """Enable the wheel index, and return the list of the requests for a compiler."""
    compiler_requests = []
    monkeypatch.setenv(environment.WHEEL_INDEX_VARIABLE, "file:///wheels/")
    monkeypatch.setattr(
        start.system_packages,
        "install_missing_packages",
        lambda needs_compiler=False: needs_compiler and compiler_requests.append(True),
    )
    return compiler_requests


@pytest.mark.parametrize(
    ("vendor", "driver_version", "programs", "variant"),
    [
        ("0x1234", 0, set(), "cpu"),
        ("0x8086", 0, set(), "cpu"),
        ("0x1002", 0, set(), "vulkan"),
        ("0x10de", 580, set(), "vulkan"),
        ("0x10de", 580, {"nvcc"}, "cu130"),
    ],
)
def test_prebuilt_wheel_is_installed_once_without_a_compiler(
    machine, wheel_index, capsys, vendor, driver_version, programs, variant
):
    machine.add_gpu(vendor)
    machine.driver_version, machine.programs = driver_version, programs
    assert start.main(["setup"]) == start.main(["setup"]) == 0
    assert machine.count_commands("--index-url") == 1
    assert machine.count_commands(f"file:///wheels/{variant} llama-cpp-python==") == 1
    assert not wheel_index
    assert not machine.count_commands("--wheel-dir")
    assert ("Vulkan SDK" in capsys.readouterr().err) == (vendor == "0x8086")


@pytest.mark.parametrize("failing_command", ["--index-url", "llama_backend_init"])
def test_llama_is_compiled_if_the_prebuilt_wheel_is_unreachable_or_does_not_load(
    machine, wheel_index, failing_command
):
    machine.failing_command = failing_command
    assert start.main(["setup"]) == 0
    assert wheel_index == [True]
    assert machine.has_llama_build(backends.CPU)


def test_cpu_wheel_replaces_a_vulkan_wheel_that_detects_no_gpu(machine, wheel_index, capsys):
    machine.add_gpu("0x1002")
    machine.failing_command = "llama_supports_gpu_offload"
    start.main(["setup"])
    assert machine.count_commands("file:///wheels/cpu") == 1
    assert "Vulkan SDK" in capsys.readouterr().err


def test_custom_cmake_args_skip_the_prebuilt_wheel(machine, wheel_index, monkeypatch):
    monkeypatch.setenv("CMAKE_ARGS", "")
    start.main(["setup"])
    assert (machine.count_commands("--index-url"), machine.count_commands("--wheel-dir")) == (0, 1)
