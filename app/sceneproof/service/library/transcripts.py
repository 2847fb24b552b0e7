"""The transcripts that a clip can use: stored versions, sidecar files and embedded tracks."""

from pathlib import Path

from sceneproof.domain.errors import InputError
from sceneproof.domain.library import TranscriptChoice
from sceneproof.domain.records import Transcript
from sceneproof.domain.source import LoadedClip
from sceneproof.service.library.handle import ClipHandle
from sceneproof.service.library.work_transfer import migrate_transcript_corrections


def build_transcript(loaded_clip: LoadedClip) -> Transcript:
    """Return the transcript of the clip `loaded_clip`."""
    return Transcript(
        loaded_clip.clip.revision,
        loaded_clip.origin,
        loaded_clip.clip.language,
        loaded_clip.clip.lines,
    )


def list_choices(handle: ClipHandle) -> tuple[TranscriptChoice, ...]:
    """Return the transcripts that the clip of `handle` can switch to."""
    view = handle.get_view()
    stored_transcripts = [
        transcript for transcript in view.records.transcripts if transcript.origin
    ]
    origins = [transcript.origin for transcript in stored_transcripts]
    options = []
    for index, transcript in enumerate(stored_transcripts):
        number = origins[: index + 1].count(transcript.origin)
        label = f"{transcript.origin} (version {number})" if number > 1 else str(transcript.origin)
        active = transcript.revision == view.transcript.revision
        options.append(TranscriptChoice(f"stored:{transcript.revision}", label, active))
    if view.row.video and not handle.video_problem():
        from sceneproof.media.container import list_tracks
        from sceneproof.media.source import find_sidecar_files

        video = view.row.video
        available_sources = [(f"file:{path}", path.name) for path, _ in find_sidecar_files(video)]
        available_sources += [
            (f"track:{track.index}", track.label)
            for track in list_tracks(video)
            if track.kind == "subtitle"
        ]
        labels = [label for _, label in available_sources]
        options += (
            TranscriptChoice(key, label)
            for key, label in available_sources
            if label not in origins or labels.count(label) > 1
        )
    return tuple(options)


def select_choice(handle: ClipHandle, key: str) -> tuple[str, ...]:
    """Switch `handle` to the choice with `key`, and return any notices for the user."""
    from sceneproof.media.source import open_source

    previous_revision = handle.transcript
    match key.split(":", 1):
        case ["stored", revision] if stored_transcripts := handle.get_view().records.get_transcript(
            revision
        ):
            handle.use_transcript(stored_transcripts)
            return migrate_transcript_corrections(handle, previous_revision)
        case ["file", path]:
            loaded_clip = open_source(handle.require_video(), Path(path), defer_digest=True)
        case ["track", index] if index.isdecimal():
            loaded_clip = open_source(handle.require_video(), track=int(index), defer_digest=True)
        case _:
            raise InputError(f"This clip has no transcript {key!r}.")
    handle.use_transcript(build_transcript(loaded_clip), file=loaded_clip.file)
    return (*loaded_clip.notices, *migrate_transcript_corrections(handle, previous_revision))
