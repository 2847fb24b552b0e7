"""Removal of page layout from text: page numbers, running heads, row numbers and wrapping."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from itertools import pairwise

from sceneproof.media.cues import SENTENCE_END
from sceneproof.media.speakers import SpeakerLabels, matches_name_pattern
from sceneproof.media.timecodes import CLOCK_TIME_PATTERN
from sceneproof.media.transcripts.timestamps import INLINE_TIMESTAMP, Timestamp

MAX_PARAGRAPH_CHARACTERS = 2000  # Beyond this length, the next row starts a new line.

_BARE_PAGE_NUMBER = re.compile(r"[-–—\[( ]*(\d{1,4})[-–—\]). ]*")
_NAMED_PAGE_NUMBER = re.compile(
    r"(?:.*\W)?(?:Page|PAGE|(?<=[,|–-] )page|Seite|Página) (\d{1,4})(?: \w+ \d+)?\W*"
)
_PAGE_NUMBER_IN_HEAD = re.compile(r"(\d{1,4})(?: ?/ ?\d+| of \d+|\s\D+)|.*\s(\d{1,4})(?: [-–])?")
_TIMED_TURN = re.compile(rf"\W?{CLOCK_TIME_PATTERN}\W+\w[^:]{{0,40}}: ")
_ROW_NUMBER = re.compile(r"\s*(\d{1,5})[.)]?(?=\s|$|->|→)")
_MIN_PAGE_ROWS = 4
_MAX_MARGIN_ROWS = 3
_WRAP_WIDTHS = range(30, 161)  # In characters.
_FULL_ROW_RATIO = 0.8  # Below 1, because rows in a proportional font differ in length.


def remove_page_margins(text: str) -> str:
    """Return `text` without form feeds, page numbers, and headers and footers that recur."""
    rows = text.replace("\f", "\n\f\n").split("\n")
    indices = [index for index, row in enumerate(rows) if row.strip() or row == "\f"]
    texts = [" ".join(rows[index].split()) for index in indices]  # A form feed becomes "".
    speakers = SpeakerLabels(texts)
    margins = _find_page_numbers(texts, speakers) | {
        index for index, row in enumerate(texts) if not row
    }
    if not margins:
        return text
    # A running head may contain the page number at any position.
    keys = [
        row if re.search(rf"{CLOCK_TIME_PATTERN}|^[\W\d]*$", row) else re.sub(r"\d+", "#", row)
        for row in texts
    ]
    key_counts = Counter(keys)
    for _ in range(_MAX_MARGIN_ROWS):
        # A header or footer is always on the same side of the page break.
        neighbours = {
            (index + side, side)
            for index in {-1, *margins, len(texts)}
            for side in (-1, 1)
            if 0 <= index + side < len(texts) and index + side not in margins
        }
        edge_counts = Counter((keys[index], side) for index, side in neighbours)
        margins |= {
            index
            for index, side in neighbours
            # A title page may have the running head once more.
            if edge_counts[keys[index], side] >= max(2, key_counts[keys[index]] - 1)
            and not speakers.find_recurring_speaker(speakers.split_label(texts[index])[0] or "")
            and not SENTENCE_END.search(texts[index].rpartition(" ")[2] * (len(texts[index]) < 20))
        } | {index for index, _ in neighbours if texts[index] == texts[0] and 0 in margins}
    removed_indices: set[int] = set()
    bounds = [-1, *indices, len(rows)]
    for index in margins:  # The empty rows around a page break do not end a paragraph.
        removed_indices.update(range(bounds[index] + 1, bounds[index + 2]))
    return "\n".join(row for index, row in enumerate(rows) if index not in removed_indices)


def _find_page_numbers(texts: list[str], speakers: SpeakerLabels) -> set[int]:
    """Return the indices of rows that differ only in a number, which counts up page by page."""
    has_turns = any(
        speakers.find_recurring_speaker(text.partition(": ")[0]) or _TIMED_TURN.match(text)
        for text in texts
        if ": " in text
    )
    sequences: defaultdict[str, dict[int, list[int]]] = defaultdict(dict)
    page_numbers = set()
    for index, text in enumerate(texts):
        if (
            len(text) > 120
            or speakers.find_recurring_speaker(text.partition(":")[0])
            or re.search(CLOCK_TIME_PATTERN, text)
        ):
            continue
        is_at_form_feed = "" in texts[max(index - 1, 0) : index + 2]
        match = _BARE_PAGE_NUMBER.fullmatch(text) or _NAMED_PAGE_NUMBER.fullmatch(text)
        is_last = index == len(texts) - 1
        is_second_head = re.search(r"[,|–-] [Pp]age 2$", text)  # The first page often has none.
        if match and (
            is_at_form_feed or (has_turns and (text[0] in "P-" or is_last or is_second_head))
        ):
            page_numbers.add(index)
        if not match and (has_turns or is_at_form_feed or is_last):
            match = _PAGE_NUMBER_IN_HEAD.fullmatch(text)
        if match:
            number = int(match[match.lastindex or 1])
            sequence_by_end = sequences[re.sub(r"\d+", "#", text)]
            # Odd and even pages may have different heads.
            step = 2 if number - 1 not in sequence_by_end and re.search(r"[^\W\d]", text) else 1
            sequence = sequence_by_end.get(number - step, [])
            # A later page may be short, but the first one is not.
            if not sequence or index - sequence[0] >= _MIN_PAGE_ROWS:
                sequence.append(index)
                sequence_by_end.pop(number - step, None)
                sequence_by_end[number] = max(sequence_by_end.get(number, []), sequence, key=len)
    for sequence_by_end in sequences.values():
        if len(sequence := max(sequence_by_end.values(), key=len)) > 1:
            page_numbers.update(sequence)
    return page_numbers


def remove_row_numbers(rows: list[str]) -> list[str]:
    """Replace the number that starts each of `rows` with spaces, if the rows are numbered."""
    matches = [_ROW_NUMBER.match(row) for row in rows]
    numbers = [int(match[1]) for match in matches if match]
    step_count = sum(number + 1 == next_number for number, next_number in pairwise(numbers))
    if step_count < max(2, len(numbers) * 2 / 3, sum(map(bool, rows)) / 3):
        return rows
    return [
        (" " * match.end() + row[match.end() :]).rstrip() if match else row
        for row, match in zip(rows, matches, strict=True)
    ]


def join_wrapped_rows(
    rows: list[str], timestamps: Mapping[int, Timestamp], notify: Callable[[str], None]
) -> list[str]:
    """Join stripped `rows` into paragraphs if they were wrapped at a fixed width.

    A row with an entry in `timestamps` starts a paragraph. Each later paragraph of a turn gets the
    turn's label. Text before the first turn is omitted, and reported to `notify`.
    """
    indices = [index for index, row in enumerate(rows) if row]
    width = sorted(len(rows[index]) for index in indices)[len(indices) * 49 // 50] if indices else 0
    speakers = SpeakerLabels([rows[index] for index in indices])
    labels = {
        index: speakers.split_label(timestamps[index].text if index in timestamps else rows[index])[
            0
        ]
        for index in indices
    }
    continuations, full_count, split_count = set(), 0, 0
    for previous, index in pairwise(indices):
        row, label = rows[index], labels[index]
        is_full = len(rows[previous]) + len(row.split()[0]) >= _FULL_ROW_RATIO * width
        is_mid_sentence = not re.search(r"[.?!…。？！:\])#][\"'”’]?$", rows[previous])
        full_count += is_full
        if index in timestamps or (previous in timestamps and not timestamps[previous].text):
            continue
        if is_full and is_mid_sentence:
            # Here a word before a colon is a label only if it recurs or is in capitals.
            if not (
                label
                and (
                    speakers.find_recurring_speaker(label)
                    or label.isupper()
                    or index > previous + 1
                )
            ):
                continuations.add(index)
                split_count += not row[0].isupper() and not label
        elif index == previous + 1 and not label and not matches_name_pattern(row):
            is_in_turn = labels[previous] or previous in continuations
            if is_full or (is_in_turn and row[0].islower()):
                continuations.add(index)
    has_labels = sum(bool(label) for label in labels.values()) > 1
    has_sentences = 5 * sum("." in row for row in rows) >= len(indices)
    is_wrapped = width in _WRAP_WIDTHS and split_count >= max(1, full_count / 4)
    if not is_wrapped or not (has_labels or has_sentences):
        return rows
    has_paragraphs = has_labels or bool(timestamps) or "" in rows[indices[0] : indices[-1]]
    paragraphs: list[str] = []
    speaker = None
    for previous, index in pairwise([-1, *indices]):
        row = rows[index]
        if index in continuations:
            max_length = MAX_PARAGRAPH_CHARACTERS * has_paragraphs
            if len(paragraphs[-1]) < (max_length if SENTENCE_END.search(paragraphs[-1]) else 10**4):
                paragraphs[-1] += " " * (not re.search(r"\w-$", paragraphs[-1][-2:])) + row
                continue
        paragraphs += [""] * (index > previous + 1)
        is_prose = SENTENCE_END.search(row) or index + 1 in continuations
        if index in timestamps or (labels[index] and index not in continuations):
            label = labels[index]
            speaker = (
                label if label and (is_prose or speakers.find_recurring_speaker(label)) else None
            )
        elif speaker and is_prose and not row.startswith(("[", "(")):
            row = f"{speaker}: {row}"
        paragraphs.append(row)
    return paragraphs if timestamps else _remove_front_matter(paragraphs, notify)


def _remove_front_matter(paragraphs: list[str], notify: Callable[[str], None]) -> list[str]:
    """Empty the unlabelled paragraphs before the first turn, if most paragraphs are turns."""
    speakers = SpeakerLabels(list(filter(None, paragraphs)))
    labels = [speakers.split_label(paragraph)[0] for paragraph in paragraphs]
    turn_indices = [
        index
        for index, label in enumerate(labels)
        if label and speakers.find_recurring_speaker(label)
    ]
    if 2 * len(turn_indices) < sum(map(bool, paragraphs)):
        return paragraphs
    for index, paragraph in enumerate(paragraphs[: turn_indices[0]]):
        if not (labels[index] or paragraph.startswith("[") or INLINE_TIMESTAMP.search(paragraph)):
            paragraphs[index] = ""
            if SENTENCE_END.search(paragraph):
                notify(f"{paragraph[:40]!r}, before the first speaker, was not read as speech.")
    return paragraphs
