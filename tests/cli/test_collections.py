import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.sample_collection import write_talks


@pytest.fixture(autouse=True)
def transcript_directory(tmp_path):
    return write_talks(tmp_path / "talks")


def test_collection_is_created_listed_searched_and_removed(run_cli):
    assert (
        run_cli("collection", "add", "Study", "talks", "ferry.srt").stdout
        == "@Study has 4 clips.\n"
    )
    assert json.loads(run_cli("collection", "list", "--json").stdout) == {
        "collections": [{"name": "Study", "clips": 4}]
    }
    run_cli("collection", "remove", "Study", "ferry.srt")
    clips = json.loads(run_cli("collection", "list", "@study", "--json").stdout)["clips"]
    moments = json.loads(run_cli("find", "@Study", "ferry", "--json").stdout)["moments"]
    assert [(entry["clip"], entry["start"], entry["kind"]) for entry in moments] == [
        (clips[0]["id"], 0.6, "line"),
        (clips[1]["id"], 1.2, "line"),
    ]
    assert "talk 2\n" in run_cli("find", "@Study", "ferry").stdout
    run_cli("collection", "remove", "Study")
    assert "no collection named" in run_cli("ask", "@Study", "Who left?", status=2).stderr


def test_directory_proof_reports_source_clip_of_each_line(run_cli, transcript_directory):
    (transcript_directory / "broken.mp4").write_bytes(b"not a video")
    process_result = run_cli(
        "check", "talks", "Anna sold the boat and Anna moved to Oslo", "--json"
    )
    result = json.loads(process_result.stdout)
    cited_evidence = [
        evidence for child in result["proof"]["children"] for evidence in child["evidence"]
    ]
    titles = {
        entry["id"]: entry["title"]
        for entry in json.loads(run_cli("history", "--json").stdout)["clips"]
    }
    assert [titles[evidence["clip"]] for evidence in cited_evidence] == ["talk 2", "talk 10"]
    assert [entry["title"] for entry in result["failed"]] == ["broken.mp4"]
    assert "Left out broken.mp4" in process_result.stderr
    assert "talk 10, according to Eve at 0:01" in run_cli("history", result["id"]).stdout


def test_each_option_prints_row_per_clip_and_exits_1_on_failure(run_cli, transcript_directory):
    (transcript_directory / "broken.mp4").write_bytes(b"not a video")
    arguments = "check", "talks", "Anna sold the boat", "--each", "--json", "--output", "table.csv"
    rows = list(map(json.loads, run_cli(*arguments, status=1).stdout.splitlines()))
    verdicts = [None, "unproven", "supported", "unproven"]
    assert [row.get("verdict") for row in rows] == verdicts
    with Path("table.csv").open(encoding="utf-8-sig") as file:
        assert [row["verdict"] or None for row in csv.DictReader(file)] == verdicts


@pytest.mark.parametrize(
    "arguments",
    [
        ("ferry.srt", "--each"),
        ("talks", "-s", "ferry.srt"),
        ("talks", "--output", "table.csv"),
        ("talks", "--each", "--output", "table.xlsx"),
        ("talks", "--after", "nothing"),
    ],
)
def test_inapplicable_options_are_rejected_before_any_output(run_cli, arguments):
    result = run_cli("check", arguments[0], "Anna left", *arguments[1:], status=2)
    assert (result.stdout, result.stderr.count("Error: ")) == ("", 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Needs a device that is always full")
def test_full_disk_prints_single_error_message():
    with Path("/dev/full").open("w") as full_device:
        command = [sys.executable, "-m", "sceneproof", "history", "--json"]
        process_result = subprocess.run(
            command, stdout=full_device, stderr=subprocess.PIPE, text=True
        )
    assert process_result.returncode == 1
    assert (
        process_result.stderr == "Error: The output cannot be written (No space left on device).\n"
    )


def test_skipped_directory_files_are_listed(run_cli, transcript_directory):
    (transcript_directory / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    add_result = run_cli("collection", "add", "Study", "talks", "--json")
    assert [entry["title"] for entry in json.loads(add_result.stdout)["skipped"]] == ["photo.jpg"]
    assert "Skipped photo.jpg: its file type is not supported." in add_result.stderr
    assert "Skipped photo.jpg" in run_cli("find", "talks", "ferry").stderr
