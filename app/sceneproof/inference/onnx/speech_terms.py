"""Copying only the names and terms from a decoding that was prompted with them.

A prompt also makes Whisper skip sentences, and output the prompt's words during silence.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from sceneproof.domain.clip import Line

_MAX_REPLACED_WORDS = 3  # One term may replace this many words, as "Solberg" does "so little bug".
# Character similarity. Below this, the prompt has replaced an unrelated word.
_MIN_SIMILARITY = 0.4


def apply_terms(lines: Sequence[Line], prompted_text: str, prompt: str) -> list[Line]:
    """Return `lines` with words replaced by the similar terms of `prompt` that `prompted_text` has.

    `lines` were decoded without the prompt, and `prompted_text` is the same audio decoded with it.
    """
    terms = set(map(_normalize_word, prompt.split()))
    words = [line.text.split() for line in lines]
    word_positions = [
        (line_index, word_index)
        for line_index, line in enumerate(words)
        for word_index in range(len(line))
    ]
    unprompted_words, prompted_words = (
        [word for line in words for word in line],
        prompted_text.split(),
    )
    matcher = SequenceMatcher(
        None,
        [*map(_normalize_word, unprompted_words)],
        [*map(_normalize_word, prompted_words)],
        autojunk=False,
    )
    for operation, start, stop, prompted_start, prompted_stop in matcher.get_opcodes():
        if operation != "replace":
            continue
        for term in (
            word
            for word in prompted_words[prompted_start:prompted_stop]
            if _normalize_word(word) in terms
        ):
            candidates = [
                (
                    _compute_similarity(unprompted_words[run_start:run_stop], term),
                    run_start,
                    run_stop,
                )
                for run_start in range(start, stop)
                for run_stop in range(run_start + 1, min(run_start + _MAX_REPLACED_WORDS, stop) + 1)
                if word_positions[run_start][0] == word_positions[run_stop - 1][0]
                and not terms & set(map(_normalize_word, unprompted_words[run_start:run_stop]))
            ]
            similarity, run_start, run_stop = max(candidates, default=(0, 0, 0))
            if similarity >= _MIN_SIMILARITY:
                # The unprompted punctuation is kept.
                leading_punctuation, trailing_punctuation = (
                    _split_punctuation(unprompted_words[run_start])[0],
                    _split_punctuation(unprompted_words[run_stop - 1])[2],
                )
                for position in range(run_start, run_stop):
                    words[word_positions[position][0]][word_positions[position][1]] = ""
                words[word_positions[run_start][0]][word_positions[run_start][1]] = (
                    leading_punctuation + _split_punctuation(term)[1] + trailing_punctuation
                )
                start = run_stop
    return [
        replace(line, text=" ".join(filter(None, line_words)))
        for line, line_words in zip(lines, words, strict=True)
    ]


def _split_punctuation(word: str) -> tuple[str, ...]:
    """Return the leading punctuation, the word and the trailing punctuation."""
    match = re.fullmatch(r"(\W*)(.*?)((?:['’]s)?\W*)", word)
    return match.groups() if match else ("", word, "")


def _normalize_word(word: str) -> str:
    return _split_punctuation(word)[1].casefold()


def _compute_similarity(words: Sequence[str], term: str) -> float:
    return SequenceMatcher(
        None, "".join(map(_normalize_word, words)), _normalize_word(term)
    ).ratio()
