"""Detection of speaker labels, as distinct from other text before a colon or in brackets."""

import re
from collections import Counter
from collections.abc import Sequence

# Words that start a notice or a sentence. A label with such a prefix is not a name.
_NON_NAME_WORDS = frozenset(
    """warning caution danger notice note nb ps attention important error alert tip hint reminder
    update breaking news chapter part act scene episode season step rule lesson fact example
    question answer problem solution reason result conclusion summary title subject topic re date
    time location place source translation translator subtitles captions transcript sync copyright
    http https remember listen look see first second third finally next last one two three number
    plan option status mission target objective destination password code name age total price
    today tonight tomorrow previously meanwhile now then so and but or well okay ok yes no please
    i i'm it it's that that's this here here's there you we he she they what why how to in on at
    from for with if quote translated directed written""".split()
)
_SOUND_WORDS = re.compile(
    r"\b(?:(?:laugh|sigh|gasp|groan|grunt|scream|shout|yell|whisper|cough|sob|chuckl|giggl|scoff"
    r"|sniff|snor|pant|moan|cheer|clap|knock|beep|buzz|bark|growl|roar|crash|bang|thud|click|slam"
    r"|stammer|stutter|mumbl|mutter|exhal|inhal|whistl|yawn|sneez|paus|shriek|whimper|gulp|ring"
    r"|chim|exclaim|squeal|clear|speak|smil|nod|enter|continu|cri|echo|hum|sing|play|open|clos)"
    r"(?:e|e?s|ed|ter)?|\w{3,}ing|music|applause|silence|static|inaudible|indistinct|crosstalk"
    r"|unintelligible|thunder|gunshots?|gunfire|explosions?|footsteps|sirens?|alarm|noise|bleep"
    r"|phone|door|doorbell|bell|softly|quietly|loudly|angrily|muffled|english|spanish|french)\b",
    re.IGNORECASE,
)
_NAME_PARTICLES = frozenset("and & of the de la le van von der bin al on".split())
_NAME = r"[^\W\d_][\w.'’&#/, -]{0,39}?"
_BRACKETED_TEXT = r"[(\[][^()\[\]]{1,80}[)\]]"
_COLON_LABEL = re.compile(rf"({_NAME}) ?({_BRACKETED_TEXT})? ?(?::(?!//|\d\d\b|\\)|：) ?")
_ENCLOSED_LABEL = re.compile(rf"[(\[] ?({_NAME}) ?(?:: ?[)\]]|[)\]]:) ?")
_STAGE_DIRECTION = re.compile(r" (?:on|off|over|voice|(?!say|tell|ask)[a-z]+ing)\b.*")
_BRACKETED_LABEL = re.compile(rf"\[ ?({_NAME}) ?\] ?")
# Meeting display names are free text: "jo's iPhone", "Ravi | Coast Desk", "+44 7700".
_DISPLAY_NAME_LABEL = re.compile(r"((?:(?!//|: )[^\n]){1,80}): ")
DIARIZATION_LABEL = re.compile(r"speaker[ _](?:\d{1,3}|undefined|unknown)", re.IGNORECASE)
OVERLAP_MARK = re.compile(r"(?<![:/])//(?:([^\W\d_][\w .'’-]{0,39}):(?!\d))?")


