"""The reader for screenplays, and for other text with a name on its own row above its speech."""

import re
from collections import Counter
from dataclasses import replace

from sceneproof.media.cues import Cue
from sceneproof.media.speakers import DIARIZATION_LABEL, are_names, matches_name_pattern
from sceneproof.media.transcripts.layout import MAX_PARAGRAPH_CHARACTERS

_SCENE_HEADING = re.compile(r"(\d+\w?\.?\s+)?(INT|EXT|EST|I/E)[./ ]")
_TRANSITION = re.compile(r"[A-Z ]+ TO:|FADE (IN|OUT|TO [A-Z]+)[:.]?|THE END\.?")
_PAGE_MARK = re.compile(r"\d+\.|\(MORE\)|\(?CONTINUED\)?:?( \(\d+\))?")
_CHARACTER_ROW = re.compile(r"@?([^():]{1,40}?)(?: ?\([^()]{1,30}\))*(?: \^)?")


def parse_screenplay(rows: list[str]) -> list[Cue] | None:
    """Return the cues in indented `rows`, or None if they are not a screenplay.

    Action and scene headings become descriptions, like sounds.
    """
    rows = [row for row in rows if not _PAGE_MARK.fullmatch(row.strip())]
    texts = [row.strip() for row in rows]
    names = _find_character_rows(texts)
    has_scenes = any(map(_SCENE_HEADING.match, texts))
    is_diarized = bool(names) and all(map(DIARIZATION_LABEL.fullmatch, names.values()))
    paragraph_count = len(re.findall(r"(?:\A|\n\n)\n*.", "\n".join(texts)))
    is_dialogue = (
        (5 * len(names) >= sum(map(bool, texts)) or len(names) + 1 >= paragraph_count > 3)
        and len(names) > len(set(names.values())) > 1
        and (are_names(list(names.values())) or len(names) <= 8)
    )
    label_count = sum(bool(re.match(r"[^:]{1,40}: \S", text)) for text in texts)
    if not is_diarized and (label_count >= len(names) or not (has_scenes or is_dialogue)):
        return None

    cues: list[Cue] = []
    speaker, speech_indent = None, None
    is_continuation = False  # Whether the next row continues the last cue.
    for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
        indent = len(row.expandtabs()) - len(row.expandtabs().lstrip())
        if speaker and speech_indent is not None and (not text or indent < speech_indent):
            speaker, is_continuation = speaker if is_diarized else None, False
        if not text:
            is_continuation = False
        elif _is_direction(text):
            cues.append(Cue(text, is_sound=True))
            speaker, is_continuation = None, False
        elif index in names and not (speaker and speech_indent is None):
            speaker, speech_indent, is_continuation = names[index], None, False
        elif speaker and re.fullmatch(r"\([^()]*\)", text):
            cues.append(Cue(text, is_sound=True))
            is_continuation = False
        elif is_continuation and len(cues[-1].text) < MAX_PARAGRAPH_CHARACTERS:
            cues[-1] = replace(cues[-1], text=f"{cues[-1].text} {text}")
        else:
            cues.append(Cue(text, speaker=speaker, has_explicit_speaker=True, is_sound=not speaker))
            speech_indent, is_continuation = indent, True
    return cues


def _is_direction(text: str) -> bool:
    return bool(_SCENE_HEADING.match(text) or _TRANSITION.fullmatch(text))


def _find_character_rows(texts: list[str]) -> dict[int, str]:
    """Return the names of the rows that name the next speaker, by row index."""
    names = {
        index: match[1]
        for index, text in enumerate(texts[:-1])
        if (match := _CHARACTER_ROW.fullmatch(text))
        and matches_name_pattern(match[1])
        and not _is_direction(text)
    }
    # In a word processor's text, an empty row follows every paragraph.
    names_above_text = {index: name for index, name in names.items() if texts[index + 1]}
    names = names_above_text if 2 * len(names_above_text) >= len(names) else names
    name_counts = Counter(names.values())
    first_scene = next((index for index, text in enumerate(texts) if _SCENE_HEADING.match(text)), 0)
    is_upper_case = 2 * sum(map(str.isupper, names.values())) > len(names)
    return {
        index: name
        for index, name in names.items()
        if (name.isupper() or not is_upper_case or DIARIZATION_LABEL.fullmatch(name))
        and (name_counts[name] > 1 or index >= first_scene)
    }
