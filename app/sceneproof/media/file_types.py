"""Identification of unsupported file types, and of files that Sceneproof exported."""

import json
import re
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from zipfile import BadZipFile, ZipFile

from sceneproof.domain.errors import InputError

EXPORT_MARKER = "Exported by Sceneproof"

_TEXT_ADVICE = "Save the transcript as .docx or .txt."
_SUBTITLE_ADVICE = "Convert it to SRT, WebVTT, ASS, TTML, SAMI, MicroDVD or SBV."
_UNSUPPORTED_SIGNATURES = {
    rb"Scenarist_SCC": ("a Scenarist (SCC) caption file", _SUBTITLE_ADVICE),
    rb"File Format=MacCaption": ("a MacCaption (MCC) caption file", _SUBTITLE_ADVICE),
    rb"%PDF": ("a PDF document", "If it is a transcript, name it .pdf."),
    rb'File type = "oo|ooBinaryFile': ("a Praat file other than a TextGrid", ""),
    rb'"Praat chronological': ("a chronological Praat TextGrid", "Save it as a text file."),
    rb"file:[^\n]*\.eaf\s.*\nTC\s": ("ELAN's traditional or interlinear text", "Open the .eaf."),
    rb'"?Marker Name"?[\t,;]': ("a table of Premiere Pro markers", "Export the transcript."),
    rb"\xd0\xcf\x11\xe0": ("an old or password-protected Word or Excel file", _TEXT_ADVICE),
    rb"PK\x03\x04.*opendocument": ("an OpenDocument file other than a text", "Save it as .csv."),
    rb"PK\x03\x04.*xl/": ("an Excel workbook", "Save the sheet as .csv."),
    rb"PK\x03\x04.*ppt/": ("a PowerPoint presentation", "Export it as a video."),
    rb"PK\x03\x04": ("a ZIP archive", "It is not a text file: unpack it first."),
    rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP": ("a still picture", ""),
    rb"#EXTM3U|ffconcat": ("a playlist", "Open the file that it names."),
    rb"(<\?xml[^>]*>\s*)?(<!DOCTYPE html|<html)": ("an HTML page", _TEXT_ADVICE),
    rb"<\?xml|<!DOCTYPE|<(\w{2,40})[\s>][^\n]*\s*<\w.*</\1>\s*\Z": (
        "an XML file other than TTML and ELAN's",
        _TEXT_ADVICE,
    ),
}
# Each pattern matches most rows of a structured format that has no reader.
_STRUCTURED_ROWS = {
    "an RTTM file, which has speakers and times but no words": r"(SPEAKER|SPKR-INFO) \S+ \d+ ",
    "a CTM or STM file": r"\S+ \w{1,2} (\S+ )?\d+\.\d+ \d+\.\d+ \S",
    "a YAML file": r"\s*- [a-z_]+: |\s+[a-z_]+:( |$)|[a-z_]+:$"
    r"|[a-z]+_[a-z_]{2,}: \S*\w$|[a-z_]+: (true|false|null|\S*\d)$",
    "an XML fragment": r"\s*<[/\w][^<>]*>(.*</\w+>)?\s*$",
    "a Toolbox or LaTeX file": r"\\\w+",
    "a JSON fragment or source code": r'\s*"\w+" ?:|.*[{};]\s*$|\s*[\[\]}],?\s*$',
    "a file of settings (key = value)": r"\s*[\w.\[\]]+ ?= ?\S",
    "a bibliography in RIS format": r"[A-Z][A-Z\d]  -( |$)",
    "a calendar or contact file": r"[A-Z-]{3,}(;\S+)?:[A-Z\d]{5,}\S*$",
    "a log file": r"\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d",
    "a table without a known header row": r"([^\t]+\t+){3}\S|\|.*\|.*\|"
    r"|(.*[,;\t])?[\d.]+[,;\t][\d.]+[,;\t]",
}
# These formats have times that would be parsed as a transcript's timestamps.
_TIMED_STRUCTURED_ROWS = {
    "a log file": r"\[?\d{4}-\d\d-\d\d[ T][\d:.,-]+\]?\s+(\W*(DEBUG|INFO|WARN|ERROR)|---)",
    "an edit decision list (EDL)": r"\d{3,6} +\S+ +[AVB][\w/]* +[CDWK]\w* .*\d:\d\d"
    r"|(TITLE|FCM|\* ?[A-Z ]+ NAME): ",
    "a cue sheet": r'\s*(FILE|TRACK|INDEX|TITLE|PERFORMER) ["\d]',
}
_EXPORT_SIGNATURE = re.compile(
    rf'{EXPORT_MARKER}|AUTHOR="Sceneproof"|<dc:creator>Sceneproof<'
    r"|/Creator \((?s:..)?\x00?S\x00?c\x00?e\x00?n\x00?e\x00?p\x00?r\x00?o\x00?o\x00?f\)"
    r"|\A\W*kind,.*\bverdict,".encode()
)
_JSON_EXPORT_SIGNATURE = re.compile(r'"format"\s*:\s*"sceneproof"')


def describe_unsupported_type(head: bytes) -> str | None:
    """Return an error message if `head`, a file's first bytes, shows a known unsupported type, or
    else None.
    """
    for signature, (type_name, advice) in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head, re.IGNORECASE | re.DOTALL):
            return (
                f"is {type_name}, not a video, recording or transcript that can be read. {advice}"
            )
    return None


def reject_structured_text(text: str, has_timestamps: bool) -> None:
    """Raise `InputError`, naming the format, if most rows of `text` are data and not dialogue.

    If `has_timestamps`, only formats that contain times are considered.
    """
    formats = [
        *_TIMED_STRUCTURED_ROWS.items(),
        *({} if has_timestamps else _STRUCTURED_ROWS).items(),
    ]
    rows = [row[:300] for row in dedent(text[:20_000]).split("\n") if row.strip()]
    for format_name, pattern in formats:
        matching_rows = [row for row in rows if re.match(pattern, row)]
        if len(matching_rows) >= max(2, len(rows) / 2):
            raise InputError(
                f"looks like {format_name} ({matching_rows[0].strip()[:40]!r}), and not like a "
                "transcript. Expected rows such as 'Ann: Hello.', or subtitles."
            )


def is_export(path: Path) -> bool:
    """Return whether the file at `path` has the signature of a Sceneproof export."""
    with suppress(OSError, BadZipFile, KeyError):
        if path.suffix.lower() == ".docx":
            with ZipFile(path) as archive, archive.open("docProps/core.xml") as properties:
                return bool(_EXPORT_SIGNATURE.search(properties.read(4096)))
        with path.open("rb") as file:
            head = file.read(2048)
            if path.suffix.lower() != ".json":
                return bool(_EXPORT_SIGNATURE.search(head))
            # A program that saved it again may have sorted its keys, which puts this one late.
            file.seek(max(path.stat().st_size - 4096, 0))
            head_and_tail = (head + file.read()).decode(json.detect_encoding(head), "replace")
            return bool(_JSON_EXPORT_SIGNATURE.search(head_and_tail))
    return False
