"""Installs the Linux system packages that setup and Qt require."""

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys

import commands

# Maps each shared library that Qt loads to its Debian or Ubuntu package.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libXrandr.so.2": "libxrandr2",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libpulse.so.0": "libpulse0",
    "libva-drm.so.2": "libva-drm2",
    "libva.so.2": "libva2",
    "libwayland-cursor.so.0": "libwayland-cursor0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def install_missing_packages(needs_compiler: bool = False) -> None:
    """Install the missing system packages with apt, or exit with the command that installs them.

    A C++ compiler is among them only if `needs_compiler` is true.
    """
    if sys.platform != "linux" or not (missing_packages := _find_missing_packages(needs_compiler)):
        return
    sudo = ["sudo"] if os.geteuid() else []
    if all(map(shutil.which, [*sudo, "apt-get"])):
        try:
            _install_with_apt(sudo, missing_packages)
        except subprocess.CalledProcessError:
            missing_packages = _find_missing_packages(needs_compiler)
        else:
            return
    if missing_packages:
        apt_get = " ".join([*sudo, "apt-get"])
        sys.exit(
            "Setup stopped, because system packages are missing. On Debian or Ubuntu, run:\n"
            f"  {apt_get} update && {apt_get} install {' '.join(missing_packages)}\n"
            "On another distribution, install their equivalents. Then run the same command again."
        )


def _install_with_apt(sudo: list[str], packages: list[str]) -> None:
    if sudo:  # Run outside a step, whose progress line would overwrite the password prompt.
        commands.print_status(
            f"These system packages are missing, and need sudo: {' '.join(packages)}"
        )
        subprocess.run([*sudo, "true"], check=True)
    root_prefix = (*sudo, "env", "DEBIAN_FRONTEND=noninteractive")
    with commands.SetupStep("Installing the system packages") as step:
        step.run_command(*root_prefix, "dpkg", "--configure", "-a")  # Finishes an interrupted run.
        step.run_command(*root_prefix, "apt-get", "update")
        step.run_command(
            *root_prefix, "apt-get", "install", "--yes", "--no-install-recommends", *packages
        )


def _find_missing_packages(needs_compiler: bool) -> list[str]:
    missing_packages = [package for library, package in LIBRARIES.items() if not _can_load(library)]
    if not importlib.util.find_spec("ensurepip"):
        missing_packages.append(f"python3.{sys.version_info.minor}-venv")
    compilers = ("c++", "clang++", os.environ.get("CXX", "g++"))
    if needs_compiler and not any(map(shutil.which, compilers)):
        missing_packages.append("g++")
    return missing_packages


def _can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
