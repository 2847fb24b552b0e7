import json
from pathlib import Path

from sceneproof.service.workspace import Workspace


def open_clip(home):
    with Workspace(home) as workspace:
        workspace.codes.add("Sea", memo="Original memo")
        return workspace.open("ferry.srt").id


def test_export_overwrites_existing_file_only_with_force(run_cli, home):
    clip_id, path = open_clip(home), Path("notes.txt")
    path.write_text("My notes")
    assert "--force" in run_cli("export", clip_id, "-o", "notes.txt", status=2).stderr
    assert path.read_text() == "My notes"
    run_cli("export", clip_id, "-o", "notes.txt", "--force")
    assert "The ferry hit the rocks." in path.read_text()


def test_answer_table_overwrites_existing_file_only_with_force(run_cli):
    Path("out").mkdir()
    (path := Path("out/table.csv")).write_text("My notes")
    arguments = "check", ".", "The ferry hit the rocks.", "--each", "--output", str(path)
    assert "--force" in run_cli(*arguments, status=2).stderr
    run_cli(*arguments, "--force")
    assert "supported" in path.read_text("utf-8")


def test_json_export_prints_archive_notice_unless_history_is_excluded(run_cli, home):
    clip_id = open_clip(home)
    assert "full archive" in run_cli("export", clip_id, "-o", "a.json").stderr
    assert "full archive" not in run_cli("export", clip_id, "-o", "a.json", "--no-history").stderr
    assert json.loads(Path("a.json").read_bytes())["dossier"]["stored"] is None


def test_import_lists_conflicts(run_cli, home):
    run_cli("export", open_clip(home), "-o", "a.json")
    exported = Path("a.json").read_bytes()
    Path("b.json").write_bytes(exported.replace(b"Original memo", b"Second memo"))
    Path("c.json").write_bytes(exported.replace(b"Original memo", b"Third memo"))
    (conflict,) = json.loads(run_cli("import", "b.json", "--json").stdout)["conflicts"]
    assert (conflict["local"], conflict["imported"]) == ("Original memo", "Second memo")
    assert "“Third memo” in the file" in run_cli("import", "c.json").stdout
