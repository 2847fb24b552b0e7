"""The probabilities of one-word replies, from a completion with or without log-probabilities."""

import math
import re
from collections.abc import Sequence

from sceneproof.inference.server.connection import Token

# A reply without log-probabilities may have been a near tie, so it counts for far less than a
# confident one with them. At this value, a line proves a claim only if the NLI model agrees.
_UNSCORED_REPLY_PROBABILITY = 0.95


def extract_first_word(text: str) -> str:
    """Return the first word of `text` in lower case, without a tokenizer's whitespace symbols."""
    match = re.search(r"[^\W_ĠĊ]+", text)
    return match[0].lower() if match else ""


def compute_probabilities(
    reply: str, tokens: Sequence[Token], word_groups: Sequence[Sequence[str]]
) -> list[float]:
    """Return the probability of each of `word_groups`, or zeros if `reply` begins with none.

    `tokens` are those of `reply` with their alternatives, or empty if the server gives none.
    """
    first_word, zeros = extract_first_word(reply), [0.0] * len(word_groups)
    groups = [{word.lower() for word in words} for words in word_groups]
    matches = [first_word in words for words in groups]
    if not any(matches) or re.match(r"\W*\w [a-z]", reply):  # "A lamp" is not option A.
        return zeros
    if not tokens:
        remainder = (1 - _UNSCORED_REPLY_PROBABILITY) / max(len(groups) - 1, 1)
        return [_UNSCORED_REPLY_PROBABILITY if is_match else remainder for is_match in matches]
    for token in tokens:
        if _is_prefix(extract_first_word(token.token), first_word):
            return _sum_alternatives(token, groups) or zeros
    return zeros


def _is_prefix(token_text: str, word: str) -> bool:
    return bool(token_text) and word.startswith(token_text)


def _sum_alternatives(token: Token, groups: Sequence[set[str]]) -> list[float] | None:
    alternatives = [
        (extract_first_word(alternative.token), math.exp(min(alternative.logprob, 0)))
        for alternative in token.top_logprobs or ()
        if alternative.logprob is not None
    ]
    masses = [0.0] * len(groups)
    for token_text, probability in alternatives:
        indices = [index for index, words in enumerate(groups) if token_text in words] or [
            index
            for index, words in enumerate(groups)
            if any(_is_prefix(token_text, word) for word in words)
        ]
        for index in indices:
            masses[index] += probability / len(indices)
    if not any(masses):
        return None
    # An unlisted reply gets its upper bound, so that normalizing inflates no other.
    probabilities = [probability for _, probability in alternatives]
    upper_bound = max(min(*probabilities, 1 - sum(probabilities)), 0.0)
    masses = [mass or upper_bound for mass in masses]
    return [mass / sum(masses) for mass in masses]
