"""Shortening a proposed answer to the words that its question does not have."""

from sceneproof.reasoning.lexical import (
    AUXILIARIES,
    extract_stems,
    get_lemma,
    is_negative,
    normalize_word,
)
from sceneproof.reasoning.questions import Question

_MIN_REPEATED_STEMS = 2  # A subject and a verb; a subject alone belongs to the answer.


def shorten_answer(question: Question, answer: str) -> str:
    """Return `answer` without a start or an end that repeats `question`."""
    words, question_words = answer.split(), question.main_clause.split()[1:]
    if "or" in question_words or is_negative(question.main_clause):
        return answer
    return " ".join(_remove_suffix(_remove_prefix(words, question_words), question_words))


def _remove_prefix(words: list[str], question_words: list[str]) -> list[str]:
    """Turn "Ann sold the car in May" into "in May", for "When did Ann sell the car?"."""
    question_stems = [stem for word in question_words for stem in sorted(extract_stems(word))]
    matched_count, end = 0, 0
    for index, word in enumerate(words):
        stems = sorted(extract_stems(word))
        if is_negative(word) or stems != question_stems[matched_count:][: len(stems)]:
            break
        matched_count, end = matched_count + len(stems), index + 1 if stems else end
    remainder = words[end:]
    is_phrase = bool(remainder) and normalize_word(remainder[0]) not in AUXILIARIES
    has_negation = is_negative(" ".join(remainder[:1]))
    is_repeated = matched_count >= _MIN_REPEATED_STEMS
    return remainder if is_repeated and is_phrase and not has_negation else words


def _remove_suffix(words: list[str], question_words: list[str]) -> list[str]:
    """Turn "Ann sold the car" into "Ann", for "Who sold the car?"."""
    start = len(words) - len(question_words)
    lemmas, question_lemmas = (list(map(get_lemma, text)) for text in (words, question_words))
    is_repeated = start > 0 and lemmas[start:] == question_lemmas
    return words[:start] if is_repeated and not is_negative(" ".join(words)) else words
