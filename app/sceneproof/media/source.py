"""Loading a recording or a dialogue file as a clip."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from statistics import median

from sceneproof.domain.clip import Clip, Line, format_timecode
from sceneproof.domain.errors import InputError
from sceneproof.domain.source import LoadedClip, Track
from sceneproof.media.container import list_tracks
from sceneproof.media.dialogue import build_lines, parse_transcript
from sceneproof.media.embedded import read_embedded_cues
from sceneproof.media.file_types import is_export
from sceneproof.media.files import (
    compute_content_id,
    compute_digest,
    compute_sample_id,
    prefix_errors,
    read_signature,
)
from sceneproof.media.formats import read_cues
from sceneproof.media.language import detect_dialogue_language, get_language_name
from sceneproof.media.subtitles import BITMAP_SUBTITLES_MESSAGE
from sceneproof.media.time_bounds import TimeBounds, measure_time_bounds

Lines = tuple[Line, ...]

_SUBTITLE_SUFFIXES = (
    ".srt",
    ".vtt",
    ".ass",
    ".ssa",
    ".ttml",
    ".dfxp",
    ".smi",
    ".sami",
    ".sbv",
    ".sub",
)
_UNSUPPORTED_SUFFIXES = (".sup", ".idx", ".scc", ".mcc")
_TRANSCRIPT_SUFFIXES = tuple(
    ".eaf .cha .textgrid .json .tsv .csv .docx .odt .rtf .txt .md .pdf".split()
)
_OTHER_TEXT_SUFFIXES = (".text", ".xml", ".itt", ".mpl", ".html", ".htm", ".fountain", ".log")
_TEXT_SUFFIXES = (
    *_SUBTITLE_SUFFIXES,
    *_UNSUPPORTED_SUFFIXES,
    *_TRANSCRIPT_SUFFIXES,
    *_OTHER_TEXT_SUFFIXES,
)
_VARIANT_TAGS = set("sdh cc forced default auto orig captions subtitles transcript".split())
_ZOOM_VIEW_PATTERN = re.compile(r"(?<=_recording)(_[a-z]+)*_\d+x\d+$")  # "_gallery_1280x720".
# Stored revisions are hashes of these fields, so the list must not change.
_get_revision_fields = attrgetter("text", "start", "end", "speaker", "sound", "machine", "by_user")
_SENTENCE_TERMINATORS = tuple(".?!…。？！")
_MIN_SPEECH_RATE, _MIN_PROSE_RATE = 4, 0.5  # In characters per second; typical speech is about 15.
_END_TOLERANCE_SECONDS = 1.0  # The maximum offset of a line's start past the recording's end.
_MAX_FIRST_LINE_SECONDS = 600  # The latest first line after a timecode's starting hour.


def open_source(
    source: Path,
    subtitles: Path | None = None,
    track: int | None = None,
    defer_digest: bool = False,
) -> LoadedClip:
    """Read `source`, a recording or a dialogue file, as a clip.

    The dialogue of a recording comes from the file `subtitles`, from the subtitle stream with the
    index `track`, or else from the best sidecar file or embedded track. With `defer_digest`, the
    clip gets its sample ID, which only a library can resolve, and the recording is not hashed.
    """
    if _is_text(source):
        if subtitles or track is not None:
            raise InputError(f"{source}: is dialogue itself; subtitles go with a video.")
        lines, notices = _read_lines(source)
        return LoadedClip(
            _build_dialogue_clip(lines, source.stem), source.name, notices, source.absolute()
        )

    recording = measure_time_bounds(source)
    clip = Clip(
        compute_sample_id(source) if defer_digest else compute_content_id(source),
        source.stem,
        video=source.absolute(),
        duration=recording.duration,
        sound_only=recording.frame_rate is None,
        digest="" if defer_digest else compute_digest(source),
        file_signatures=(read_signature(source),),
    )
    if subtitles:
        return _load_subtitle_file(clip, recording, subtitles)
    subtitle_tracks = [stream for stream in list_tracks(source) if stream.kind == "subtitle"]
    if track is not None:
        selected_track = next((stream for stream in subtitle_tracks if stream.index == track), None)
        if selected_track is None:
            track_list = (
                ", ".join(f"{stream.index} ({stream.label})" for stream in subtitle_tracks)
                or "none"
            )
            raise InputError(f"{source}: has no subtitle track {track}. It has: {track_list}.")
        return _load_embedded_track(clip, recording, source, selected_track)

    errors: list[str] = []
    loaded_clips: list[LoadedClip] = []
    for load_candidate in _generate_loaders(clip, recording, source, subtitle_tracks):
        try:
            loaded_clips.append(load_candidate())
        except InputError as error:
            errors.append(str(error))
            continue
        if loaded_clips[-1].clip.language in (None, "English"):
            loaded_clips = loaded_clips[-1:]
            break
    selected_clip = loaded_clips[0] if loaded_clips else LoadedClip(replace_lines(clip, ()))
    return replace(selected_clip, notices=(*errors, *selected_clip.notices))


def parse_dialogue_clip(text: str, title: str = "Dialogue") -> Clip:
    """Parse the transcript `text` as a clip named `title` that has no recording."""
    with prefix_errors(title):
        return _build_dialogue_clip(_require_lines(parse_transcript(text)), title)


def replace_lines(clip: Clip, lines: Sequence[Line], language: str | None = None) -> Clip:
    """Return `clip` with `lines` and their revision. `language` is a name or an ISO 639 code."""
    content = json.dumps(list(map(_get_revision_fields, lines)))
    return replace(
        clip,
        lines=tuple(lines),
        revision=hashlib.sha256(content.encode()).hexdigest()[:16],
        language=(get_language_name(language) or language)
        if language
        else detect_dialogue_language(lines),
    )


def _is_text(path: Path) -> bool:
    """Detect a text file by its extension, or else by having no null byte in its header."""
    if path.suffix.lower() in _TEXT_SUFFIXES:
        return True
    with prefix_errors(str(path)):
        if path.suffix or not path.is_file():
            return False
        with path.open("rb") as file:
            return b"\0" not in file.read(4096)


def _build_dialogue_clip(lines: Lines, title: str) -> Clip:
    end = max((line.end for line in lines if line.end is not None), default=None)
    clip = replace_lines(Clip("", title, duration=end), lines)
    return replace(clip, id=clip.revision)


def _require_lines(lines: Lines) -> Lines:
    if not lines:
        raise InputError("has no dialogue in it.")
    return lines


def _read_lines(path: Path, frame_rate: float | None = None) -> tuple[Lines, tuple[str, ...]]:
    notices: list[str] = []
    with prefix_errors(str(path)):
        lines = _require_lines(build_lines(read_cues(path, frame_rate, notices.append)))
    return lines, tuple(f"{path.name}: {notice}" for notice in notices)


def _load_subtitle_file(clip: Clip, recording: TimeBounds, path: Path) -> LoadedClip:
    lines, notices = _read_lines(path, recording.frame_rate)
    loaded_clip = _clip_to_duration(clip, path.name, lines)
    return replace(loaded_clip, notices=(*notices, *loaded_clip.notices), file=path.absolute())


def _load_sidecar_document(clip: Clip, recording: TimeBounds, path: Path) -> LoadedClip:
    """Load the transcript `path`, and reject it if it appears to be notes or a chapter list."""
    loaded_clip = _load_subtitle_file(clip, recording, path)
    speakers = [line.speaker for line in loaded_clip.clip.lines if line.speaker]
    if len(set(speakers)) == len(speakers) and not any(
        line.span for line in loaded_clip.clip.lines
    ):
        raise InputError(
            f"{path}: has neither times nor a speaker who recurs, so it may be notes. If it is "
            "the transcript, name it as the subtitles."
        )
    recurring_speakers = [name for name, lines in Counter(speakers).items() if lines > 1]
    if len(recurring_speakers) < 2 and _are_headings(loaded_clip.clip.lines, recording.duration):
        raise InputError(
            f"{path}: has few words for its times, and few sentences, so it may be a list of "
            "chapters. If it is the transcript, name it as the subtitles."
        )
    return loaded_clip


def _are_headings(lines: Lines, duration: float) -> bool:
    """Return whether `lines` have too few characters per second, and sentences, to be speech."""
    starts = sorted({*(line.start for line in lines if line.start is not None), duration})
    next_starts = dict(pairwise(starts))
    character_rates = [
        len(line.text) / (next_starts[line.start] - line.start)
        for line in lines
        if line.start is not None and line.start in next_starts
    ]
    if not character_rates:
        return False
    is_prose = 2 * sum(
        line.text.rstrip("\"'”’").endswith(_SENTENCE_TERMINATORS) for line in lines
    ) > len(lines)
    return median(character_rates) < (_MIN_PROSE_RATE if is_prose else _MIN_SPEECH_RATE)


def _load_embedded_track(clip: Clip, recording: TimeBounds, path: Path, track: Track) -> LoadedClip:
    with prefix_errors(f"{path}, subtitle track {track.index}"):
        if not track.readable:
            raise InputError(
                "its format is not supported."
                if track.codec == "unknown"
                else BITMAP_SUBTITLES_MESSAGE
            )
        lines = _require_lines(build_lines(read_embedded_cues(path, track.index, recording.origin)))
    return _clip_to_duration(clip, track.label, lines)


def _clip_to_duration(clip: Clip, origin: str, lines: Lines) -> LoadedClip:
    """Return `clip` with those of `lines` that start before its recording ends."""
    end = clip.duration or 0
    starts = [line.start or 0 for line in lines]
    hours, remainder_seconds = divmod(min(starts), 3600)
    notices = []
    # Editing programs count from 01:00:00, and broadcasters from 10:00:00.
    if (
        hours
        and remainder_seconds < _MAX_FIRST_LINE_SECONDS
        and max(starts) > end + _END_TOLERANCE_SECONDS
    ):
        lines = tuple(line.transform_times(-hours * 3600) for line in lines)
        notices.append(
            f"{origin}: its clock starts at {format_timecode(hours * 3600)}, now set to 0:00."
        )
    kept_lines = [line for line in lines if (line.start or 0) <= end + _END_TOLERANCE_SECONDS]
    if len(kept_lines) < len(lines):
        kind = "recording" if clip.sound_only else "video"
        message = (
            f"{origin}: {len(lines) - len(kept_lines)} of its {len(lines)} lines come after the "
            f"{kind} ends at {format_timecode(end)}"
        )
        if len(kept_lines) < len(lines) / 2:
            raise InputError(f"{message}. They belong to another cut, or the {kind} is incomplete.")
        notices.append(f"{message}, and were left out.")
    return LoadedClip(replace_lines(clip, kept_lines), origin, tuple(notices))


def _generate_loaders(
    clip: Clip, recording: TimeBounds, source: Path, subtitle_tracks: Sequence[Track]
) -> Iterator[Callable[[], LoadedClip]]:
    """Yield a loader for each dialogue source, English first: subtitles, tracks, then
    transcripts.
    """
    sidecars = [
        (path, language) for path, language in find_sidecar_files(source) if not is_export(path)
    ]
    for is_english in (True, False):
        paths = [
            path for path, language in sidecars if (language in (None, "English")) == is_english
        ]
        documents = [path for path in paths if path.suffix.lower() in _TRANSCRIPT_SUFFIXES]
        yield from (
            partial(_load_subtitle_file, clip, recording, subtitle_path)
            for subtitle_path in paths
            if subtitle_path not in documents
        )
        matching_tracks = [
            stream
            for stream in subtitle_tracks
            if (stream.language in (None, "English")) == is_english
        ]
        for track in (
            matching_tracks if is_english else matching_tracks[:1]
        ):  # Each is a pass over the whole file.
            yield partial(_load_embedded_track, clip, recording, source, track)
        yield from (partial(_load_sidecar_document, clip, recording, path) for path in documents)


def find_sidecar_files(
    video: Path, candidates: Sequence[Path] | None = None
) -> list[tuple[Path, str | None]]:
    """Return the dialogue files of `video` among `candidates`, best first, with their languages.

    `film.srt` and `film.English.SDH.srt` belong to `film.mp4`, but `film.part2.srt` does not.
    """
    suffixes = (*_SUBTITLE_SUFFIXES, *_UNSUPPORTED_SUFFIXES, *_TRANSCRIPT_SUFFIXES)
    name = video.stem.casefold()
    base_name = _ZOOM_VIEW_PATTERN.sub("", name)
    ranked_files = []
    with prefix_errors(str(video.parent)):
        for path in video.parent.iterdir() if candidates is None else candidates:
            stem, suffix = path.stem.casefold(), path.suffix.lower()
            tags = stem.removeprefix(name if stem.startswith(name) else base_name)
            if suffix not in suffixes or tags == stem or tags[:1] not in ("", ".", "_"):
                continue
            words = set(re.split(r"[._]", tags)) - {"", video.suffix[1:].lower()}
            languages = [get_language_name(word) for word in sorted(words - _VARIANT_TAGS)]
            if all(languages) and path.is_file():
                language = next(iter(languages), None)
                # Of Zoom's two files, the transcript has the names and the captions have none.
                rank = ("forced" in words, suffixes.index(suffix), "transcript" not in words)
                ranked_files.append(((*rank, len(words), path.name), path, language))
    return [(path, language) for _, path, language in sorted(ranked_files)]
