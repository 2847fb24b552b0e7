import csv
import os

import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.explanation import Query
from sceneproof.domain.proof import Listing
from sceneproof.service.task import Cancelled
from tests.media.videos import write_video
from tests.service.sample_clip import write_subtitles
from tests.service.sample_collection import TALKS, write_talks


@pytest.fixture
def directory(tmp_path):
    return write_talks(tmp_path / "talks")


def list_titles(collection):
    return [entry.title for entry in collection.clips()]


def test_directory_pairs_video_with_subtitles_and_skips_other_files(workspace, directory):
    write_video(directory / "talk 1.mp4")
    write_subtitles(directory / "talk 1.de.srt", ("Die Fähre.",))
    write_subtitles(directory / ".hidden.srt", ("Hidden.",))
    (directory / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    write_talks(directory / "older", {"inner": ("Inner.",)})
    collection = workspace.collection(directory)
    workspace.export(collection.clips()[0].id, directory / "own export.json").result()

    assert list_titles(collection) == ["talk 1", "talk 2", "talk 10"]
    assert collection.clips()[0].video == directory / "talk 1.mp4"
    assert collection.open().result().failures == ()
    expected = ["older", "photo.jpg", "own export.json"]
    assert [entry.title for entry in collection.open().result().skipped] == expected
    added_members = workspace.collections.add("Talks", directory).result()
    assert [entry.title for entry in added_members.skipped] == expected


def test_directory_rescan_reloads_only_modified_files(workspace, directory):
    collection = workspace.collection(directory)
    original_clips = collection.open().result().clips
    path = write_subtitles(directory / "talk 2.srt", ("Cleo: Anna kept the boat.",))
    os.utime(path, (0, 0))
    (directory / "talk 10.srt").unlink()

    unchanged_clip, modified_clip = collection.open().result().clips
    assert unchanged_clip == original_clips[0]
    assert workspace.session(modified_clip.id).clip.lines[0].text == "Anna kept the boat."


def test_directory_query_uses_sidecar_subtitles(workspace, directory, tmp_path):
    write_video(video := directory / "talk 1.mp4")
    collection = workspace.collection(directory)
    collection.open().result()
    workspace.open(video, write_subtitles(tmp_path / "draft.srt", ("Ada: A whale came.",)))
    assert collection.find("whale").result().explanation.outcome.moments == ()


def test_removing_collection_members_retains_clips_in_library(workspace, directory, tmp_path):
    write_video(video := tmp_path / "film.mp4")
    subtitles = write_subtitles(tmp_path / "film.srt")
    collections = workspace.collections
    collections.add("Été", directory, subtitles, video).result()
    collections.add("@ÉTÉ", directory / "talk 1.srt").result()
    collections.add("Copy", "@été").result()
    assert collections.sizes() == {"Copy": 4, "Été": 4}

    video_entry = workspace.collection("@été").clips()[0]
    collections.remove("été", video_entry.id, "talk 2", directory / "talk 10.srt")
    assert list_titles(workspace.collection("@Été")) == ["talk 1"]
    workspace.delete(video_entry.id)
    collections.remove("Été")
    assert collections.sizes() == {"Copy": 3}
    assert len(workspace.clips()) == 3


@pytest.mark.parametrize("name", ["", " @ ", "two\nlines", "x" * 101, "@@x"])
def test_invalid_collection_name_is_rejected(workspace, directory, name):
    with pytest.raises(InputError, match="name"):
        workspace.collections.add(name, directory)


def test_unknown_source_or_name_leaves_collections_unchanged(workspace, directory):
    with pytest.raises(InputError, match="nowhere: there is no such"):
        workspace.collections.add("Talks", directory, "nowhere").result()
    assert workspace.collections.sizes() == {}
    workspace.collections.add("Talks", directory / "talk 1.srt").result()
    with pytest.raises(InputError, match="is not in"):
        workspace.collections.remove("Talks", "talk 1", directory / "talk 2.srt")
    with pytest.raises(InputError, match=r"no collection named “Tlaks”\. There is: Talks"):
        workspace.collection("@Tlaks")
    assert workspace.collections.sizes() == {"Talks": 1}
    assert len(workspace.clips()) == 1


def test_answer_table_has_row_per_clip_including_failures(workspace, directory, tmp_path):
    (directory / "broken.mp4").write_bytes(b"not a video")
    write_subtitles(directory / "=sum.srt", ("Ivy: The ferry hit the rocks hard.",))
    collection, received_rows = workspace.collection(directory), []
    claim = Query("The ferry hit the rocks", is_claim=True)
    rows = collection.ask_each(claim, on_row=received_rows.append).result()
    assert list(rows) == received_rows

    with collection.export_table(rows, tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert [(record["title"], record["verdict"]) for record in table] == [
        ("broken.mp4", ""),
        ("'=sum", "supported"),
        ("talk 1", "supported"),
        ("talk 2", "unproven"),
        ("talk 10", "unproven"),
    ]
    assert table[0]["error"]
    assert "“The ferry hit the rocks.” (according to Bo at 0:00)" in table[2]["evidence"]
    assert table[3]["probability"] == ""
    assert workspace.session(table[2]["explanation"]).clip.title == "talk 1"


def test_answer_table_does_not_overwrite_source_file_or_load_as_clip(workspace, directory):
    (transcript := directory / "notes.csv").write_text("speaker,text\nAda,The ferry left.\n")
    collection = workspace.collection(directory)
    rows = collection.ask_each(Query("ferry", listing=Listing.EVERY)).result()
    with pytest.raises(InputError, match="was read from this file"):
        collection.export_table(rows, transcript)
    collection.export_table(rows, directory / "table.csv")
    assert list_titles(collection) == ["notes", *TALKS]


def test_cancelled_ask_each_resumes_and_recomputes_only_modified_clips(workspace, directory):
    collection, received_rows = workspace.collection(directory), []
    claim = Query("The ferry hit the rocks", is_claim=True)

    def cancel_tasks(row):
        received_rows.append(row)
        for task in workspace.tasks():
            task.cancel()

    with pytest.raises(Cancelled):
        collection.ask_each(claim, on_row=cancel_tasks).result()
    first_rows = collection.ask_each(claim).result()
    assert received_rows == [first_rows[0]]

    workspace.session(first_rows[1].clip).edit.name_speaker([0], "Zed")
    second_rows = collection.ask_each(claim).result()
    assert [
        old_row == new_row for old_row, new_row in zip(first_rows, second_rows, strict=True)
    ] == [True, False, True]


def test_unreadable_directory_error_lists_twenty_files_and_remaining_count(workspace, tmp_path):
    (empty_directory := tmp_path / "empty").mkdir()
    for number in range(23):
        (empty_directory / f"{number}.srt").touch()
    for task in (
        workspace.collections.add("All", empty_directory),
        workspace.collection(empty_directory).check("x"),
    ):
        with pytest.raises(
            InputError, match=r"\.(\n\d+\.srt: the file is empty\.){20}\nAnd 3 more"
        ):
            task.result()
