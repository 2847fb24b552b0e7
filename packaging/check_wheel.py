"""Builds the wheel, installs it outside the checkout, and verifies its contents and entry point.

Run it with the project's virtual environment, whose dependencies the check reuses.
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[1]


def run_command(*command: object, directory: Path) -> str:
    """Run `command` in `directory` with no library and no models, and return its stdout."""
    arguments = [str(part) for part in command]
    environment_variables = {
        **os.environ,
        "SCENEPROOF_HOME": str(directory / "home"),
        "SCENEPROOF_MODELS": str(directory / "models"),
        "PYTHONPATH": "",
    }
    return subprocess.check_output(
        arguments, cwd=directory, env=environment_variables, text=True
    ).strip()


def check_contents(wheel: Path) -> None:
    """Exit with an error if `wheel` lacks a data file or has an unexpected top-level package."""
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    top_level_names = {name.split("/")[0] for name in names}
    if unexpected_names := {
        name for name in top_level_names - {"sceneproof"} if not name.endswith(".dist-info")
    }:
        sys.exit(f"The wheel installs other top-level names: {sorted(unexpected_names)}")
    expected_files = {
        f"sceneproof/_data/{file.relative_to(ROOT).as_posix()}"
        for directory in ("resources", "docs", "models/shipped")
        for file in (ROOT / directory).rglob("*")
        if file.is_file()
    }
    if missing_files := expected_files - names:
        sys.exit(f"The wheel lacks: {sorted(missing_files)}")


def check_installation(wheel: Path, directory: Path) -> None:
    """Install `wheel` in a new environment under `directory` and run a command from it."""
    environment = directory / "environment"
    venv.create(environment)
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    scripts_directory, site_packages = Path(paths["scripts"]), Path(paths["purelib"])
    pip = (sys.executable, "-m", "pip", "--python", environment)
    run_command(*pip, "install", "--no-deps", wheel, directory=directory)
    # A directory added through a .pth file has its own .pth files ignored, so the checkout is not
    # importable.
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    locate_script = "from sceneproof.assets import RESOURCES; print(RESOURCES)"
    resources = Path(
        run_command(scripts_directory / "python", "-c", locate_script, directory=directory)
    )
    if not resources.is_relative_to(site_packages):
        sys.exit(f"The installed package reads its resources from {resources}")
    sample = resources / "sample" / "sample.mp4"
    transcript = run_command(
        scripts_directory / "sceneproof", "transcript", sample, "--json", directory=directory
    )
    if not json.loads(transcript)["lines"]:
        sys.exit("The installed command found no dialogue in the sample.")


def main() -> None:
    """Build the wheel in a temporary directory and run both checks."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory).resolve()
        run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, directory=directory)
        (wheel,) = directory.glob("*.whl")
        check_contents(wheel)
        check_installation(wheel, directory)
        print(f"{wheel.name} ({wheel.stat().st_size / 1e6:.1f} MB) installs and runs.")


if __name__ == "__main__":
    main()
