"""Lexical analysis of English: tokens, lemmas, parts of speech and content words."""

import re
from collections.abc import Collection
from functools import lru_cache

import lemminflect


def _parse_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


BE_FORMS = _parse_word_set("am is are was were")
DO_FORMS = _parse_word_set("do does did")
AUXILIARIES = (
    BE_FORMS
    | DO_FORMS
    | _parse_word_set("has have had can could will would shall should may might must")
)
DETERMINERS = _parse_word_set(
    "a an the this these those my your his her its our their some any no every each"
)
PREPOSITIONS = _parse_word_set(
    "about above across against along around at behind below beside between by down during for "
    "from in inside into like near of off on onto out outside over through to toward towards "
    "under up with without"
)
PERSONAL_PRONOUNS = _parse_word_set("he she they")
INDEFINITE_PRONOUNS = _parse_word_set(
    "someone somebody anyone anybody everyone everybody nobody person people"
)
PRONOUNS = PERSONAL_PRONOUNS | _parse_word_set(
    "i you we it there that something anything everything nothing"
)
QUESTION_WORDS = _parse_word_set("who whom whose what which where when why how")
_RELATIVE_PRONOUNS = _parse_word_set("who whom whose which that")
NEGATORS = _parse_word_set("not no never nobody nothing none neither nor cannot")
DIGITS_BY_NUMBER_WORD = {
    word: str(value)
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve".split()
    )
}
_FUNCTION_WORDS = (
    AUXILIARIES
    | DETERMINERS
    | PREPOSITIONS
    | PRONOUNS
    | QUESTION_WORDS
    | INDEFINITE_PRONOUNS
    | NEGATORS
    | _parse_word_set(
        "be been being me him us them and or but if so as than then because before after while "
        "just very really too also oh uh um well yeah okay ok hey here all another other himself "
        "herself themselves myself yourself itself whether go get gonna s d ll m re ve"
    )
)
# Nouns that need no article.
_MASS_NOUNS = _parse_word_set(
    "water milk juice wine beer coffee tea food bread snow rain smoke fire steam fog light "
    "sunlight music text grass sand ice blood money traffic liquid glass paper police laughter "
    "applause thunder space home school work "
    "red green blue yellow black white orange purple pink brown grey gray time"
)
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_CONTRACTIONS = {"can't": "can", "won't": "will", "shan't": "shall", "cannot": "can", "ain't": "is"}


def split_words(text: str) -> list[str]:
    """Return the words of `text`, without punctuation."""
    return _WORD.findall(text)


def normalize_word(word: str) -> str:
    """Return `word` in lower case, without surrounding punctuation or a clitic such as `n't`."""
    match = _WORD.search(word)
    token = match[0].lower().replace("’", "'") if match else ""
    return _CONTRACTIONS.get(token) or token.removesuffix("n't").partition("'")[0]


def normalize_text(text: str) -> str:
    """Return `text` in lower case and without punctuation."""
    return " ".join(split_words(text.lower()))


def extract_letters(text: str) -> str:
    """Return the normalized `text` without spaces, which OCR often loses."""
    return normalize_text(text).replace(" ", "")


def is_negative(text: str) -> bool:
    """Return whether `text` contains a negating word."""
    return any(
        re.search(r"n['’]t\b|\bcannot\b", word.lower()) or normalize_word(word) in NEGATORS
        for word in split_words(text)
    )


def has_relative_pronoun(text: str) -> bool:
    """Return whether a word of `text` other than the first can open a relative clause."""
    return not _RELATIVE_PRONOUNS.isdisjoint(normalize_text(text).split()[1:])


@lru_cache(maxsize=50_000)
def get_lemmas_by_tag(word: str) -> dict[str, str]:
    """Return the lemma of `word` for each part-of-speech tag; empty if the lexicon lacks it."""
    entries = lemminflect.getAllLemmas(normalize_word(word))
    return {tag: lemmas[0] for tag, lemmas in entries.items()}


def get_lemma(word: str) -> str:
    """Return the verb or else the noun lemma of `word`, and digits for a number word."""
    lemmas = get_lemmas_by_tag(word)
    lemma = lemmas.get("VERB") or lemmas.get("NOUN") or normalize_word(word)
    return DIGITS_BY_NUMBER_WORD.get(lemma, lemma)


def is_function_word(word: str) -> bool:
    """Return whether `word` or its lemma is a function word."""
    return normalize_word(word) in _FUNCTION_WORDS or get_lemma(word) in _FUNCTION_WORDS


@lru_cache(maxsize=50_000)
def extract_stems(text: str) -> frozenset[str]:
    """Return the content lemmas of `text`, cut to six letters so `robotic` matches `robotics`."""
    return frozenset(
        get_lemma(word)[:6] for word in split_words(text) if not is_function_word(word)
    )


def has_same_stems(source: str, rewrite: str) -> bool:
    """Return whether `source` and `rewrite` have equal stems and equal polarity."""
    return extract_stems(source) == extract_stems(rewrite) and is_negative(source) == is_negative(
        rewrite
    )


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether `text` has the lemmas of `phrase` in sequence, ignoring a leading article."""
    lemmas = _join_lemmas(phrase, strip_article=True)
    return bool(lemmas.strip()) and lemmas in _join_lemmas(text)


@lru_cache(maxsize=50_000)
def _join_lemmas(text: str, strip_article: bool = False) -> str:
    lemmas = [get_lemma(word) for word in split_words(text)]
    has_article = strip_article and lemmas[1:] and lemmas[0] in DETERMINERS - NEGATORS
    return f" {' '.join(lemmas[bool(has_article) :])} "


def compute_overlap(expected: frozenset[str], actual: frozenset[str]) -> float:
    """Return the fraction of `expected` that is in `actual`, or 0 if `expected` is empty."""
    return len(expected & actual) / len(expected) if expected else 0.0


def format_sentence(text: str) -> str:
    """Return `text` on one line, with an initial capital and final punctuation."""
    text = " ".join(text.split()).rstrip(" ,;:")
    is_terminated = text.rstrip("\"”'’").endswith((".", "!", "?"))
    return text[:1].upper() + text[1:] + ("" if is_terminated else ".")


def format_clause(text: str) -> str:
    """Return `text` without final punctuation, and with an initial capital only for a name."""
    text = text.strip().rstrip(".?! ")
    first_word = text.partition(" ")[0]
    keeps_capital = may_be_name(first_word) or normalize_word(first_word) == "i"
    return text if keeps_capital else text[:1].lower() + text[1:]


def may_be_name(word: str) -> bool:
    """Return whether a sentence-initial `word` can be a name: "Penny" can, and "Dogs" cannot."""
    lemmas, token = get_lemmas_by_tag(word), normalize_word(word)
    if (
        is_function_word(word)
        or token in _MASS_NOUNS
        or token in DIGITS_BY_NUMBER_WORD
        or not token.isalpha()
    ):
        return False
    return not lemmas or (lemmas.get("NOUN") == token and not token.endswith("ing"))


def extract_names(text: str, known_names: Collection[str] = ()) -> list[str]:
    """Return each run of words that are capitalised or among the lower-case `known_names`."""
    tokens = [
        word.removesuffix("'s")
        if normalize_word(word) in known_names
        or (word[:2].istitle() and word[1:2].islower() and (index or may_be_name(word)))
        else "/"
        for index, word in enumerate(split_words(text.replace(",", " and ")))
    ]
    return list(dict.fromkeys(filter(None, map(str.strip, " ".join(tokens).split("/")))))
