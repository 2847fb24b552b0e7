"""String substitutions that replace superseded names and mask deleted words."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import SequenceMatcher

from sceneproof.service.corrections.names import COMBINING_MARK_RANGES, UNSPACED_SCRIPT_RANGES

MASK = "[…]"

# In an unspaced script, each character is a token.
_LETTER = rf"(?:[^\W\d_{UNSPACED_SCRIPT_RANGES}]|[{COMBINING_MARK_RANGES}])"
_TOKEN = re.compile(rf"(?:{_LETTER}|\d)+|[^\W_]")
_ADJACENT_MASKS = re.compile(rf"{re.escape(MASK)}(?:\W*?{re.escape(MASK)})+")


def extract_tokens(texts: Iterable[str]) -> set[str]:
    """Return the distinct words of `texts`, with their case unchanged."""
    return {token for text in texts for token in _TOKEN.findall(text)}


def extract_token_stems(texts: Iterable[str]) -> set[str]:
    """Return the stems of the content words of `texts`."""
    return {stem for token in extract_tokens(texts) for stem in _get_stems(token)}


def build_replacer(
    replacements: Mapping[str, str], exempt: Collection[str] = ()
) -> Callable[[str], str]:
    """Return a function that applies `replacements` in one pass, to whole words in any case.

    The longest key wins. A match that is spelled exactly like a member of `exempt` is kept.
    """
    if not replacements:
        return lambda text: text
    keys = sorted(replacements, key=len, reverse=True)
    alternatives = "|".join(re.escape(key) + r"(?!\d)" * key[-1].isdigit() for key in keys)
    pattern = re.compile(rf"(?<!{_LETTER})(?:{alternatives})(?!{_LETTER})", re.IGNORECASE)
    by_lowercase = {key.lower(): value for key, value in replacements.items()}

    def replace_match(match: re.Match[str]) -> str:
        return match[0] if match[0] in exempt else by_lowercase.get(match[0].lower(), MASK)

    return lambda text: pattern.sub(replace_match, text)


def build_name_replacer(
    renames: Mapping[str, str], current_names: Collection[str], dialogue_tokens: Collection[str]
) -> Callable[[str], str]:
    """Return a function that replaces each key of `renames`, or one word of it, with its value.

    `current_names` stay intact. So does a lowercase word that is a function word or is one of
    `dialogue_tokens` ("will", "mark"), and a one-letter name, which identifies nobody.
    """

    def is_common_word(word: str) -> bool:
        return word.lower() in dialogue_tokens or not _get_stems(word)

    name_parts = {
        part: new_name
        for old_name, new_name in renames.items()
        if not any(map(str.isdigit, old_name))  # "Speaker 1" is a label without a given name.
        for part in re.findall(rf"({_LETTER}{{2,}})(?!\.|{_LETTER})", old_name)
        if not is_common_word(part)
    }
    old_names = {old: new for old, new in renames.items() if len(old) > 1 or not old.isascii()}
    kept_names = {name: name for name in (*current_names, *renames.values())}
    exempt = {name.lower() for name in old_names if is_common_word(name)}
    exempt |= {name.lower() for name in kept_names.keys() - renames.keys()}
    return build_replacer(name_parts | kept_names | old_names if renames else {}, exempt)


def mask_stems(text: str, masked_stems: Collection[str]) -> str:
    """Return `text` with `MASK` for each word whose stem is in `masked_stems`."""
    if not masked_stems:
        return text
    masked_text = _TOKEN.sub(
        lambda match: match[0] if _get_stems(match[0]).isdisjoint(masked_stems) else MASK, text
    )
    return _ADJACENT_MASKS.sub(MASK, masked_text)


def mask_deletions(old_text: str, new_text: str) -> str:
    """Return `old_text` with `MASK` for each run of words that `new_text` no longer has.

    The result never gains a word of `new_text`, because no proof was checked against that.
    """
    old_tokens, new_tokens = (_TOKEN.findall(text.lower()) for text in (old_text, new_text))
    blocks = SequenceMatcher(None, old_tokens, new_tokens).get_matching_blocks()
    kept_indexes = {start + offset for start, _, size in blocks for offset in range(size)}
    is_kept = (index in kept_indexes for index in range(len(old_text)))
    masked_text = _TOKEN.sub(lambda match: match[0] if next(is_kept) else MASK, old_text)
    return _ADJACENT_MASKS.sub(MASK, masked_text)


def _get_stems(word: str) -> frozenset[str]:
    # Imported lazily, because loading the lexicon would slow startup.
    from sceneproof.reasoning.lexical import extract_stems

    return extract_stems(word)
