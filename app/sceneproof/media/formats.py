"""Detection of a subtitle or transcript file's format, and dispatch to its reader."""

import re
from collections.abc import Callable
from pathlib import Path

from sceneproof.domain.errors import InputError
from sceneproof.media.cues import Cue, check_byte_count, check_line_count, remove_origin_tags
from sceneproof.media.file_types import EXPORT_MARKER, describe_unsupported_type
from sceneproof.media.files import get_file_size
from sceneproof.media.subtitles import BITMAP_SUBTITLES_MESSAGE, parse_subtitles
from sceneproof.media.text import decode_text
from sceneproof.media.timecodes import convert_frame_timecodes
from sceneproof.media.transcripts import documents
from sceneproof.media.transcripts.chat import parse_chat
from sceneproof.media.transcripts.layout import remove_page_margins
from sceneproof.media.transcripts.noscribe import parse_noscribe_html
from sceneproof.media.transcripts.plain import parse_plain_text
from sceneproof.media.transcripts.sections import select_transcript_section
from sceneproof.media.transcripts.segments import parse_json_transcript
from sceneproof.media.transcripts.table import parse_table
from sceneproof.media.transcripts.tiers import parse_eaf, parse_textgrid

_CONTROL_CODES = re.compile(r"[\ufeff\0]|\x1b\[[\d;]{0,20}m")  # The last is an ANSI colour code.
_NEWLINE = re.compile(r"\r\r?\n|[\r\u2028\u2029\x85]")
_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_HEAD_LENGTH = 4096


def read_cues(path: Path, frame_rate: float | None, notify: Callable[[str], None]) -> list[Cue]:
    """Read the cues of the file at `path`.

    `frame_rate` is the video's, in frames per second. `notify` receives a message for each
    assumption, and for each omitted part of the file that might be speech.
    """
    suffix = path.suffix.lower()
    if suffix in {".sup", ".idx"} and get_file_size(path):
        raise InputError(BITMAP_SUBTITLES_MESSAGE)
    check_byte_count(get_file_size(path))
    data = path.read_bytes()
    if data.startswith(b"\x00\x00\x01\xba"):
        raise InputError(BITMAP_SUBTITLES_MESSAGE)
    if data.startswith(b"ooBinaryFile\x08TextGrid"):
        return parse_textgrid(data, notify)
    if (text := documents.extract_document_text(data, suffix)) is not None:
        return parse_cues(text, frame_rate, notify=notify)
    if not data.startswith((b"<", b"File type")) and (
        cause := describe_unsupported_type(data[:_HEAD_LENGTH])
    ):
        raise InputError(cause)
    return parse_cues(decode_text(data), frame_rate, suffix, notify)


def _normalize_text(text: str) -> str:
    """Remove the characters that a terminal, a web page or a chat adds to copied text."""
    text = _NEWLINE.sub("\n", _CONTROL_CODES.sub("", text))
    text = _CODE_FENCE.sub("", text.replace("\xa0", " ").replace("\u202f", " "))
    # Long runs of whitespace would make the readers' patterns take quadratic time.
    return re.sub(r"(\s{200})\s+", lambda run: run[1] + "\n\n" * ("\n" in run[0]), text)


def parse_cues(
    text: str,
    frame_rate: float | None = None,
    suffix: str = "",
    notify: Callable[[str], None] = lambda _: None,
) -> list[Cue]:
    """Parse `text` in the format that its content or file `suffix` shows. See `read_cues`."""
    text = _normalize_text(documents.extract_rtf_text(text) if text.startswith("{\\rtf") else text)
    content, is_table = text.strip(), suffix in {".csv", ".tsv"}
    head = content[:_HEAD_LENGTH]
    if "<ANNOTATION_DOCUMENT" in head:
        return parse_eaf(content, notify)
    if re.match(r'File type = "ooTextFile.*\s+.*"TextGrid"', head):
        return parse_textgrid(content.encode(errors="replace"), notify)
    if suffix == ".cha" or re.search(r"^(@Begin\s*$|@Participants:|\*[A-Z\d]{3}:\t)", head, re.M):
        return parse_chat(content)
    if suffix == ".json" or re.match(r'\{\s*"|\[\s*[{\[]\s*["{\[]', head):
        return parse_json_transcript(content)
    if head.startswith("<") and re.search(r"<a name=[\"']ts_\d", content):
        return parse_noscribe_html(content)
    if not is_table and (cues := parse_subtitles(content, frame_rate, notify)) is not None:
        return cues
    if cause := describe_unsupported_type(head.encode(errors="replace")):
        raise InputError(cause)
    check_line_count(text.count("\n") // 3)
    is_export = EXPORT_MARKER in head
    if suffix == ".md" or (re.search(r"^#{1,6} ", head, re.M) and "**" in head and not is_export):
        text = documents.extract_markdown_text(text)
    text = convert_frame_timecodes(text, frame_rate, notify)
    if not is_table:
        text = select_transcript_section(text if is_export else remove_page_margins(text), notify)
    if (cues := parse_table(text, is_table, notify)) is not None:
        return cues
    cues = parse_plain_text(text, is_export, notify)
    return list(map(remove_origin_tags, cues)) if is_export else cues
