"""The platforms for which every package in versions.txt has a wheel."""

import platform
import sys
import sysconfig

MAX_PYTHON_VERSION = (3, 14)
MIN_GLIBC_VERSIONS = {"x86_64": (2, 34), "aarch64": (2, 39)}
MIN_MACOS_VERSION = (15,)


def require_supported_platform() -> None:
    """Exit with the unmet requirement if this Python or operating system is unsupported."""
    if unmet_requirement := _check_python() or _check_operating_system():
        sys.exit(f"Sceneproof needs {unmet_requirement}. docs/install.md lists the platforms.")


def _check_python() -> str | None:
    if sys.version_info[:2] > MAX_PYTHON_VERSION:
        actual_version = _format_version(sys.version_info[:2])
        return f"Python 3.11 to {_format_version(MAX_PYTHON_VERSION)}, and this is {actual_version}"
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "the usual build of CPython, not a free-threaded one or another Python"
    return None if sys.maxsize > 2**32 else "a 64-bit Python"


def _check_operating_system() -> str | None:
    system, machine = platform.system(), platform.machine()
    if system == "Windows":
        return None if sysconfig.get_platform() == "win-amd64" else "Python's x64 build on Windows"
    if system == "Darwin":
        if machine != "arm64":
            return "a Mac with Apple silicon and a Python built for it, and this one is for Intel"
        return _check_min_version("macOS", MIN_MACOS_VERSION, platform.mac_ver()[0])
    if system == "Linux" and machine in MIN_GLIBC_VERSIONS:
        library, version = platform.libc_ver()
        return _check_min_version(
            "glibc", MIN_GLIBC_VERSIONS[machine], version if library == "glibc" else ""
        )
    return f"Linux on x86-64 or Arm64, macOS or Windows, and this is {system} on {machine}"


def _check_min_version(name: str, min_version: tuple[int, ...], actual_version: str) -> str | None:
    if actual_version and tuple(map(int, actual_version.split(".")[:2])) >= min_version:
        return None
    requirement = f"{name} {_format_version(min_version)} or newer"
    return f"{requirement}, and this machine has {actual_version or 'none'}"


def _format_version(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
