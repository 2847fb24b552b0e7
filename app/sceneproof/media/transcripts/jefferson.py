"""The reader for conversation analysis transcripts in Jefferson notation."""

import re
from collections import Counter

from sceneproof.media.cues import Cue
from sceneproof.media.speakers import matches_name_pattern

# Timed pauses, micropauses, lengthened sounds, quiet speech, pitch shifts, in-breaths, latching,
# and overlap brackets that are aligned with spaces.
_DISTINCTIVE_MARK = re.compile(
    r"\(\d{0,2}\.\d{0,2}\)|[a-z]::|(?<!\d)°\w|[↑↓]|(?<!\w)\.hh|\S=$|:\s+=\w|\s{6}\[\w|\(\(\w"
)
# A name is in parentheses if it is uncertain, and needs no colon if it is in capitals.
_LABEL = re.compile(
    r"(\s*(?:->|→|=>)?\s*)(?:\((?=[^()]*\):))?([^\s:()\[\]=]{1,20}(?: [^\s:]{1,20}){0,2})"
    r"(?:\)?:(?!:)|(?<=[A-Z])(?=\s\s))(\s+|$)"
)
_OVERLAP_PAIR = re.compile(r"\[[^\[\n]*\n[^:\n]{1,30}:\s+\[")
_EXTRACT_TITLE = re.compile(r"\W*(?:Extract|Excerpt|Example|Fragment) \d")
_LABEL_INDENT_TOLERANCE = 3  # In columns.
_REPLACEMENTS = (
    # Comments, pauses, laughter within words, breaths and arrows.
    (r"\(\([^()]*(?:\([^()]*\)[^()]*)?\)\)|\(\d{0,3}[.,]\d{0,2}\)|\(\.+\)|\(\d\d?\)|->|→", " "),
    (r"\(h+\)|[\[\]⌈⌉⌊⌋°º↑↓^<>_*~#]|£(?!\d)|(?<=[^\W\d]):+|:+(?=[^\W\d])", ""),
    (r"(?<![\w'’])(?:[.·•]h+|h{2,})(?![\w'’])|=", " "),
    (r"\([\sx]*\)", "…"),  # Speech that the transcriber could not hear.
    (r"[()]", ""),
    (r"(?<=\w)¿", "?"),
    (r"\s+(?=[.,?!](?:\s|$))", ""),
)


def parse_jefferson(rows: list[str], is_numbered: bool) -> list[Cue] | None:
    """Return a cue for each turn in indented `rows`, or None if they are not in this notation.

    `is_numbered` says that the rows had numbers, which is evidence of the notation too.
    """
    rows = [row.expandtabs() for row in rows if row.strip()]
    mark_count = sum(bool(_DISTINCTIVE_MARK.search(row)) for row in rows)
    if is_numbered:
        mark_count += 2 * len(_OVERLAP_PAIR.findall("\n".join(rows))) + bool(mark_count)
    if mark_count < max(2, len(rows) / 8):
        return None
    labels = {
        index: match
        for index, row in enumerate(rows)
        if (match := _LABEL.match(row)) and (matches_name_pattern(match[2]) or len(match[3]) > 1)
    }
    label_counts = Counter(match[2] for match in labels.values())
    turn_labels = {
        index: match
        for index, match in labels.items()
        if label_counts[match[2]] > 1 or len(match[3]) > 1 or (is_numbered and match[1])
    }
    if len(turn_labels) < 2:
        return None
    # A colon also lengthens a sound, so a word is a label only in the column of the other labels.
    label_column = Counter(match.end(1) for match in turn_labels.values()).most_common(1)[0][0]
    turns: list[tuple[str, list[str]]] = []
    for index, row in enumerate(rows):
        match = labels.get(index)
        is_label = match and match.end(1) <= label_column + _LABEL_INDENT_TOLERANCE
        if match and is_label and (turns or index in turn_labels or " " not in match[2]):
            turns.append((match[2], [row[match.end() :]]))
        elif turns and not (_EXTRACT_TITLE.match(row) or (is_numbered and row[0] in "([")):
            turns[-1][1].append(row)
    return [
        Cue.from_utterance(text, None, None, speaker.strip("?") or None)
        for speaker, turn_rows in turns
        if re.search(r"\w", text := _remove_notation(" ".join(turn_rows)))
    ]


def _remove_notation(text: str) -> str:
    text = " ".join(text.split())
    for pattern, replacement in _REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    return text
