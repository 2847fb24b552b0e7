"""Readers for the JSON of speech recognition services and tools."""

import json
from dataclasses import replace
from itertools import groupby
from typing import Any

import msgspec

from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.cue_merging import join_words
from sceneproof.media.cues import LAST_CUE_SECONDS, Cue, check_limit, check_line_count
from sceneproof.media.timecodes import infer_units_per_second

# In order of preference. Amazon Transcribe and Deepgram nest them under "results".
_LIST_KEYS = (
    *("segments", "transcription", "chunks"),  # Whisper, whisper.cpp and Transformers.
    *("utterances", "sentences", "paragraphs", "audio_segments", "words", "items", "Transcript"),
)
_MAX_PAUSE_SECONDS = 2.0  # Between two words of one line.


class _Offsets(msgspec.Struct, rename={"start": "from", "end": "to"}):
    """whisper.cpp's times, in milliseconds."""

    start: float
    end: float


class _Segment(msgspec.Struct):
    """An utterance or a word, with the field names of every supported tool."""

    text: str | None = None
    transcript: str | None = None
    word: str | None = None
    alternatives: list[dict[str, Any]] = []
    words: Any = None
    type: str | None = None
    start: float | None = None
    end: float | None = None
    start_time: float | None = None
    end_time: float | None = None
    duration: float = LAST_CUE_SECONDS
    offsets: _Offsets | None = None
    timestamp: tuple[float | None, float | None] | None = None
    speaker: str | int | None = None
    speaker_label: str | None = None
    channel_label: str | None = None


def parse_json_transcript(text: str) -> list[Cue]:
    """Return a cue for each utterance in the JSON document `text`."""
    check_limit(
        text.count("{") + text.count("["), limits.MAX_MARKUP_NODES, "JSON objects and arrays"
    )
    try:
        document = json.loads(text)  # msgspec rejects the NaN that Python programs write.
    except RecursionError as error:
        raise InputError("is not well-formed JSON: it is nested too deeply.") from error
    except ValueError as error:
        raise InputError(f"is not well-formed JSON ({error}).") from error
    if isinstance(document, dict) and document.get("format") == "sceneproof":
        raise InputError("is Sceneproof's own JSON export. Import it instead.")
    try:
        return _read_document({"segments": document} if isinstance(document, list) else document)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(
            "is a JSON file, but not a transcript from Whisper, Amazon Transcribe or AssemblyAI. "
            f"Expected a list of segments, each with a start, an end and a text ({error})."
        ) from error


def _read_document(document: dict[str, Any]) -> list[Cue]:
    results = document["results"] if isinstance(document.get("results"), dict) else document
    key = next(
        (key for key in _LIST_KEYS if isinstance(results.get(key), list) and results[key]), None
    )
    if key is None:
        if any(results.get(key) == [] for key in _LIST_KEYS):
            return []
        raise ValueError(f"its keys are: {', '.join(results)[:100]}")
    entries = results[key]
    channels = (results.get("channel_labels") or {}).get("channels")
    if key == "Transcript":  # Amazon Transcribe Call Analytics.
        entries = [
            {
                "text": turn["Content"],
                "speaker": turn.get("ParticipantRole"),
                "offsets": {"from": turn["BeginOffsetMillis"], "to": turn["EndOffsetMillis"]},
            }
            for turn in entries
        ]
    elif channels and not results.get("speaker_labels") and "channel_label" not in entries[0]:
        key = "items"
        entries = [
            word | {"channel_label": channel["channel_label"]}
            for channel in channels
            for word in channel["items"]
        ]
    cues = _read_segments(entries, is_in_milliseconds="audio_duration" in document)
    if not any(cue.start is not None or cue.speaker for cue in cues):
        raise ValueError("no segment has a start or a speaker")
    if key == "items" and results.get("speaker_labels"):
        turn_by_start = {
            float(word["start_time"]): (index, turn["speaker_label"])
            for index, turn in enumerate(results["speaker_labels"]["segments"])
            for word in turn["items"]
        }
        return [
            Cue.from_utterance(
                " ".join(word.text for word in words), words[0].start, words[-1].end, name
            )
            for (_, name), group in groupby(cues, lambda word: turn_by_start[word.start or 0])
            for words in [list(group)]
        ]
    if key in ("words", "items"):
        cues = join_words(cues, lambda word: word.speaker, _MAX_PAUSE_SECONDS)
    # Premiere Pro refers to speakers by their IDs.
    speakers = document.get("speakers")
    speakers = speakers if isinstance(speakers, list) else []
    names = {entry.get("id"): entry.get("name") for entry in speakers if isinstance(entry, dict)}
    return [replace(cue, speaker=str(names.get(cue.speaker) or cue.speaker or "")) for cue in cues]


def _read_segments(entries: Any, is_in_milliseconds: bool = False) -> list[Cue]:
    check_line_count(len(entries) // 10)  # They may be words.
    segments = msgspec.convert(entries, list[_Segment], strict=False)
    texts = list(map(_get_text, segments))
    units_per_second = 1
    times = [time for segment in segments for time in (segment.start, segment.end)]
    # Whisper, whose segments have "seek", counts seconds even if all its times are whole.
    if (
        times
        and "seek" not in entries[0]
        and all(time is not None and time % 1 == 0 for time in times)
    ):
        spans = (
            (segment.start or 0, segment.end or 0, text)
            for segment, text in zip(segments, texts, strict=True)
        )
        units_per_second = 1000 if is_in_milliseconds else infer_units_per_second(spans)
    cues: list[Cue] = []
    for segment, text in zip(segments, texts, strict=True):
        start, end = segment.timestamp or (segment.start, segment.end)
        if segment.offsets:
            start, end = segment.offsets.start / 1000, segment.offsets.end / 1000
        elif start is None:
            start, end = segment.start_time, segment.end_time
        if start is not None:
            end = (start + segment.duration if end is None else end) / units_per_second
            start /= units_per_second
        speaker = segment.speaker_label or segment.channel_label or segment.speaker
        name = f"Speaker {speaker}" if isinstance(speaker, int) else speaker
        if segment.type == "punctuation" and cues:
            cues[-1] = replace(cues[-1], text=cues[-1].text + text)
        else:
            cues.append(Cue.from_utterance(text, start, None if start is None else end, name))
    return cues


def _get_text(segment: _Segment) -> str:
    alternative = segment.alternatives[0].get("content") if segment.alternatives else None
    for text in (segment.text, segment.transcript, segment.word, alternative):
        if isinstance(text, str):
            return text
    if not isinstance(segment.words, list):
        raise ValueError("a segment has no text")
    return " ".join(word["text"] for word in segment.words)
