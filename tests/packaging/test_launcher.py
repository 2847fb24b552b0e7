"""The menu entry of the standalone app."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LAUNCHER = Path(__file__).parents[2] / "packaging" / "launcher"


@pytest.mark.skipif(sys.platform != "linux", reason="Desktop entries are for Linux.")
@pytest.mark.parametrize("name", ["My Apps", 'a $b `c` "d" 100% \\e'])
def test_desktop_entry_starts_the_program_from_any_directory(tmp_path, name):
    directory = shutil.copytree(LAUNCHER, tmp_path / name)
    (directory / "sceneproof.svg").touch()
    (directory / "sceneproof").write_text('#!/bin/sh\nprintf %s "$1"')
    (directory / "sceneproof").chmod(0o755)
    environment_variables = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    subprocess.run([directory / "add-to-menu"], env=environment_variables, check=True)

    entry = (tmp_path / ".local/share/applications/sceneproof.desktop").read_text()
    (exec_value,) = re.findall("^Exec=(.*)", entry, re.MULTILINE)
    command = exec_value.replace("\\\\", "\\").replace("%f", "film.mp4").replace("%%", "%")
    assert subprocess.check_output(["sh", "-c", command]) == b"film.mp4"
