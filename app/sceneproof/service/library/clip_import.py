"""Adding a recording or its dialogue to the library."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from sqlite_utils import Database

from sceneproof.domain.errors import InputError
from sceneproof.domain.library import Change, Topic
from sceneproof.domain.records import Transcript
from sceneproof.domain.source import LoadedClip
from sceneproof.media.files import is_recording_of, read_signature
from sceneproof.service.corrections.view import ClipView
from sceneproof.service.library.access import Library
from sceneproof.service.library.identity import load_with_digest
from sceneproof.service.library.transcripts import build_transcript
from sceneproof.service.worker.transcription import format_aligned_origin, format_machine_origin
from sceneproof.store import clips, sources

_THUMBNAIL_SIZE = (320, 320)


@dataclass(frozen=True, slots=True)
class _VideoInfo:
    path: Path
    has_sound: bool
    thumbnail: bytes | None


def store_clip(library: Library, loaded_clip: LoadedClip, named: bool) -> str:
    """Store the clip `loaded_clip`, and return the revision of the transcript to use.

    A transcript that the user `named` is always used. Otherwise an earlier choice takes precedence.
    """
    clip, loaded_transcript = loaded_clip.clip, build_transcript(loaded_clip)
    stored_view = library.find_view(clip.id)
    is_known_video = stored_view is not None and stored_view.row.video == clip.video
    video = _probe_video(clip.video) if clip.video and not is_known_video else None
    revision = (
        loaded_transcript.revision
        if named or not (stored_view and clip.video)
        else _select_revision(stored_view, loaded_transcript)
    )
    is_chosen = False
    if stored_view and stored_view.clip.lines and revision == loaded_transcript.revision:
        if not loaded_transcript.lines and not is_known_video:
            # A recording that was moved or copied without its subtitles keeps its dialogue.
            revision, is_chosen = stored_view.transcript.revision, True
        elif stored_view.row.chosen_transcript:
            # The user's choice of a file passes to its edited version.
            is_chosen = not clip.video or _is_outdated(
                stored_view.transcript, loaded_transcript, stored_view
            )

    def write_changes(db: Database) -> None:
        if stored_view and _is_renamed(db, stored_view):
            clips.set_title(db, clip.id, clip.title)
        clips.add_clip(db, clip)
        clips.add_transcript(db, clip.id, loaded_transcript)
        clips.select_transcript(db, clip.id, revision, is_chosen)
        db.table("clips").update(clip.id, {"duration": clip.duration})
        if loaded_clip.file:
            sources.add_source(db, clip.id, loaded_clip.file)
        if video:
            clips.set_video(db, clip.id, video.path, video.has_sound, video.thumbnail)

    library.write_clip(Change(Topic.LIBRARY, clip.id), write_changes, adds=True)
    return revision


def relink_recording(library: Library, clip_id: str, path: Path) -> None:
    """Make `path` the recording of the clip `clip_id`, or raise if its content differs."""
    clip = load_with_digest(library, clip_id)
    if path.absolute() != clip.video and not clip.digest:
        # The file was lost before it was hashed, so only the sample hash can be compared.
        clip = replace(clip, file_signatures=())
    if not is_recording_of(clip, path):
        raise InputError(f"{path}: is not the video of {clip.title}; its content differs.")
    video, verified_clip = (
        _probe_video(path),
        replace(clip, file_signatures=(read_signature(path),)),
    )

    view = library.get_view(clip_id)

    def write_changes(db: Database) -> None:
        if _is_renamed(db, view):
            clips.set_title(db, clip_id, path.stem)
        clips.set_video(db, clip_id, path, video.has_sound, video.thumbnail)
        clips.save_identity(db, verified_clip)

    library.write_clip(Change(Topic.LIBRARY, clip_id), write_changes)


def _is_renamed(db: Database, view: ClipView) -> bool:
    """Return whether the file that gave `view` its title no longer exists."""
    row = view.row
    paths = [path for path in sources.list_paths(db, row.id) if path.stem == row.title]
    paths = [row.video] if row.video else paths
    return bool(paths) and not any(map(os.path.exists, paths))


def _select_revision(stored_view: ClipView, loaded_transcript: Transcript) -> str:
    chosen_transcript = stored_view.records.get_transcript(stored_view.row.chosen_transcript)
    if chosen_transcript and not _is_outdated(chosen_transcript, loaded_transcript, stored_view):
        return chosen_transcript.revision
    origin = format_machine_origin(False)
    machine_transcripts = [
        transcript
        for transcript in stored_view.records.transcripts
        if (transcript.origin or "").startswith(origin)
    ]
    return (
        machine_transcripts[-1].revision
        if machine_transcripts and not loaded_transcript.lines
        else loaded_transcript.revision
    )


def _is_outdated(
    chosen_transcript: Transcript, loaded_transcript: Transcript, stored_view: ClipView
) -> bool:
    """Return whether the file of `chosen_transcript` has been edited since it was chosen or
    aligned.
    """
    if chosen_transcript.origin != format_aligned_origin(loaded_transcript.origin):
        return chosen_transcript.origin == loaded_transcript.origin
    revisions = [transcript.revision for transcript in stored_view.records.transcripts]
    return (
        loaded_transcript.revision not in revisions[: revisions.index(chosen_transcript.revision)]
    )


def _probe_video(path: Path) -> _VideoInfo:
    from sceneproof.media.container import has_audio
    from sceneproof.media.frame_conversion import encode_jpeg
    from sceneproof.media.frames import FrameReader
    from sceneproof.media.time_bounds import measure_time_bounds

    if measure_time_bounds(path).frame_rate is None:
        return _VideoInfo(path, has_audio(path), None)
    with FrameReader(path) as reader:
        # The first frames are often black, or titles.
        image = reader.get_keyframe_before(reader.duration / 3).to_image(_THUMBNAIL_SIZE)
    return _VideoInfo(path, has_audio(path), encode_jpeg(image))
