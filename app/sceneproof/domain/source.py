"""Records for an opened source file and its tracks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sceneproof.domain.clip import Clip, format_timecode

PEAKS_PER_SECOND = 50  # The waveform's resolution.
# The extensions that file dialogs and directory scans accept.
RECORDING_SUFFIXES = (
    ".mp4 .m4v .mkv .webm .mov .avi .ts .mts .m2ts .mpg .mpeg .ogv .wmv .flv .h264 .264 "
    ".mp3 .m4a .wav .flac .ogg .oga .opus .mka .aac .aif .aiff .caf .wma .amr"
).split()
DIALOGUE_SUFFIXES = (
    ".srt .vtt .ass .ssa .ttml .dfxp .xml .smi .sami .sub .sbv "
    ".txt .docx .odt .pdf .rtf .csv .tsv .json .eaf .cha .textgrid .html .htm .md .fountain"
).split()


@dataclass(frozen=True, slots=True)
class Track:
    """A sound or subtitle track inside a recording."""

    index: int  # The stream's number in the file.
    kind: Literal["audio", "subtitle"]
    language: str | None  # The English name of the language.
    title: str | None
    codec: str
    readable: bool = True  # False for bitmap subtitles.

    @property
    def label(self) -> str:
        """Return the track's language and title for display, or else its index."""
        return " · ".join(filter(None, (self.language, self.title))) or f"Track {self.index}"


@dataclass(frozen=True, slots=True)
class LoadedClip:
    """A clip as read from its files, with the origin of its lines and any warnings."""

    clip: Clip
    origin: str | None = None  # Where the lines came from: a file's name or a track's label.
    notices: tuple[str, ...] = ()  # User-facing warnings, such as skipped subtitles.
    file: Path | None = None  # The transcript's source file, if not the recording.


def describe_dialogue(clip: Clip, origin: str | None = None) -> str:
    """Summarize the line, speaker and time counts of `clip`, read from `origin`.

    The counts let the user notice a misparsed file.
    """
    if not clip.lines:
        return "No dialogue was read."
    speakers = {line.speaker for line in clip.lines if line.speaker}
    starts = [line.start for line in clip.lines if line.start is not None]
    times = _format_count(len(set(starts)), "time")
    if len(set(starts)) > 1:
        times += f", from {format_timecode(min(starts))} to {format_timecode(max(starts))}"
    lines = _format_count(len(clip.lines), "line")
    summary = f"Read {lines}, with {_format_count(len(speakers), 'speaker')} and {times}."
    return f"{origin}: {summary}" if origin else summary


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}" if count else f"no {noun}s"
