"""Readers for subtitle formats."""

import html
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, zip_longest

import pysubs2
import webvtt

from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.cues import (
    Cue,
    check_length,
    check_line_count,
    infer_end_times,
    parse_markup,
    remove_origin_tags,
)
from sceneproof.media.file_types import EXPORT_MARKER
from sceneproof.media.speakers import are_names, clean_display_name
from sceneproof.media.timecodes import (
    CLOCK_TIME_PATTERN,
    convert_frame_timecodes,
    format_clock,
    parse_clock,
)
from sceneproof.media.ttml import parse_ttml

BITMAP_SUBTITLES_MESSAGE = (
    "these subtitles are pictures, not text. Use a text subtitle file, or transcribe the speech."
)
_TIMING = re.compile(
    rf"^[ \t]*(?:\d+[ \t]+)?({CLOCK_TIME_PATTERN})"
    rf"(?:[ \t]*(?:[-–—]{{1,3}} ?>|→)[ \t]*({CLOCK_TIME_PATTERN})(?!\S).*"
    rf"|,({CLOCK_TIME_PATTERN})[ \t]*)$",
    re.MULTILINE,
)
_MALFORMED_TIMING = re.compile(r"^.{0,20}\d:\d.{0,20}-->.*|^.{0,20}--> ?\d+:\d.*", re.MULTILINE)
_WHISPER_CONSOLE_ROW = re.compile(
    rf"^\s*\[{CLOCK_TIME_PATTERN} --> {CLOCK_TIME_PATTERN}\]", re.MULTILINE
)  # Whisper's console output, not SRT.
_WEBEX_IDENTIFIER = re.compile(r'^\d+ "(.*)"(?: \(\d+\))? *$', re.MULTILINE)
_HIGHLIGHT = re.compile(r"<u>|<font color", re.IGNORECASE)


def parse_subtitles(
    text: str, frame_rate: float | None, notify: Callable[[str], None]
) -> list[Cue] | None:
    """Return the cues in `text`, or None if it is in no subtitle format.

    `frame_rate` is the video's, in frames per second. `notify` receives any assumed frame rate.
    """
    head = text[:4096]
    is_malformed = _MALFORMED_TIMING.search(head) and not _WHISPER_CONSOLE_ROW.search(text)
    if re.match(r"<.*<(\w+:)?tt[\s>]|<(\w+:)?tt[\s>]", head, re.DOTALL):
        cues = parse_ttml(text)
    elif re.match(r"(<.*)?<sami[\s>]", head, re.IGNORECASE | re.DOTALL):
        cues = _parse_sami(text)
    elif re.search(r"^\[(Script Info|Events)\]", head, re.IGNORECASE | re.MULTILINE):
        cues = _parse_substation(text)
    elif re.match(r"\{\d+\}\{\d+\}|\[\d+\]\[\d+\]", head):
        cues = _parse_microdvd(text, frame_rate)
    elif head.startswith("WEBVTT") or _TIMING.search(head) or is_malformed:
        text = convert_frame_timecodes(text, frame_rate, notify)
        check_line_count(sum(1 for _ in islice(_TIMING.finditer(text), limits.MAX_LINES + 1)))
        if malformed := _MALFORMED_TIMING.search(_TIMING.sub("", text)):
            raise InputError(f"the times in {malformed[0].strip()[:60]!r} cannot be read.")
        if head.startswith("WEBVTT") or _WEBEX_IDENTIFIER.search(head):
            cues = _parse_webvtt(text)
        elif not (cues := _parse_timed_blocks(text)):
            return None  # The words are on the rows of the times, as in a transcript.
    else:
        return None
    # ASS repeats a cue for each layer of effects.
    return cues if EXPORT_MARKER in head[:100] else list(dict.fromkeys(cues))


