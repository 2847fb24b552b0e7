"""Merging of word-level lines into sentences, and splitting of lines with overlapping speakers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import TypeVar

from sceneproof.domain.clip import Line
from sceneproof.media.cues import SENTENCE_END, Cue
from sceneproof.media.speakers import OVERLAP_MARK

_Word = TypeVar("_Word", Cue, Line)

_MAX_WORD_SECONDS = 0.8  # A caption in a script without spaces lasts longer.
_MAX_PAUSE_SECONDS = 1.0
_MAX_SENTENCE_CHARACTERS = 400


def split_overlaps(lines: Sequence[Line]) -> Iterator[Line]:
    """Split `lines` at noScribe's inline interruptions, as in `Ann: I went //Bo: Where?// home.`"""
    if not any(name for line in lines for name in OVERLAP_MARK.findall(line.text)):
        yield from lines
        return
    for line in lines:
        leading_text, *overlap_parts = OVERLAP_MARK.split(line.text)
        for name, words in [
            (None, leading_text),
            *zip(overlap_parts[::2], overlap_parts[1::2], strict=True),
        ]:
            if words.strip():
                yield replace(line, text=words.strip(), speaker=name or line.speaker)


def merge_word_lines(lines: Sequence[Line]) -> list[Line]:
    """Merge `lines` up to each sentence end or pause, if nearly every line is a single word."""
    durations = [line.span.end - line.span.start for line in lines if line.span]
    word_lines = [line for line in lines if " " not in line.text]
    if (
        len(durations) < 8
        or len(word_lines) < 0.9 * len(lines)
        or median(durations) > _MAX_WORD_SECONDS
        or 2 * sum(bool(SENTENCE_END.search(line.text)) for line in word_lines) > len(word_lines)
    ):
        return list(lines)
    return join_words(lines, lambda line: (line.speaker, line.sound), _MAX_PAUSE_SECONDS)


def join_words(
    words: Iterable[_Word], key: Callable[[_Word], object], max_pause_seconds: float
) -> list[_Word]:
    """Join `words` up to a sentence end, a change of `key` or a pause over `max_pause_seconds`."""
    sentences: list[_Word] = []
    for word in words:
        if (
            sentences
            and key(previous := sentences[-1]) == key(word)
            and not SENTENCE_END.search(previous.text[-2:])
            and (word.start or 0) - (previous.end or 0) <= max_pause_seconds
            and len(previous.text) <= _MAX_SENTENCE_CHARACTERS
        ):
            sentences[-1] = replace(previous, text=f"{previous.text} {word.text}", end=word.end)
        else:
            sentences.append(word)
    return sentences
