"""Loading the clip that a row of a batch file refers to."""

from dataclasses import replace

from sceneproof.domain.clip import Clip
from sceneproof.domain.job import Job
from sceneproof.domain.settings import Settings
from sceneproof.domain.source import LoadedClip
from sceneproof.service.batch_file import QueryRow
from sceneproof.service.worker import transcription
from sceneproof.service.worker.resources import Resources


def open_row(row: QueryRow) -> LoadedClip:
    """Open the video, subtitles or inline dialogue of `row` as a clip."""
    from sceneproof.media.source import open_source, parse_dialogue_clip, replace_lines

    if not row.dialogue:
        source = row.video or row.subtitles
        assert source
        return open_source(source, row.subtitles if row.video else None)
    clip = parse_dialogue_clip(row.dialogue, f"Dialogue of row {row.id}")
    if row.video:
        clip = replace_lines(open_source(row.video).clip, clip.lines)
    return LoadedClip(clip, f"Row {row.id}")


def ensure_dialogue(resources: Resources, clip: Clip, settings: Settings) -> Job[Clip]:
    """Return `clip`, transcribed if `settings` need dialogue and it has none. Nothing is stored."""
    from sceneproof.media.container import has_audio

    if settings.use_dialogue and not clip.lines and clip.video and has_audio(clip.video):
        if clip.id not in resources.transcripts_by_clip:
            resources.transcripts_by_clip[clip.id] = yield from transcription.transcribe_clip(
                resources, clip, False
            )
        transcript = resources.transcripts_by_clip[clip.id]
        clip = replace(
            clip, lines=transcript.lines, revision=transcript.revision, language=transcript.language
        )
    return clip
