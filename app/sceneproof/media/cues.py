"""The cue record, removal of subtitle markup, and checks of input limits."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Self

from sceneproof.domain.errors import InputError
from sceneproof.domain.formatting import format_origin_tags
from sceneproof.media import limits


@dataclass(frozen=True, slots=True)
class Cue:
    """A unit of subtitle text, with times in seconds.

    `text` has a row for each displayed row, and may hold the words of several speakers.
    """

    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    has_explicit_speaker: bool = False  # If true, the text is not searched for a label.
    is_sound: bool = False  # If true, the format marks the text as a description.
    is_machine_transcribed: bool = False

    @classmethod
    def from_utterance(
        cls, text: str, start: float | None, end: float | None, speaker: str | None
    ) -> Self:
        """Build a cue from separate fields, with `start` and `end` in seconds.

        A zero duration is extended so that the cue is not dropped.
        """
        if start is not None and end == start:
            end = start + _MIN_CUE_SECONDS
        return cls(" ".join(text.split()), start, end, speaker, has_explicit_speaker=bool(speaker))


SENTENCE_END = re.compile(r"[.?!…。？！][\"'”’]?$")
LAST_CUE_SECONDS = 4.0  # For formats in which a cue ends when the next begins.
_MIN_CUE_SECONDS = 0.01

# Only tags that subtitle formats have, or that are closed, so that "<Enter>" and "2<3" stay text.
_KNOWN_TAG = re.compile(
    r"</?\s?(?:[ibusp]|em|strong|font|span|div|ruby|lang|c|v)(?:[.\s][^<>]{0,300})?>"
    r"|<\d[\d:.]{4,14}>"
    r"|<rt>[^<>]{0,100}(?:</rt>)?"
    r"|\{\\[^{}]{0,1000}\}"
    r"|\{[yfscphYFSCPH]:[^{}]{0,100}\}",
    re.IGNORECASE,
)
_ANY_TAG = re.compile(r"</?(\w{1,30})(?: [^<>]{0,300})?>")
_CLOSING_TAG = re.compile(r"</(\w{1,30})>")
_LINE_BREAK = re.compile(r"<br\s?/?>|\[br\]|(?-i:\\N)", re.IGNORECASE)
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]{1,100})?\s([^<>]{1,100})>")
_PRONOUNS = re.compile(r" \(\w+(?:/\w+)+\)$")
_ENTITY = re.compile(r"&#?\w{2,8};")  # With its semicolon: "R&D" and "&copy=1" are text.


def parse_markup(text: str, start: float, end: float, speaker: str | None = None) -> list[Cue]:
    """Return a cue from `start` to `end` seconds for each voice in `text`, without its HTML, WebVTT
    or ASS tags.
    """
    check_length(text, 10 * limits.MAX_LINE_CHARACTERS)
    leading_text, *voice_parts = _VOICE_TAG.split(text)
    voices = [(speaker, leading_text), *zip(voice_parts[::2], voice_parts[1::2], strict=True)]
    return [
        Cue(plain_text, start, end, name and _PRONOUNS.sub("", html.unescape(name)))
        for name, words in voices
        if (plain_text := _strip_markup(words)).strip()
    ]


def _strip_markup(text: str) -> str:
    text = _KNOWN_TAG.sub("", _LINE_BREAK.sub("\n", text)).replace("\\h", " ")
    closed_tags = set(_CLOSING_TAG.findall(text))
    text = _ANY_TAG.sub(lambda tag: "" if tag[1] in closed_tags else tag[0], text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def remove_origin_tags(cue: Cue) -> Cue:
    """Remove the origin tags that Sceneproof's exports append to the text of `cue`, and set its
    machine flag from them.
    """
    text = cue.text.strip()
    origin_flags = next(
        origin_flags
        for origin_flags in product((True, False), repeat=2)
        if text.endswith(format_origin_tags(*origin_flags))
    )
    return replace(
        cue,
        text=text.removesuffix(format_origin_tags(*origin_flags)),
        is_machine_transcribed=origin_flags[0],
    )


def check_length(text: str, limit: int = limits.MAX_LINE_CHARACTERS) -> None:
    """Raise `InputError` if `text` has more than `limit` characters."""
    if len(text) > limit:
        raise InputError(
            f"the line that begins {text[:30]!r} has {len(text):,} characters, and the limit is "
            f"{limits.MAX_LINE_CHARACTERS:,}."
        )


def check_limit(count: int, limit: int, unit: str) -> None:
    """Raise `InputError` if `count` exceeds `limit`. `unit` is the plural noun that is counted."""
    if count > limit:
        raise InputError(f"has more than {limit:,} {unit}, which is the limit.")


def check_byte_count(byte_count: int) -> None:
    """Raise `InputError` if `byte_count` exceeds the size limit for subtitles and transcripts."""
    if byte_count > limits.MAX_SUBTITLE_BYTES:
        raise InputError(
            f"is over {limits.MAX_SUBTITLE_BYTES // 2**20} MB, the limit for dialogue."
        )


def check_line_count(count: int) -> None:
    """Raise `InputError` if `count` exceeds the limit on the number of lines."""
    check_limit(count, limits.MAX_LINES, "lines")


def infer_end_times(starts: Iterable[float]) -> dict[float, float]:
    """Map each of `starts` to the next later start, in seconds, for formats that state no end
    times.
    """
    times = sorted(set(starts))
    return dict(pairwise([*times, max(times, default=0) + LAST_CUE_SECONDS]))
