"""Builds the standalone app: a directory that runs without a Python installation.

It uses a separate virtual environment in build/, because setup compiles for the local CPU only.
"""

import argparse
import platform
import sys

import backends
import commands
import platforms
import system_packages
from backends import LlamaBuild
from environment import ROOT, VirtualEnvironment

# Without GGML_NATIVE, llama.cpp is built for any x86-64 processor with AVX2.
PORTABLE_CMAKE_ARGS = "-DGGML_NATIVE=OFF"
AVX2_CMAKE_ARGS = "-DGGML_AVX2=ON -DGGML_FMA=ON -DGGML_F16C=ON"
# With these, it links neither to the driver nor to NCCL, and so also starts without a GPU.
OPTIONAL_GPU_CMAKE_ARGS = "-DGGML_CUDA_NO_VMM=ON -DGGML_CUDA_NCCL=OFF"


def select_portable_build(*, cuda: bool) -> LlamaBuild:
    """Return a llama.cpp build for any supported CPU, with CUDA support if `cuda` is set."""
    options = (
        f"{PORTABLE_CMAKE_ARGS} {AVX2_CMAKE_ARGS}"
        if platform.machine() in ("x86_64", "AMD64")
        else PORTABLE_CMAKE_ARGS
    )
    if not cuda:
        return LlamaBuild("any CPU", options)
    if not (cuda_options := backends.get_cuda_cmake_args()):
        sys.exit("The CUDA variant needs nvcc. Install version 13 of NVIDIA's CUDA toolkit.")
    return LlamaBuild("any CPU and CUDA", f"{options} {cuda_options} {OPTIONAL_GPU_CMAKE_ARGS}")


def main(arguments: list[str]) -> int:
    """Build the standalone app from the command-line `arguments` and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", action="store_true", help="also run on NVIDIA's GPUs")
    cuda = parser.parse_args(arguments).cuda
    variant = "cuda" if cuda else "cpu"
    work_directory, dist_directory = ROOT / "build" / "bundle" / variant, ROOT / "dist" / variant

    platforms.require_supported_platform()
    system_packages.install_missing_packages(needs_compiler=True)
    build = select_portable_build(cuda=cuda)
    environment = VirtualEnvironment(work_directory / "environment")
    environment.ensure_packages(["bundle", "cuda"] if cuda else ["bundle"])
    if not environment.has_llama(build):
        environment.install_llama(build, before_compile=lambda: None)
    with commands.SetupStep("Building the app directory") as step:
        step.run_command(
            *(
                environment.scripts_directory / "pyinstaller",
                ROOT / "packaging" / "sceneproof.spec",
            ),
            *("--noconfirm", "--clean", "--workpath", work_directory, "--distpath", dist_directory),
        )
    directory = dist_directory / "sceneproof"
    size_bytes = sum(path.lstat().st_size for path in directory.rglob("*"))
    commands.print_status(f"{directory} is ready, and takes {size_bytes / 1e6:.0f} MB.")
    return 0


if __name__ == "__main__":
    commands.run_main(main)
