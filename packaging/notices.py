"""Collects the licence texts of all components of the standalone app."""

import shutil
import subprocess
import sys
from collections.abc import Collection
from importlib.metadata import distribution, distributions
from pathlib import Path

import onnxruntime
from piplicenses_lib import FromArg, get_package_info, select_license_by_source


def write_licences(
    directory: Path, modules: Collection[str], system_libraries: Collection[str]
) -> None:
    """Write the licences of `modules` and `system_libraries` to the new `directory`.

    `modules` are top-level import names, and `system_libraries` are file names.
    """
    shutil.copytree(Path(__file__).with_name("licences"), directory)
    packages = {
        package.name
        for package in distributions()
        if any(Path(file.parts[0]).stem in modules for file in package.files or ())
    }
    names = sorted((packages | {"pyinstaller"}) - {"sceneproof"}, key=str.lower)
    (directory / "python-packages.txt").write_text(
        "".join(map(_format_notice, names)), encoding="utf-8"
    )
    onnxruntime_notices = Path(onnxruntime.__file__).with_name("ThirdPartyNotices.txt")
    shutil.copy(onnxruntime_notices, directory / "onnxruntime.txt")
    python_directory = (
        Path(sys.base_prefix) if sys.platform == "win32" else Path(shutil.__file__).parent
    )
    shutil.copy(python_directory / "LICENSE.txt", directory / "python.txt")

    (directory / "system").mkdir()
    (directory / "system" / "libraries.txt").write_text("\n".join(sorted(system_libraries)))
    for package in _find_debian_packages(system_libraries):
        shutil.copy(f"/usr/share/doc/{package}/copyright", directory / "system" / f"{package}.txt")


def _format_notice(name: str) -> str:
    package = get_package_info(distribution(name))
    licences = select_license_by_source(FromArg.MIXED, package.license_classifiers, package.license)
    heading = f"{package.name} {package.version}: {', '.join(sorted(licences))}"
    texts = dict.fromkeys(text for _, text in package.licenses + package.notices + package.others)
    return "\n\n".join(["=" * 100, heading, package.homepage, *texts, ""])


def _find_debian_packages(libraries: Collection[str]) -> set[str]:
    if not shutil.which("dpkg-query"):
        return set()
    command = ["dpkg-query", "--search", *(f"*/{name}" for name in libraries)]
    output_lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return {line.split(":")[0] for line in output_lines if not line.startswith("diversion ")}