def _parse_webvtt(text: str) -> list[Cue]:
    """Parse WebVTT, in which a cue's identifier may name its speaker."""

    def format_timing(timing: re.Match[str]) -> str:
        start, end = map(parse_clock, filter(None, timing.groups()))
        return f"{format_clock(start)} --> {format_clock(end)}"

    # webvtt-py silently drops or merges cues whose times or separators are not to the standard.
    text = _TIMING.sub(format_timing, text)
    text = re.sub(r"\n[ \t]+\n(?=NOTE|(?:.*\n)?[\d:.]+ --> )", "\n\n", text)
    text = re.sub(r'(?m)^(?=\d+(?: ".*)? *\n[\d:.]+ --> )', "\n", text)
    text = re.sub(r"(?m)(?<=--> \d\d:\d\d:\d\d\.\d{3}\n)\n(?!\d|NOTE|.*\n.* --> )", "", text)
    captions = webvtt.from_string(f"WEBVTT\n\n{text}").captions
    identifiers = [(caption.identifier or "").strip() for caption in captions]
    has_names = len(set(identifiers)) < len(identifiers) and are_names(identifiers)
    is_export = EXPORT_MARKER in text[:100]
    blocks = [
        Cue(caption.raw_text, parse_clock(caption.start), parse_clock(caption.end), speaker or None)
        for caption, identifier in zip(captions, identifiers, strict=True)
        for match in [_WEBEX_IDENTIFIER.match(identifier)]
        for speaker in [clean_display_name(match[1] if match else identifier * has_names)]
        # Sceneproof's own export also has cues for events and evidence.
        if not is_export or re.fullmatch(r"line-\d+", identifier)
    ]
    if is_export:
        return list(map(_parse_exported_cue, blocks))
    return _extract_name_rows(_merge_highlighted_cues(blocks))


def _parse_timed_blocks(text: str) -> list[Cue]:
    """Parse SRT, SBV and SubViewer, which have a row of two times above each cue's rows."""
    timings = list(_TIMING.finditer(text))
    blocks = []
    for index, (timing, next_timing) in enumerate(zip_longest(timings, timings[1:])):
        body = text[timing.end() : next_timing.start() if next_timing else None]
        if next_timing and timing[2] and body.endswith("\n"):
            # The next cue's number follows an empty row, or continues the sequence.
            number = re.search(r"\n([ \t]*\n)?[ \t]*(\d{1,9})\s*\Z", body)
            if number and (number[1] or (int(number[2]) == index + 2 and body[-2] != "\n")):
                body = body[: number.start()]
        blocks.append(Cue(body, parse_clock(timing[1]), parse_clock(timing[2] or timing[3])))
    return _extract_name_rows(_merge_highlighted_cues(blocks))


def _parse_exported_cue(block: Cue) -> Cue:
    """Parse a cue of Sceneproof's WebVTT export, whose only markup is the voice tag."""
    voice, _, words = block.text.strip().rpartition(">")
    speaker = html.unescape(voice.removeprefix("<v ")) or None
    return remove_origin_tags(
        Cue.from_utterance(html.unescape(words), block.start, block.end, speaker)
    )


def _merge_highlighted_cues(blocks: list[Cue]) -> list[Cue]:
    """Merge the copies of a cue that Whisper and WhisperX write to highlight each of its words."""
    highlights = [_HIGHLIGHT.search(block.text) for block in blocks]
    has_word_highlights = 3 * sum(map(bool, highlights)) >= len(blocks)
    cues: list[Cue] = []
    previous_offset = -1  # A highlight at an earlier offset starts another cue.
    for block, highlight in zip(blocks, highlights, strict=True):
        start, end = block.start or 0, block.end or 0
        block_cues = [
            replace(cue, has_explicit_speaker=bool(block.speaker))
            for cue in parse_markup(block.text, start, end, block.speaker)
        ]
        if (
            has_word_highlights
            and cues
            and [cue.text.split() for cue in block_cues] == [cues[-1].text.split()]
            and abs(start - (cues[-1].end or 0)) < 1
            and (not highlight or highlight.start() > previous_offset)
        ):
            cues[-1] = replace(cues[-1], end=end)
        else:
            cues += block_cues
            previous_offset = -1
        previous_offset = highlight.start() if highlight else previous_offset
    return cues


def _extract_name_rows(cues: list[Cue]) -> list[Cue]:
    """Use each cue's first row as its speaker, if those rows are names, as in Teams'
    transcripts.
    """
    partitions = [cue.text.strip().partition("\n") for cue in cues]
    if (
        not all(words for *_, words in partitions)
        or any(cue.has_explicit_speaker for cue in cues)
        or not are_names([name for name, *_ in partitions])
    ):
        return cues
    return [
        Cue.from_utterance(words, cue.start, cue.end, clean_display_name(name))
        for cue, (name, _, words) in zip(cues, partitions, strict=True)
    ]


