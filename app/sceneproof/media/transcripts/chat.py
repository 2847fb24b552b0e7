"""The reader for TalkBank's CHAT format (`.cha`)."""

import re

from sceneproof.domain.errors import InputError
from sceneproof.media.cues import Cue, check_line_count

_TIME_BULLET = re.compile(r"[\x15•·](?:%\w+:\"[^\"\n]*\"_)?(\d{1,10})_(\d{1,10})-?[\x15•·]")
# The notation that remains in rustling's audible text.
_REPLACEMENTS = (
    (r"(?<!\S)(?:&=|\*|www\b|0(?!\S))\S*|\+[≈≋]|(?<=[^\W\d]):+", ""),
    (r"[⌈⌉⌊⌋↑↓↻°∆∇⁎⁇◉▁▔☺☻♋∬∮§∾∞⤇⤆↗↘⇗⇘→≈≋≡∙ˈˌ^]", ""),  # Conversation analysis marks.
    (r"\b(?:xxx|yyy)\b", "…"),  # Unintelligible speech.
    (r"\+\.\.\.", "..."),
    (r"\+[^\w\s]*([.?!])", r"\1"),  # Terminators for interruptions and quotations.
    (r"[‡„]", ","),
    (r"(?<=\w)[+_](?=\w)", " "),
    (r"\s+(?=[.,;?!])", ""),
)


def parse_chat(text: str) -> list[Cue]:
    """Return a cue for each main-tier utterance of the CHAT transcript `text`."""
    from rustling.chat import CHAT

    check_line_count(text.count("\n*"))
    # Editors replace the format's tabs with spaces, and older files name the media in each bullet.
    text = re.sub(r"^([*%@][^:\n]{1,40}:) +|^ +", r"\1\t", text, flags=re.MULTILINE)
    text = _TIME_BULLET.sub("\x15\\1_\\2\x15", re.sub(r"\n\s*\n", "\n", text))
    try:
        transcript = CHAT.from_strs(
            [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
        )
    except ValueError as error:
        raise InputError(f"is a CHAT file that cannot be read ({error}).") from error
    names = {person.code: person.name.replace("_", " ") for person in transcript.participants()}
    cues = []
    for utterance in transcript.utterances():
        code, words = utterance.participant or "", utterance.audible or ""
        for pattern, replacement in _REPLACEMENTS:
            words = re.sub(pattern, replacement, words)
        if re.search(r"\w", words):
            bullets = _TIME_BULLET.findall((utterance.tiers or {}).get(code, ""))
            start = int(bullets[0][0]) / 1000 if bullets else None
            end = int(bullets[-1][1]) / 1000 if bullets else None
            cues.append(Cue.from_utterance(words, start, end, names.get(code) or code))
    return cues
