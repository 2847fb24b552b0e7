"""Two recordings are one clip only if all of their bytes are equal."""

import hashlib
import os
import shutil
import threading
import wave
from contextlib import closing

import numpy as np
import pytest

from sceneproof.domain.errors import InputError
from sceneproof.media import files
from sceneproof.media.source import open_source
from sceneproof.media.video_source import get_clip_cache_directory
from sceneproof.service.library import identity
from sceneproof.service.workspace import Workspace
from tests.service.sample_clip import write_subtitles

UNSAMPLED_OFFSET = 100_000  # A byte offset between the first two sampled blocks.


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "interview.wav"
    with closing(wave.open(str(path), "wb")) as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(0).bytes(4_000_000))
    return path


@pytest.fixture(params=["small", "large"])
def size_class(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(identity, "MAX_FOREGROUND_HASH_BYTES", 0)


@pytest.fixture
def pending_digests(monkeypatch):
    """Treat every recording as large, and never run the background hash."""
    monkeypatch.setattr(identity, "MAX_FOREGROUND_HASH_BYTES", 0)
    monkeypatch.setattr(identity.RecordingVerifier, "verify_recording", lambda *_: None)


def redact_audio(path):
    """Silence a part of the file that is not sampled, and preserve its modification time."""
    status, sample_id = path.stat(), files.compute_sample_id(path)
    with path.open("r+b") as file:
        file.seek(UNSAMPLED_OFFSET)
        file.write(bytes(64_000))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert files.compute_sample_id(path) == sample_id
    return path


def copy_file(path, name):
    return shutil.copy(path, path.with_name(name))


def add_legacy_clip(workspace, path):
    """Store the clip as formats 1 to 3 did: with its sample ID and nothing else to identify it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(identity, "MAX_FOREGROUND_HASH_BYTES", 0)
        patch.setattr(identity.RecordingVerifier, "verify_recording", lambda *_: None)
        session = workspace.open(path)
    session.handle.library.file.run_transaction(
        lambda db: db.execute("update clips set file_signatures = '', version = 'legacy'")
    )
    assert session.id == files.compute_sample_id(path)
    return session.id


def test_redacted_copy_has_distinct_clip_id_and_cache(workspace, recording, size_class):
    write_subtitles(recording.with_suffix(".srt"))
    original_session = workspace.open(recording)
    redacted_session = workspace.open(redact_audio(copy_file(recording, "redacted.wav")))
    assert redacted_session.clip.lines == ()
    cache = workspace.engine.cache_dir
    assert get_clip_cache_directory(redacted_session.id, cache) != get_clip_cache_directory(
        original_session.id, cache
    )
    assert workspace.open(copy_file(recording, "copy.wav")).id == original_session.id
    assert (
        workspace.open(copy_file(redacted_session.clip.video, "copy2.wav")).id
        == redacted_session.id
    )
    with pytest.raises(InputError, match="content differs"):
        workspace.relink(original_session.id, redacted_session.clip.video)


def test_in_place_redaction_changes_clip_id(workspace, recording, size_class):
    original_session = workspace.open(recording)
    redact_audio(recording)
    assert "changed" in original_session.video_problem()
    assert files.find_recording(original_session.clip) is None
    assert workspace.open(recording).id != original_session.id


def test_clip_id_without_library_depends_on_full_content(recording):
    assert open_source(recording).clip.id != open_source(redact_audio(recording)).clip.id


def test_large_recording_is_hashed_once_in_background_thread(workspace, recording, monkeypatch):
    monkeypatch.setattr(identity, "MAX_FOREGROUND_HASH_BYTES", 0)
    compute_digest, threads, digest_stored_event = files.compute_digest, [], threading.Event()

    def record_thread(*arguments):
        threads.append(threading.current_thread())
        return compute_digest(*arguments)

    monkeypatch.setattr(files, "compute_digest", record_thread)
    workspace.subscribe(
        lambda _: threading.current_thread() in threads and digest_stored_event.set()
    )
    session = workspace.open(recording)
    assert digest_stored_event.wait(60)
    assert threading.current_thread() not in threads
    assert session.clip.digest == hashlib.sha256(recording.read_bytes()).hexdigest()
    threads.clear()
    with Workspace(workspace.home) as restarted_workspace:
        assert restarted_workspace.open(recording).id == session.id
        assert restarted_workspace.reopen(session.id).video_problem() is None
    assert threads == []


def test_unhashed_recording_keeps_its_id_when_moved_but_not_when_modified(
    workspace, recording, pending_digests
):
    clip_id = workspace.open(recording).id
    moved_path = recording.rename(recording.with_name("moved.wav"))
    assert workspace.open(moved_path).id == clip_id
    assert workspace.open(redact_audio(moved_path)).id != clip_id


def test_modification_time_change_preserves_clip_id(workspace, recording):
    session = workspace.open(recording)
    os.utime(recording, (0, 0))
    assert session.video_problem() is None
    assert workspace.open(recording).id == session.id


def test_legacy_id_matches_original_recording_but_not_redacted_copy(workspace, recording):
    clip_id = add_legacy_clip(workspace, recording)
    assert workspace.open(redact_audio(copy_file(recording, "redacted.wav"))).id != clip_id
    assert workspace.open(recording).id == clip_id
    assert workspace.open(copy_file(recording, "copy.wav")).id == clip_id


def test_legacy_id_matches_moved_recording(workspace, recording):
    clip_id = add_legacy_clip(workspace, recording)
    assert workspace.open(recording.rename(recording.with_name("moved.wav"))).id == clip_id


def test_import_merges_only_into_clip_with_identical_content(workspace, recording, tmp_path):
    write_subtitles(recording.with_suffix(".srt"))
    redacted_path = redact_audio(copy_file(recording, "redacted.wav"))
    with Workspace(tmp_path / "colleague") as colleague:
        session = colleague.reopen(add_legacy_clip(colleague, recording))
        session.argue("The lamp broke.")
        export_path = colleague.export(session.id, tmp_path / "clip.json").result()
    redacted_id = add_legacy_clip(workspace, redacted_path)
    imported_session = workspace.import_file(export_path)
    assert session.id == redacted_id != imported_session.id
    assert workspace.reopen(redacted_id).clip.lines == ()
    assert (
        workspace.open(recording).id == imported_session.id == workspace.import_file(export_path).id
    )
    assert len(imported_session.explanations()) == 1
    assert str(recording.stat().st_mtime_ns) not in export_path.read_text()


def test_opening_copy_without_subtitles_preserves_dialogue(workspace, session, video, tmp_path):
    session.edit.name_speaker([3], "Cleo")
    (tmp_path / "backup").mkdir()
    backup = shutil.copy(video, tmp_path / "backup")
    for path in (backup, backup, video):
        assert workspace.open(path).clip.lines == session.clip.lines
        assert workspace.reopen(session.id).clip.lines == session.clip.lines


@pytest.mark.parametrize("has_work", [True, False])
def test_close_stores_pending_digest_only_for_edited_clip(
    home, recording, pending_digests, has_work
):
    write_subtitles(recording.with_suffix(".srt"))
    with Workspace(home) as workspace:
        session = workspace.open(recording)
        if has_work:
            session.edit.rename_person("Ada", "P01")
    os.utime(recording, (0, 0))
    with Workspace(home) as workspace:
        assert bool(workspace.session(session.id).clip.digest) == has_work
        assert (workspace.open(recording).id == session.id) == has_work
