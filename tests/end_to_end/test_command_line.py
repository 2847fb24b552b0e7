"""The installed program, on the sample clip and the real models."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sceneproof.service.sample import load_sample

pytestmark = pytest.mark.models

# Python imports this module at startup in the main and worker processes.
NETWORK_AUDIT_SCRIPT = """
import pathlib, sys

log = pathlib.Path(__file__).with_name("watched")
with log.open("a") as stream:
    print("process", file=stream)

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with log.open("a") as stream:
            print(event, arguments, file=stream)
        raise OSError("This test allows no connection.")

sys.addaudithook(refuse)
"""


@pytest.fixture
def run_cli(tmp_path):
    """Runs a command, and fails the test if any of its processes tried to use the network."""
    (tmp_path / "sitecustomize.py").write_text(NETWORK_AUDIT_SCRIPT)
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    def run_command(*arguments):
        (tmp_path / "watched").write_text("")
        result = subprocess.run(
            [sys.executable, "-m", "sceneproof", *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": search_path},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        assert (tmp_path / "watched").read_text().splitlines() == ["process", "process"]
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run_command


def collect_evidence(step):
    return step["evidence"] + [
        evidence for child in step["children"] for evidence in collect_evidence(child)
    ]


def test_question_is_answered_from_dialogue_and_exported_offline(run_cli, tmp_path):
    options = "-o", "Ben", "-o", "Her grandmother", "-o", "A neighbour"
    result = run_cli("ask", load_sample().video, "Who gave Maya the vase?", *options, "--json")
    assert result["choice"] == 1
    assert any("grandmother" in evidence["text"] for evidence in collect_evidence(result["proof"]))
    run_cli("export", result["id"], "--output", tmp_path / "proof.html")
    assert "gift from my grandmother" in (tmp_path / "proof.html").read_text(encoding="utf-8")


def test_claim_without_dialogue_or_visual_evidence_is_not_supported(run_cli, tmp_path):
    (tmp_path / "quick.toml").write_text("frame_budget = 2")
    claim = "An elephant stands in the room."
    result = run_cli(
        "check", load_sample().video, claim, "--settings", tmp_path / "quick.toml", "--json"
    )
    assert result["verdict"] in ("unproven", "contradicted")


def test_video_without_subtitles_gets_machine_transcript(run_cli, tmp_path):
    video = shutil.copy(load_sample().video, tmp_path / "no subtitles.mp4")
    lines = run_cli("transcript", video, "--json")["lines"]
    assert all(line["machine"] for line in lines)
    assert any("grandmother" in line["text"] and 18 < line["end"] < 28 for line in lines)


def test_doctor_lists_every_installed_model(run_cli):
    models = {model["role"]: model for model in run_cli("doctor", "--json")["models"]}
    assert {"language", "vision", "vision_projector", "entailment", "ranker"} <= models.keys()
    assert all(Path(model["path"]).is_file() and model["device"] for model in models.values())
