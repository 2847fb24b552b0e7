from dataclasses import replace

import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.library import StepRef, Topic
from sceneproof.domain.settings import Settings
from sceneproof.service.task import Cancelled
from sceneproof.service.workspace import Workspace
from tests.media.videos import draw_frame_number, write_video
from tests.service.sample_clip import CLEO_SPEAKS, build_leaf, store_proof, write_subtitles
from tests.word_models import WordModels


def get_clip_state(session):
    return session.clip.lines, session.explanations(), session.causes.graph(), session.cast()


def test_queued_questions_are_answered_in_order_and_reload_without_worker(workspace, video):
    session, trees = workspace.open(video), []
    question_task = session.ask("What hit the rocks?", ["The whale", "The ferry"])
    question_task.on_progress(lambda progress: trees.extend(progress.candidates))
    claim_task = session.check("The crew swam to the beach.")
    answers = claim_task.result(), question_task.result()
    assert (answers[1].outcome.answer, answers[0].outcome.proof.verdict) == (
        "The ferry",
        "supported",
    )
    assert trees
    with Workspace(workspace.home) as restarted_workspace:
        assert restarted_workspace.open(video).explanations() == answers
        assert restarted_workspace.engine.worker.pid is None


def test_causal_claim_builds_only_the_part_of_the_graph_that_it_needs(workspace, video):
    session = workspace.open(video)
    session.check("A whale sang because the ferry hit the rocks.").result()
    assert session.causes.graph() is None
    session.check("The ferry hit the rocks because the storm broke the lamp.").result()
    partial_graph = session.causes.graph()
    assert partial_graph.partial
    assert [event.lines for event in partial_graph.events] == [(0,), (1,)]
    assert len(session.explanations()) == 2
    whole_graph = session.causes.find().result()
    assert not whole_graph.partial
    assert len(whole_graph.events) > 2


