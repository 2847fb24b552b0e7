import json
import re

from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import LINES, write_subtitles


def test_suggested_carry_over_command_copies_corrections(run_cli, tmp_path):
    with Workspace() as workspace:
        session = workspace.open(tmp_path / "ferry.srt")
        session.edit.rename_person("Ada", "P01")
        session.edit.name_speaker([3], "Cleo")
    write_subtitles(tmp_path / "short.srt", LINES[:3])
    command = re.search("sceneproof (carry-over .*)", run_cli("transcript", "short.srt").stderr)[1]
    (message,) = json.loads(run_cli(*command.split(), "--json").stdout)["unmatched"]
    assert "I lit a fire" in message
    assert "P01: The storm" in run_cli("transcript", "short.srt").stdout


def test_unmatched_corrections_are_listed_after_file_edit(run_cli, tmp_path):
    with Workspace() as workspace:
        session = workspace.open(tmp_path / "ferry.srt")
        session.edit.name_speaker([3], "Cleo")
    write_subtitles(tmp_path / "ferry.srt", LINES[:3])
    assert "I lit a fire" in run_cli("transcript", "ferry.srt").stderr
    assert "I lit a fire" in run_cli("history", session.id).stderr
    assert len(json.loads(run_cli("history", session.id, "--json").stdout)["unmatched"]) == 1
