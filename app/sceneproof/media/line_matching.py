"""Matching of the lines of two versions of a transcript."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, wraps
from operator import attrgetter
from typing import TypeAlias, TypeVar

from sceneproof.domain.clip import Line
from sceneproof.domain.records import Transcript

T = TypeVar("T")
Lines: TypeAlias = tuple[Line, ...]

# In scripts without spaces, each character counts as a word.
_WORD_PATTERN = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+")
_MIN_SIMILARITY = 0.7  # `SequenceMatcher.ratio` of two texts that count as one edited line.
_SEARCH_RADIUS = 8  # Lines on either side of its expected index at which an edited line is sought.
_MAX_COMPARED_LENGTH = 500  # Characters. A longer text is compared by words, which is faster.
_MIN_MOVED_LENGTH = 20  # Characters. A shorter text, such as "Yes.", can recur by chance.
_TIMED_KEY = attrgetter("text", "speaker", "start")


def _cache_by_identity(function: Callable[[Lines, Lines], T]) -> Callable[[Lines, Lines], T]:
    """Memoize `function` by the identity of its arguments, since hashing every line is slow."""

    @lru_cache(16)
    def get_slot(*_: int) -> list[tuple[T, Lines, Lines]]:
        return []

    @wraps(function)
    def call_once(old_lines: Lines, new_lines: Lines) -> T:
        # The slot refers to the arguments, so their IDs are not reused while it exists.
        if not (slot := get_slot(id(old_lines), id(new_lines))):
            slot.append((function(old_lines, new_lines), old_lines, new_lines))
        return slot[0][0]

    return call_once


def is_version_of(first: Transcript, second: Transcript) -> bool:
    """Return whether `first` and `second` are versions of one subtitle or transcript file."""
    if any(line.machine for line in (*first.lines, *second.lines)):
        return False
    return first.origin == second.origin or has_majority_word_overlap(first.lines, second.lines)


def has_majority_word_overlap(old_lines: Lines, new_lines: Lines) -> bool:
    """Return whether more than half of the words of the shorter transcript are in the other."""
    shorter_trigrams, longer_trigrams = sorted(map(_list_trigrams, (old_lines, new_lines)), key=len)
    longer_trigram_set = set(longer_trigrams)
    starts = [
        index for index, trigram in enumerate(shorter_trigrams) if trigram in longer_trigram_set
    ]
    covered_indexes = {start + offset for start in starts for offset in range(3)}
    return 2 * len(covered_indexes) > len(shorter_trigrams) + 2


@_cache_by_identity
def match_words(old_lines: Lines, new_lines: Lines) -> list[list[int | None]]:
    """Map each word of each of `old_lines` to the index in `new_lines` that has it, or None."""
    # Imported lazily, because it loads NumPy.
    from sceneproof.media.alignment import match_word_lines

    return match_word_lines(old_lines, new_lines)


@_cache_by_identity
def match_lines(old_lines: Lines, new_lines: Lines) -> dict[int, int]:
    """Map each index of `old_lines` to the index of the same line in `new_lines`.

    The line may have been edited, retimed or moved. A deleted line has no entry.
    """
    matches: dict[int, int] = {}

    def match_ranges(
        old_range: range, new_range: range, keys: Sequence[Callable[[Line], Hashable]]
    ) -> None:
        if not keys:
            matches.update(
                _match_similar_lines(old_lines, new_lines, old_range, new_range, moved_matches)
            )
            return
        old_keys = [keys[0](old_lines[index]) for index in old_range]
        new_keys = [keys[0](new_lines[index]) for index in new_range]
        for tag, *bounds in SequenceMatcher(None, old_keys, new_keys).get_opcodes():
            old_part, new_part = old_range[slice(*bounds[:2])], new_range[slice(*bounds[2:])]
            if tag == "equal":
                matches.update(zip(old_part, new_part, strict=True))
            elif tag == "replace":
                match_ranges(old_part, new_part, keys[1:])

    moved_matches = _match_unique_lines(old_lines, new_lines)
    # Times disambiguate repeated lines, except in a retimed file, where they match only by chance.
    unchanged_count = len({*map(_TIMED_KEY, old_lines)} & {*map(_TIMED_KEY, new_lines)})
    timed_keys = [_TIMED_KEY] if 2 * unchanged_count > len(old_lines) else []
    keys = [*timed_keys, attrgetter("text", "speaker"), attrgetter("text")]
    match_ranges(range(len(old_lines)), range(len(new_lines)), keys)
    return matches | moved_matches


def _list_trigrams(lines: Lines) -> list[tuple[str, str, str]]:
    words = _WORD_PATTERN.findall(" ".join(line.text for line in lines).casefold())
    return list(zip(words, words[1:], words[2:], strict=False))


def _match_unique_lines(old_lines: Sequence[Line], new_lines: Sequence[Line]) -> dict[int, int]:
    """Match the long texts that occur exactly once in each version, at any index."""
    old_counts = Counter(line.text for line in old_lines)
    new_counts = Counter(line.text for line in new_lines)
    new_indexes = {line.text: index for index, line in enumerate(new_lines)}
    return {
        index: new_indexes[line.text]
        for index, line in enumerate(old_lines)
        if len(line.text) >= _MIN_MOVED_LENGTH
        and old_counts[line.text] == new_counts[line.text] == 1
    }


def _match_similar_lines(
    old_lines: Sequence[Line],
    new_lines: Sequence[Line],
    old_range: range,
    new_range: range,
    moved_matches: dict[int, int],
) -> dict[int, int]:
    """Match the lines of two ranges that share no text, the most similar pair first."""
    scored_pairs = []
    for offset, old_index in enumerate(old_range):
        center = offset * len(new_range) // len(old_range)
        for new_index in new_range[max(center - _SEARCH_RADIUS, 0) : center + _SEARCH_RADIUS + 1]:
            similarity = _compute_similarity(old_lines[old_index], new_lines[new_index])
            if similarity >= _MIN_SIMILARITY:
                scored_pairs.append((-similarity, old_index, new_index))
    matches: dict[int, int] = {}
    used_indexes = set(moved_matches.values()) if scored_pairs else set()
    for _, old_index, new_index in sorted(scored_pairs):
        if (
            old_index not in matches
            and old_index not in moved_matches
            and new_index not in used_indexes
        ):
            matches[old_index] = new_index
            used_indexes.add(new_index)
    return matches


def _compute_similarity(old_line: Line, new_line: Line) -> float:
    """Equal times identify a line whatever its text, but rank below a similar text."""
    texts: list[Sequence[str]] = [old_line.text.casefold(), new_line.text.casefold()]
    if max(map(len, texts)) > _MAX_COMPARED_LENGTH:
        texts = [str(text).split() for text in texts]
    matcher = SequenceMatcher(None, texts[0], texts[1], autojunk=False)
    has_same_span = old_line.span is not None and old_line.span == new_line.span
    ratio = matcher.ratio() if matcher.quick_ratio() >= _MIN_SIMILARITY else 0.0
    return max(ratio, _MIN_SIMILARITY * has_same_span)
