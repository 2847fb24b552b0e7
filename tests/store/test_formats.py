"""A library or an export of each released format opens without loss.

`formats/` has, for each migration, the dump of a library about the sample clip and that clip's
export, both as the release wrote them.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database

from sceneproof.domain.proof import Verdict
from sceneproof.service.workspace import Workspace
from sceneproof.store.migrations import migrations

FORMATS = Path(__file__).with_name("formats")
with Database(memory=True) as empty_db:
    FORMAT_FIXTURES = [FORMATS / migration.name for migration in migrations.pending(empty_db)]


def restore_library(fixture_path, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "library.sqlite")) as db:
        db.executescript(fixture_path.with_suffix(".sql").read_text(encoding="utf-8"))


def contains_all(actual, expected):
    """Return whether `actual` contains every value of `expected`, ignoring additional fields."""
    if isinstance(expected, dict):
        return all(key in actual and contains_all(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(contains_all, actual, expected))
    return actual == expected


def list_lost_fields(workspace, session, fixture_path):
    export_path = workspace.export(session.id, workspace.home / "again.json").result()
    exported_bundle, fixture_bundle = (
        json.loads(path.read_bytes())["dossier"]
        for path in (export_path, fixture_path.with_suffix(".json"))
    )
    for records in exported_bundle["stored"], fixture_bundle["stored"]:
        for edit in records["edits"]:
            del edit["id"]  # Edit ids are assigned per library.
    return [
        field
        for field in fixture_bundle
        if not contains_all(exported_bundle[field], fixture_bundle[field])
    ]


@pytest.mark.parametrize("fixture_path", FORMAT_FIXTURES, ids=lambda path: path.name)
def test_released_library_migration_preserves_results_and_corrections(fixture_path, home):
    restore_library(fixture_path, home)
    with Workspace(home) as workspace:
        workspace.check_library()
        session = workspace.reopen(workspace.clips()[0].id)
        assert list_lost_fields(workspace, session, fixture_path) == []
        assert workspace.settings.frame_budget == 12
        assert workspace.search("café")
        assert workspace.search("randmothe")
        assert len([*home.glob("backup-*")]) == (fixture_path != FORMAT_FIXTURES[-1])
        session.edit.redo()
        assert session.explanations()[0].outcome.proof.verdict is Verdict.CONTRADICTED


@pytest.mark.parametrize("fixture_path", FORMAT_FIXTURES, ids=lambda path: path.name)
def test_released_export_imports_without_loss(fixture_path, workspace):
    session = workspace.import_file(fixture_path.with_suffix(".json"))
    assert list_lost_fields(workspace, session, fixture_path) == []
    assert session.clip.lines[0].speaker == "Cleo"


def test_released_library_migration_preserves_suggestions_collections_and_code_undo(home):
    restore_library(FORMATS / "add_codes_and_collections", home)
    with Workspace(home) as workspace:
        assert workspace.collections.sizes() == {"Study": 1}
        assert len(workspace.codes.suggestions()) == 1
        workspace.codes.redo()
        assert [coding.first_line for coding in workspace.codes.codings("Unused")] == [3]