class SpeakerLabels:
    """Classifies labels by their frequency in all `rows` of a file, because names recur and
    headings seldom do.
    """

    def __init__(self, rows: Sequence[str], is_timed: bool = False) -> None:
        display_names = [
            clean_display_name(match[1])
            for row in rows
            if (match := _DISPLAY_NAME_LABEL.match(row))
        ]
        self._display_name_counts = Counter(
            display_names if 5 * len(display_names) >= 3 * len(rows) > 3 else ()
        )
        self._is_timed = is_timed
        self._is_meeting = is_timed and len(rows) == len(display_names) > len(
            self._display_name_counts
        )
        labels = [match[1] for row in rows if (match := _COLON_LABEL.match(row))]
        self._label_counts = Counter(labels)
        self._is_mostly_labelled = 2 * len(labels) >= len(rows) > 1
        self._has_labels = 20 * len(labels) >= len(rows)
        self._is_upper_case = sum(row.isupper() for row in rows) > len(rows) / 2

    def split_label(self, row: str) -> tuple[str | None, str]:
        """Return the speaker that `row` starts with, or None, and the remainder of the row."""
        if (match := _ENCLOSED_LABEL.match(row)) and _may_be_name(match[1]):
            return match[1], row[match.end() :]
        colon_match = _COLON_LABEL.match(row)
        if (match := _DISPLAY_NAME_LABEL.match(row)) and not (
            colon_match and self.find_recurring_speaker(colon_match[1])
        ):
            displayed_name = clean_display_name(match[1])
            if self._is_display_name(displayed_name) and not (
                colon_match and colon_match.end() < match.end()
            ):
                return displayed_name, row[match.end() :]
        if (
            (match := _BRACKETED_LABEL.match(row))
            and _is_name(match[1])
            and not _SOUND_WORDS.search(match[1])
        ):
            return match[1], row[match.end() :]
        if colon_match:
            label, words = colon_match[1], row[colon_match.end() :]
            if name := self.find_recurring_speaker(label) or (
                label if self._is_speaker_label(label, words) else None
            ):
                return name, words
        return None, row

    def find_recurring_speaker(self, label: str) -> str | None:
        """Return the recurring speaker that `label` names, as "Ann" and "Ann on the phone" do, or
        None.
        """
        name = _STAGE_DIRECTION.sub("", label)
        return name if self._label_counts[name] > 1 and _is_name(name) else None

    def _is_display_name(self, name: str) -> bool:
        """Return whether `name` is a meeting display name.

        If most rows have a label, it need not look like a name.
        """
        count, words = self._display_name_counts[name], name.split()
        if not count or not words or not (self._is_meeting or _may_be_name(words[0])):
            return False
        is_clause = len(words) > (3 if self._is_meeting else 1) and name[1:].islower()
        return count > 1 or (not is_clause and (self._is_timed or matches_name_pattern(name)))

    def _is_speaker_label(self, label: str, words: str) -> bool:
        if not _may_be_name(label):
            return False
        if not _is_name(label):  # In lower case, or in a script without capitals.
            return (
                self._is_mostly_labelled
                and self._label_counts[label] > 1
                and len(label.split()) <= 2
            )
        if self._is_mostly_labelled:
            return True
        is_upper_case = label.isupper() and not self._is_upper_case
        return is_upper_case or (
            self._has_labels and not words[:1].islower() and len(label.split()) <= 2
        )


def clean_display_name(label: str) -> str:
    """Return `label` without trailing parentheses, such as pronouns."""
    return " ".join(re.sub(r"(?<=\S) ?(?:\([^()]*\) ?)+$", "", label.strip()).split())


def matches_name_pattern(text: str) -> bool:
    """Return whether `text` has the form of a name: a few capitalized words and no sentence
    punctuation.
    """
    words = clean_display_name(text).split()
    return bool(DIARIZATION_LABEL.fullmatch(text)) or (
        0 < len(words) <= 6
        and words[0][0].isalpha()
        and not re.search(r"[?!:…。？！，、]|[.,;]$", " ".join(words).removesuffix("r."))
        and all(not word[0].islower() or word in _NAME_PARTICLES for word in words)
    )


def are_names(texts: Sequence[str]) -> bool:
    """Return whether `texts`, one from each turn, are speakers' names: short, and some
    recurring.
    """
    counts = Counter(texts)
    name_like_count = sum(count for text, count in counts.items() if matches_name_pattern(text))
    # In a few turns no name need recur, and then only lower-case letters distinguish a name from an
    # exclamation.
    is_recurring = 3 * len(counts) <= 2 * len(texts) or (
        1 < name_like_count == len(texts) <= 8
        and all(text[1:] != text[1:].upper() for text in texts)
    )
    if texts and all(map(DIARIZATION_LABEL.fullmatch, counts)):
        return True
    return (
        is_recurring
        and 2 * name_like_count > len(texts)
        and all(len(text) <= 80 for text in counts)
    )


def _may_be_name(label: str) -> bool:
    words = label.lower().replace("’", "'").replace(",", " ").split()
    # "I" alone is the interviewer.
    return label == "I" or (
        0 < len(words) <= 5 and words[0].replace(".", "") not in _NON_NAME_WORDS
    )


def _is_name(label: str) -> bool:
    return (
        _may_be_name(label)
        and label[0].isupper()
        and all(not word[0].islower() or word in _NAME_PARTICLES for word in label.split())
    )