def _parse_substation(text: str) -> list[Cue]:
    """Parse ASS and SSA. pysubs2 ignores the Format row, and loses text if it lists other
    fields.
    """
    fields = ["layer", "start", "end", "style", "name", "l", "r", "v", "effect", "text"]
    cues = []
    for row_type, row in re.findall(r"^[ \t]*(Format|Dialogue):(.*)", text, re.MULTILINE):
        if row_type == "Format":
            declared_fields = [
                name.strip().lower().replace("actor", "name") for name in row.split(",")
            ]
            fields = declared_fields if {"start", "end", "text"} <= set(declared_fields) else fields
            continue
        event = dict(zip(fields, row.split(",", len(fields) - 1), strict=False))
        times = [event.get(field_name, "").strip() for field_name in ("start", "end")]
        if "text" not in event or not all(re.fullmatch(CLOCK_TIME_PATTERN, time) for time in times):
            raise InputError(f"the row {row.strip()[:60]!r} cannot be read.")
        start, end = map(parse_clock, times)
        cues += parse_substation_text(event["text"], start, end, event.get("name", ""))
        check_line_count(len(cues))
    return cues


def parse_substation_text(text: str, start: float, end: float, name: str) -> list[Cue]:
    """Return the cues in the Text field `text` of an ASS event by `name`, from `start` to `end`
    seconds.
    """
    text = re.sub(r"\\p[1-9].*?(\\p0|$)", lambda drawing: "" if drawing[1] else "}", text)
    check_length(text, 10 * limits.MAX_LINE_CHARACTERS)
    text = re.sub(r"\{[^{}]*\}", "", text).replace("\\n", "\n")
    return parse_markup(text, start, end, name.strip() or None)


def _parse_microdvd(text: str, frame_rate: float | None) -> list[Cue]:
    """Parse MicroDVD, which counts frames, or MPL2, which counts tenths of a second."""
    check_line_count(text.count("\n"))
    for row in text.splitlines():
        check_length(row)
    rate_match = re.match(r"\{[01]\}\{[01]\}(\d{2,3}(?:\.\d+)?)\s", text)
    if rate_match:
        text, frame_rate = text[rate_match.end() :], float(rate_match[1])
    if text.startswith("{") and not frame_rate:
        raise InputError(
            "MicroDVD subtitles count frames, and this file states no frame rate. Open it with "
            "its video, or add a first row such as {1}{1}23.976."
        )
    format_name = "mpl2" if text.startswith("[") else "microdvd"
    return [
        cue
        for event in pysubs2.SSAFile.from_string(text, format_name, fps=frame_rate)
        for cue in parse_markup(event.text, event.start / 1000, event.end / 1000)
    ]


def _parse_sami(text: str) -> list[Cue]:
    """Parse the English or else the first language of SAMI. pysubs2 mixes languages and guesses end
    times.
    """
    text = re.split(r"</body", text, flags=re.IGNORECASE)[0]
    head, *syncs = re.split(r"<sync\s+start\s*=\s*[\"']?(\d{1,9})[^<>]*>", text, flags=re.I)
    check_line_count(text.count("<") // 10)
    paragraphs_by_language: dict[str, list[tuple[float, str]]] = defaultdict(list)
    language = ""
    for start, body in zip(syncs[::2], syncs[1::2], strict=True):
        body = re.sub(r"</sync>|<!--.{0,2000}?-->", "", " ".join(body.split()), flags=re.I)
        for paragraph in filter(str.strip, re.split(r"(?=<p[\s>])", body, flags=re.I)):
            if class_match := re.match(
                r"<p[^<>]{0,200}class\s*=\s*[\"']?([\w-]+)", paragraph, re.I
            ):
                language = class_match[1].lower()
            paragraphs_by_language[language].append((int(start) / 1000, paragraph))
    english_classes = re.findall(r"\.([\w-]{1,40})\s*\{[^{}]{0,300}lang:\s*en", head.lower())
    paragraphs = next(
        (
            paragraphs_by_language[name]
            for name in [*english_classes, *paragraphs_by_language]
            if paragraphs_by_language.get(name)
        ),
        [],
    )
    ends = infer_end_times(start for start, _ in paragraphs)
    return [
        cue
        for start, paragraph in paragraphs
        for cue in parse_markup(paragraph, start, ends[start])
    ]
