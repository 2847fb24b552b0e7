"""Language identification for tracks, file names and dialogue."""

import re
from collections.abc import Sequence

from iso639 import Lang, is_language

from sceneproof.domain.clip import Line

# Common in English of any register, and not common words of other languages.
_COMMON_ENGLISH_WORDS = frozenset(
    """the you your and that what this with it not have are but they she his him how why who
    there would could should about just know like yeah right get got going gonna wanna gotta
    ain don didn doesn isn wasn can were been from out when where which
    because think really""".split()
)
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 8000
_NON_LATIN_LETTER = re.compile(r"[^\W\x00-\u024f]")
_MIN_WORDS = 5
_MIN_LOG_LIKELIHOOD_MARGIN = 20.0  # Relative to English.


def get_language_name(code: str) -> str | None:
    """Return the English name for a `code` such as `de`, `ger`, `pt-BR` or `German`, or None."""
    code = re.split(r"[-_]", code)[0]
    code = code.lower() if len(code) <= 3 else code.title()
    if not is_language(code):
        return None
    language = Lang(code)
    # Accept only two-letter codes, because most three-letter strings are valid language codes.
    if not language.pt1 and code not in {"yue", "haw", "fil"}:
        return None
    return re.sub(r" \(.*|^Modern ", "", language.name)


def detect_dialogue_language(lines: Sequence[Line]) -> str | None:
    """Return the main language of `lines`, or None if there is too little text to identify it."""
    spoken_texts = [line.text for line in lines if not line.sound]
    text = " ".join(spoken_texts[:: len(spoken_texts) // _SAMPLE_LINES + 1])[:_SAMPLE_CHARACTERS]
    words = re.findall(r"[^\s\d!-/:-@\[-`{-~¡¿«»‐-‧]+", text)
    english_words = [word for word in words if word.lower() in _COMMON_ENGLISH_WORDS]
    if len("".join(english_words)) > 0.12 * len("".join(words)):
        return "English"
    # Names do not indicate the language, and a repeated word counts once.
    distinct_words = dict.fromkeys(word.lower() for word in words if not word.istitle())
    text = " ".join(distinct_words)
    if len(distinct_words) < _MIN_WORDS and len(_NON_LATIN_LETTER.findall(text)) < _MIN_WORDS:
        return None

    # Imported lazily: it takes about 0.3 s and 100 MB, and most English dialogue does not need it.
    import py3langid

    scores = dict(py3langid.rank(text))
    if scores["en"] == max(scores.values()):
        return "English"
    best_code = next(code for code in scores if get_language_name(code))
    return (
        get_language_name(best_code)
        if scores[best_code] - scores["en"] > _MIN_LOG_LIKELIHOOD_MARGIN
        else None
    )
