"""A three-way merge of the words of one line."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

# A word, or any other character, with its trailing spaces. Thai and CJK are split by character.
_TOKEN = re.compile(r"(?:[^\W\u0e00-\u0eff\u2e80-\ud7ff]+|.)\s*", re.DOTALL)


class _Hunk(NamedTuple):
    """The `tokens` that replace the range from `start` to `stop` of the base text's tokens."""

    start: int
    stop: int
    tokens: list[str]


def merge_text(base: str, corrected: str, current: str) -> tuple[str, bool]:
    """Apply the changes from `base` to `corrected` to `current`, another revision of `base`.

    Return the merged text, and whether any change was omitted because `current` conflicts with it.
    """
    if current in (base, corrected):
        return corrected, False
    tokens = _TOKEN.findall(base)
    current_hunks = _list_hunks(tokens, current)
    hunks = [hunk for hunk in _list_hunks(tokens, corrected) if hunk not in current_hunks]
    applicable_hunks = [
        hunk for hunk in hunks if not any(_is_conflict(hunk, other) for other in current_hunks)
    ]
    for hunk in sorted((*applicable_hunks, *current_hunks), reverse=True):
        tokens[hunk.start : hunk.stop] = hunk.tokens
    return "".join(tokens), applicable_hunks != hunks


def _list_hunks(base_tokens: list[str], text: str) -> list[_Hunk]:
    tokens = _TOKEN.findall(text)
    opcodes = SequenceMatcher(None, base_tokens, tokens).get_opcodes()
    return [
        _Hunk(start, stop, tokens[new_start:new_stop])
        for tag, start, stop, new_start, new_stop in opcodes
        if tag != "equal"
    ]


def _is_conflict(first: _Hunk, second: _Hunk) -> bool:
    """Adjacent hunks conflict if they add the same word, which the merge would repeat."""
    if first.stop < second.start or second.stop < first.start:
        return False
    is_overlap = first.start < second.stop and second.start < first.stop
    return is_overlap or first[:2] == second[:2] or not set(first.tokens).isdisjoint(second.tokens)