def test_indexing_resumes_from_checkpoint_after_restart(workspace, tmp_path):
    video_path = write_video(
        tmp_path / "film.mp4", [draw_frame_number(index // 25) for index in range(2500)]
    )

    def cancel_after_one_minute(progress):
        if progress.done > 61:
            task.cancel()

    (task := workspace.open(video_path).index()).on_progress(cancel_after_one_minute)
    with pytest.raises(Cancelled):
        task.result()
    workspace.close()
    with Workspace(workspace.home) as restarted_workspace:
        progress_reports = []
        restarted_workspace.open(video_path).index().on_progress(progress_reports.append).result()
    assert all(progress.done > 60 for progress in progress_reports if progress.total)


def test_indexed_video_reopens_without_worker(workspace, video):
    workspace.open(video).index().result()
    with Workspace(workspace.home) as restarted_workspace:
        restarted_workspace.open(video).index().result()
        assert restarted_workspace.engine.worker.pid is None


def test_corrupt_index_is_rebuilt(workspace, video):
    expected = workspace.open(video).check("A dog is in the room.").result().outcome
    workspace.close()
    cache_files = list(workspace.home.glob("cache/index/*/*"))
    for cache_file in cache_files:
        cache_file.write_bytes(cache_file.read_bytes()[:100])
    with Workspace(workspace.home, WordModels) as restarted_workspace:
        assert (
            restarted_workspace.open(video).check("A dog is in the room.").result().outcome
            == expected
        )
    assert cache_files


def test_moved_video_is_reported_and_relink_requires_same_content(
    workspace, session, video, tmp_path
):
    moved_path = video.rename(tmp_path / "elsewhere.mp4")
    assert "moved" in workspace.reopen(session.id).video_problem()
    with pytest.raises(InputError, match=r"ferry\.mp4 has been moved"):
        session.check("A dog runs.").result()
    write_video(video, [draw_frame_number(1)] * 10)
    assert "changed" in session.video_problem()
    with pytest.raises(InputError, match="content differs"):
        workspace.relink(session.id, video)
    workspace.relink(session.id, moved_path)
    assert (session.video_problem(), len(session.explanations())) == (None, 1)


def test_renamed_video_is_identified_by_content(workspace, session, video, tmp_path):
    reopened_session = workspace.open(video.rename(tmp_path / "holiday.mp4"))
    assert reopened_session.explanations() == session.explanations()
    assert workspace.open(reopened_session.clip.video).clip.lines == session.clip.lines
    (entry,) = workspace.clips()
    assert (entry.video.name, entry.explanations) == ("holiday.mp4", 1)
    assert entry.thumbnail.startswith(b"\xff\xd8")


def test_selected_transcript_persists_and_subtitles_argument_does_not(workspace, video, tmp_path):
    other_subtitles = write_subtitles(tmp_path / "other.srt", ["Another line."])
    session = workspace.open(video)
    assert len(workspace.open(video, other_subtitles).clip.lines) == 1
    assert len(session.clip.lines) == len(workspace.open(video).clip.lines) == 4
    choices = session.transcripts()
    assert [(choice.label, choice.active) for choice in choices] == [
        ("ferry.srt", True),
        ("other.srt", False),
    ]
    session.use_transcript(choices[1].key)
    assert len(workspace.open(video).clip.lines) == 1


def test_search_finds_corrected_lines_events_and_explanations(workspace, session):
    assert {hit.kind for hit in workspace.search("FERRY rock")} == {"line", "event", "explanation"}
    session.edit.edit_line(0, replace(session.clip.lines[0], text="The café closed."))
    assert [(hit.key, hit.start) for hit in workspace.search("cafe")] == [("0", 0)]
    assert workspace.search("lighthouse") == ()
    assert workspace.search("ferry", clip_id="another") == ()


def test_search_ranks_substring_matches_after_whole_words(workspace, tmp_path):
    lines = "The dogs were running.", "我们明天去北京大学。", "Start now.", "Modern art."
    workspace.open(write_subtitles(tmp_path / "mixed.srt", lines))
    expected = {
        "runn": "0",
        "runs": "0",
        "OGS unn": "0",
        "art": "32",
        "北京": "1",
        "京大学 天": "1",
    }
    hit_keys_by_query = {
        text: "".join(hit.key for hit in workspace.search(text)) for text in expected
    }
    assert hit_keys_by_query == expected
    assert workspace.search("北京 dogs") == workspace.search("%") == ()


@pytest.mark.parametrize("text", ['"', "ferry OR whale", "text: NEAR(a b", "* ^ -", "\0", ""])
def test_search_text_is_not_parsed_as_query_syntax(workspace, session, text):
    assert workspace.search(text) == ()


def test_deleting_clip_erases_stored_data_and_retains_source_files(workspace, session, video):
    session.edit.add_person("Zebedee")
    session.index().result()
    assert workspace.search("lighthouse")
    assert list(workspace.home.glob("cache/index/*"))
    workspace.delete(session.id)
    assert workspace.clips() == ()
    assert not list(workspace.home.glob("cache/index/*"))
    library_bytes = b"".join(path.read_bytes() for path in workspace.home.glob("library.*"))
    assert b"lighthous" not in library_bytes
    assert b"Zebedee" not in library_bytes
    assert video.exists()


def test_refresh_notifies_subscribers_of_external_writes(workspace, session):
    changes = []
    workspace.subscribe(changes.append)
    workspace.refresh()
    assert changes == []
    with Workspace(workspace.home) as other_workspace:
        other_workspace.reopen(session.id).edit.name_speaker([3], "Cleo")
    session.delete_explanation("proof")
    workspace.refresh()
    assert Topic.LINES in changes[-1].topics
    assert session.clip.lines[3].speaker == "Cleo"


def test_settings_persist_after_restart(workspace):
    workspace.settings = Settings(depth=1)
    with Workspace(workspace.home) as restarted_workspace:
        assert restarted_workspace.settings == Settings(depth=1)


def test_export_round_trips_with_undo_history(workspace, session, tmp_path):
    original_state = get_clip_state(session)
    session.edit.confirm(CLEO_SPEAKS)
    session.edit.shift_lines(0.25)
    session.edit.merge_events(["lamp", "rocks"])
    session.edit.reject_step(StepRef("proof", 0, (0,)))
    file = workspace.export(session.id, tmp_path / "all.json").result()
    assert get_clip_state(workspace.import_file(file)) == get_clip_state(session)
    with Workspace(tmp_path / "colleague") as colleague:
        colleague.import_file(file)
        imported_session = colleague.import_file(file)
        assert get_clip_state(imported_session) == get_clip_state(session)
        for _ in range(4):
            imported_session.edit.undo()
        assert get_clip_state(imported_session) == original_state


def test_single_explanation_export_excludes_other_explanations_and_undone_edits(
    workspace, session, tmp_path
):
    store_proof(session, build_leaf(session, "A private claim.", 0), "private")
    session.edit.note(StepRef("private", 0), "A private note.")
    session.edit.note(StepRef("proof", 0), "A private thought.")
    session.edit.undo()
    text = workspace.export("proof", tmp_path / "one.json").result().read_text()
    assert "ferry hit the rocks" in text
    assert "private" not in text
    assert str(tmp_path) not in text
