"""Selects the llama.cpp build and the GPU libraries for this machine."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PCI_DEVICES = Path("/sys/bus/pci/devices")
CUDA_BIN_DIRECTORY = "/usr/local/cuda/bin"  # NVIDIA's installer does not add it to PATH.
CPU_VARIANT = "cpu"

_CUDA_VARIANTS = {12: ("cu125",), 13: ("cu130",)}  # By the major version of the toolkit.
_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_DISPLAY_CLASS = "0x03"
_CUDA_13_MIN_DRIVER = 580
_CUDA_13_MIN_COMPUTE_CAPABILITY = 7.5


class LlamaBuild(NamedTuple):
    """A named set of CMake arguments for llama.cpp."""

    name: str
    cmake_args: str
    requires_gpu: bool = False  # If it detects no GPU, the CPU build is installed instead.
    # The variants on llama-cpp-python's wheel index that are tried, in order, before compiling.
    wheel_variants: tuple[str, ...] = ()


CPU = LlamaBuild("the CPU", "-DGGML_METAL=OFF", wheel_variants=(CPU_VARIANT,))
METAL = LlamaBuild("Metal", "-DGGML_METAL=ON", requires_gpu=True, wheel_variants=("metal",))
VULKAN = LlamaBuild("Vulkan", "-DGGML_VULKAN=ON", requires_gpu=True, wheel_variants=("vulkan",))


class BackendSelection(NamedTuple):
    """The llama.cpp build and the ONNX Runtime provider to install."""

    build: LlamaBuild
    onnx_on_cuda: bool = False
    warnings: tuple[str, ...] = ()  # Why a GPU is not fully used, and how to fix that.
    vulkan_warning: str = ""  # Applies only if no prebuilt wheel for the GPU is installed.


def select_backends() -> BackendSelection:
    """Detect the GPU drivers and compilers, and return the backends to install."""
    version = get_nvidia_driver_version()
    predates_cuda_13 = 0 < get_compute_capability() < _CUDA_13_MIN_COMPUTE_CAPABILITY
    onnx_on_cuda = version >= _CUDA_13_MIN_DRIVER and not predates_cuda_13
    vendors = _detect_gpu_vendors() | ({"NVIDIA"} if version else set())
    warnings, vulkan_warning = [], ""
    if "NVIDIA" in vendors and not onnx_on_cuda and not predates_cuda_13:
        status = f"is version {version}" if version else "does not answer nvidia-smi"
        warnings.append(
            f"NVIDIA's driver {status}. For CUDA 13, install {_CUDA_13_MIN_DRIVER} or newer."
        )

    if "CMAKE_ARGS" in os.environ:
        build = LlamaBuild("your CMAKE_ARGS", os.environ["CMAKE_ARGS"])
    elif sys.platform == "darwin" and platform.machine() == "arm64":
        build = METAL
    elif (
        version
        and (options := get_cuda_cmake_args())
        and not (predates_cuda_13 and get_nvcc_version() >= 13)
    ):
        variants = _CUDA_VARIANTS.get(get_nvcc_version(), ())
        build = LlamaBuild("CUDA", options, requires_gpu=True, wheel_variants=variants)
    else:
        can_have_gpu = bool(vendors) or sys.platform == "win32"
        build = VULKAN if can_have_gpu and shutil.which("glslc") else CPU
        if predates_cuda_13:
            warnings.append(
                f"CUDA 13 needs compute capability {_CUDA_13_MIN_COMPUTE_CAPABILITY}, which this "
                "GPU lacks. For llama.cpp to use CUDA, install version 12 of NVIDIA's CUDA toolkit."
            )
        elif version:
            warnings.append("llama.cpp needs nvcc to use CUDA. Install NVIDIA's CUDA toolkit.")
        elif build == CPU and (other_vendors := sorted(vendors - {"NVIDIA"})):
            vulkan_warning = (
                f"llama.cpp needs the Vulkan SDK to use the {other_vendors[0]} GPU. "
                "On Debian, install glslc, libvulkan-dev and spirv-headers."
            )
        # A prebuilt wheel needs no SDK. Intel's GPUs are mostly integrated, so they must opt in.
        if build == CPU and vendors & {"NVIDIA", "AMD"}:
            build = CPU._replace(wheel_variants=VULKAN.wheel_variants + CPU.wheel_variants)
    return BackendSelection(build, onnx_on_cuda, tuple(warnings), vulkan_warning)


def get_cuda_cmake_args() -> str:
    """Return the CMake arguments for a CUDA build, or "" if `nvcc` is not installed."""
    nvcc = _find_nvcc()
    return shlex.join(["-DGGML_CUDA=ON", f"-DCMAKE_CUDA_COMPILER={nvcc}"]) if nvcc else ""


def get_nvidia_driver_version() -> int:
    """Return the NVIDIA driver's major version, or 0 if `nvidia-smi` reports no GPU."""
    return int(_query_nvidia_smi("driver_version"))


def get_compute_capability() -> float:
    """Return the highest compute capability of the NVIDIA GPUs, or 0 if none is reported."""
    return _query_nvidia_smi("compute_cap")


def get_nvcc_version() -> int:
    """Return the major version of `nvcc`, or 0 if it is not installed."""
    match = re.search(r"release (\d+)", _read_output(_find_nvcc() or "nvcc", "--version"))
    return int(match[1]) if match else 0


def _find_nvcc() -> str | None:
    return shutil.which("nvcc") or shutil.which("nvcc", path=CUDA_BIN_DIRECTORY)


def _query_nvidia_smi(field: str) -> float:
    """Return the highest value of the version `field` as MAJOR.MINOR, or 0 if there is none."""
    output = _read_output("nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader")
    return max(map(float, re.findall(r"^\d+\.\d+", output, re.MULTILINE)), default=0)


def _read_output(*command: str) -> str:
    try:
        return subprocess.run(
            command, capture_output=True, errors="replace", timeout=30, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def _detect_gpu_vendors() -> set[str]:
    vendor_ids = {
        (device / "vendor").read_text().strip()
        for device in PCI_DEVICES.glob("*")
        if (device / "class").read_text().startswith(_DISPLAY_CLASS)
    }
    return {name for vendor_id, name in _VENDORS.items() if vendor_id in vendor_ids}
