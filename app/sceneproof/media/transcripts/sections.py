"""Selection of the transcript in a document that also has notes, headings and credits."""

import re
from collections import Counter
from collections.abc import Callable

from sceneproof.domain.errors import InputError
from sceneproof.media.file_types import EXPORT_MARKER
from sceneproof.media.speakers import SpeakerLabels
from sceneproof.media.timecodes import CLOCK_TIME_PATTERN
from sceneproof.media.transcripts.documents import HEADING_MARK

# Google Meet starts the titles of its two tabs with these emoji in every language.
_TRANSCRIPT_TITLE = re.compile(r"📖.{0,40}|(?:[^:]{1,200} [-–] |Full )?Trans[ck]ri\w{2,6}:?", re.I)
_NOTES_TITLE = re.compile(
    r"📝.{0,40}|(?:Meeting |AI |Quick )?(?:Summary|Recap|Notes):?"
    r"|(?:(?:Suggested )?next steps|Action items|D[eé]tails|Detalles|Detalhes"
    r"|Dettagli):?",
    re.IGNORECASE,
)
_TIMESTAMP_ROW = re.compile(rf"\[?{CLOCK_TIME_PATTERN}\]?")
# The headers, footers and log messages that transcription tools write.
_TOOL_HEADER = re.compile(
    r"\A\s*(?:(?:.+\n+)?(?:.* noScribe vers.*(?:\n.+){0,3}\n\s*\n"
    rf"|{EXPORT_MARKER}\n)|Transcription for \S.*)"
)
_TOOL_MESSAGE = re.compile(
    r"^[ \t*]*(?:[- \d]{0,12}Transcribed by https://otter\.ai[- \d]*"
    r"|.{1,80} (?:started|stopped) transcription"
    r"|V\d{1,2}, \d{1,3}"  # Premiere Pro's video track and layer.
    r"|(?:Transcription|Meeting) ended after [\d:]+.{0,3}"
    r"|This editable transcript was computer (?:[\s\S]{0,150}?was\s+created)?.*"
    r"|(?:whisper|ggml|output)_\w+: .*|Detect(?:ing|ed) language[: ].*)[ \t]*(?:\n|\Z)",
    re.MULTILINE,
)
# In every language, Gemini's notes cite times inside sentences, and their footer names Gemini.
_GEMINI_NOTES_MARK = re.compile(r"\w \(\d\d:\d\d:\d\d\)\.|\bGemini\b")
_FOOTER_ROW_COUNT = 3


def select_transcript_section(text: str, notify: Callable[[str], None]) -> str:
    """Return `text` without notes, headings and tool messages, and report notes to `notify`.

    Raises `InputError` if the document has meeting notes and no transcript.
    """
    rows = text.split("\n")
    titles = [row.strip(f" \t\f{HEADING_MARK}") for row in rows]
    speakers = SpeakerLabels(list(filter(None, titles)))
    timestamp_indices = [
        index for index, title in enumerate(titles) if _TIMESTAMP_ROW.fullmatch(title)
    ]
    turn_indices = timestamp_indices or [
        index
        for index, title in enumerate(titles)
        if speakers.find_recurring_speaker(title.partition(": ")[0])
    ]
    notes_indices = [index for index, title in enumerate(titles) if _NOTES_TITLE.fullmatch(title)]
    title_indices = [
        index for index, title in enumerate(titles) if _TRANSCRIPT_TITLE.fullmatch(title)
    ]
    first_turn = min(turn_indices, default=len(rows))
    start, stop = 0, len(rows)
    # Notes may have rows that look like turns, such as a list of tasks for each person.
    if notes_indices and title_indices and notes_indices[0] < min(first_turn, title_indices[0]):
        first_turn = min(
            (index for index in turn_indices if index > title_indices[0]), default=len(rows)
        )
    if preceding_titles := [index for index in title_indices if index < first_turn]:
        start = preceding_titles[-1] + 1
    elif not re.search(
        rf"^.{{0,80}}{CLOCK_TIME_PATTERN}\s*$|^\W?{CLOCK_TIME_PATTERN} ", text, re.M
    ) and (
        any(titles[index].startswith("📝") for index in notes_indices[:1])
        or (len(notes_indices) > 1 and len(turn_indices) < 4)
        or (notes_indices and not turn_indices and len(_GEMINI_NOTES_MARK.findall(text)) > 1)
    ):
        raise InputError(
            f"has meeting notes (under {titles[notes_indices[0]]!r}) and no transcript. "
            "Export the transcript itself."
        )
    if turn_indices:
        stop = min((index for index in notes_indices if index > turn_indices[-1]), default=stop)
    if any(not start <= index < stop for index in notes_indices):
        notify("its notes and summaries were not read as speech.")
    if start and timestamp_indices:  # Google Meet's footer, in any language, has the duration.
        last_indices = [index for index in range(start, stop) if titles[index]]
        for index in last_indices[-_FOOTER_ROW_COUNT:]:
            if re.fullmatch(r"[^:.]+ \d\d:\d\d:\d\d[^:.]*", titles[index]):
                stop = index
    # Some tools format the timestamps or the speakers' names as headings.
    title_counts = Counter(titles)
    text = "\n".join(
        row.removeprefix(HEADING_MARK)
        for row, title in zip(rows[start:stop], titles[start:stop], strict=True)
        if not row.startswith(HEADING_MARK)
        or title_counts[title] > 1
        or re.search(CLOCK_TIME_PATTERN, title)
    )
    return _TOOL_MESSAGE.sub("", _TOOL_HEADER.sub("", text, 1))
