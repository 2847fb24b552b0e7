import json

import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.errors import InputError
from sceneproof.domain.export_bundle import EXPORT_FORMATS
from sceneproof.service.workspace import Workspace
from tests.export import readers
from tests.service.sample_collection import write_talks
from tests.service.test_multi_clip_queries import TWO_CLIP_CLAIM


@pytest.fixture
def talks_directory(tmp_path):
    return write_talks(tmp_path / "talks")


@pytest.fixture
def export_project(workspace, tmp_path):
    def export_project(identifier, **options):
        path = workspace.export(identifier, tmp_path / "study.qdpx", **options).result()
        return readers.QdpxProject(path)

    return export_project


def get_source_names(project):
    return [source.get("name") for source in project.root.find("Sources")]


def test_collection_exports_as_single_project_with_full_codebook(
    workspace, session, talks_directory, export_project
):
    workspace.collections.add("Study", talks_directory, session.id).result()
    workspace.codes.add("Unused")
    workspace.codes.apply("Sea > Wreck", session, Span(0.5, 1.25), memo="At night.")
    workspace.codes.apply("Sea", workspace.open(talks_directory / "talk 2.srt"), range(2, 3))
    exported = export_project("@study")
    assert exported.root.get("name") == "Study"
    assert get_source_names(exported) == ["ferry.mp4", "talk 1", "talk 2", "talk 10"]
    assert [code.get("name") for code in exported.find_all("Code")] == [
        readers.EVIDENCE_CODE_NAME,
        "Sea",
        "Wreck",
        "Unused",
    ]
    assert exported.list_references("CodeRef") == [
        ("Wreck", (500, 1250), "At night."),
        ("Sea", "[00:00:01] Dev: The ferry was late.", None),
    ]
    assert len(exported.find_all("Note")) == 1


def test_explanation_project_includes_cited_clips_and_no_other_proof(
    workspace, talks_directory, export_project
):
    workspace.open(talks_directory / "talk 10.srt").check("The bakery opened.").result()
    exported = export_project(
        workspace.collection(talks_directory).check(TWO_CLIP_CLAIM).result().explanation.id
    )
    assert get_source_names(exported) == ["talk 2", "talk 10"]
    assert [text[11:] for _, text, _ in exported.list_references("NoteRef")] == [
        "Cleo: Anna sold the boat.",
        "Eve: Anna moved to Oslo.",
    ]
    (note,) = exported.find_all("Note")
    assert "“Anna moved to Oslo.”, talk 10, according to Eve" in exported.read_source_text(note)


@pytest.mark.parametrize("suffix", [".json", ".md", ".csv", ".qdpx"])
def test_exports_omit_the_directory_path(workspace, talks_directory, tmp_path, suffix):
    explanation = workspace.collection(talks_directory).check(TWO_CLIP_CLAIM).result().explanation
    path = workspace.export(explanation.id, tmp_path / f"out{suffix}").result()
    exported = path.read_text("utf-8") if suffix == ".json" else readers.read_text(path)
    assert "talks" in exported or suffix == ".csv"
    assert tmp_path.name not in exported


def test_omitted_clips_are_reported_without_aborting_export(
    workspace, session, video, talks_directory, export_project
):
    (talks_directory / "broken.mp4").write_text("Not a video.")
    video.unlink()
    notices = []
    exported = export_project(talks_directory, tell=notices.append)
    assert get_source_names(exported) == ["talk 1", "talk 2", "talk 10"]
    assert get_source_names(export_project(session.id, tell=notices.append)) == ["ferry"]
    assert [notice.partition(" is left out")[0] for notice in notices] == [
        "broken.mp4",
        "ferry.mp4",
    ]
    assert exported.root.findtext("Description") == notices[0]


def test_collections_and_linked_media_require_qdpx(workspace, session, talks_directory, tmp_path):
    with pytest.raises(InputError, match="holds several clips"):
        workspace.export(talks_directory, tmp_path / "out.pdf")
    with pytest.raises(InputError, match="can link"):
        workspace.export(session.id, tmp_path / "out.pdf", link_media=True)
    for identifier, expected_error in (
        ("@nobody", "no collection"),
        ("", "no clip"),
        ("~?", "no clip"),
    ):
        with pytest.raises(InputError, match=expected_error):
            workspace.export(identifier, tmp_path / "out.qdpx")


def test_code_import_is_idempotent_and_explanation_export_omits_codes(workspace, session, tmp_path):
    workspace.codes.add("Sea", "#123456", "All of it.")
    workspace.codes.apply("Sea > Wreck", session, Span(0.5, 1.25), range(2, 4), memo="At night.")
    path = workspace.export(session.id, tmp_path / "clip.json").result()
    with Workspace(tmp_path / "other") as other_workspace:
        other_workspace.import_file(path)
        other_workspace.import_file(path)
        assert list(other_workspace.codes.book()) == list(workspace.codes.book())
        assert other_workspace.codes.codings() == workspace.codes.codings()
    assert "At night." not in workspace.export("proof", tmp_path / "one.json").result().read_text()

    corrupt_export = json.loads(path.read_bytes())
    corrupt_export["dossier"]["stored"]["codes"] = []
    path.write_text(json.dumps(corrupt_export))
    with Workspace(tmp_path / "third") as other_workspace:
        with pytest.raises(InputError, match="damaged"):
            other_workspace.import_file(path)
        assert other_workspace.clips() == ()


@pytest.mark.parametrize("suffix", EXPORT_FORMATS)
def test_overwrite_without_force_requires_unmodified_export(workspace, session, tmp_path, suffix):
    path = tmp_path / f"mine{suffix}"
    path.write_text("The user's notes")
    with pytest.raises(InputError, match=r"is not an export.*--force"):
        workspace.export(session.id, path)
    assert path.read_text() == "The user's notes"
    workspace.export(session.id, path, force=True).result()
    workspace.export("proof", path).result()

    path.write_bytes(modified_bytes := path.read_bytes() + b"An added remark")
    with pytest.raises(InputError, match="has changed since its export"):
        workspace.export(session.id, path)
    assert path.read_bytes() == modified_bytes


def test_answer_table_overwrites_unrelated_file_only_with_force(
    workspace, talks_directory, tmp_path
):
    collection, path = workspace.collection(talks_directory), tmp_path / "grades.csv"
    path.write_text("name,grade")
    with pytest.raises(InputError, match="is not an export"):
        collection.export_table([], path)
    collection.export_table([], path, force=True)
    assert "verdict" in collection.export_table([], path).read_text("utf-8")


@pytest.mark.parametrize("suffix", [".csv", ".eaf", ".qdpx", ".json"])
def test_single_explanation_export_omits_codes_and_memos(workspace, session, tmp_path, suffix):
    workspace.codes.add("Grief", memo="Code memo")
    workspace.codes.add("Unused")
    workspace.codes.apply("Grief", session, range(1), memo="Coding memo")
    text = readers.read_raw_text(workspace.export("proof", tmp_path / f"out{suffix}").result())
    assert "ferryhittherocks" in text
    assert [word for word in ("Grief", "Unused", "Codememo", "Codingmemo") if word in text] == []
