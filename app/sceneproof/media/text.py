"""Decoding of text files in any encoding."""

import re

from sceneproof.domain.errors import InputError

_INVALID_BYTE = re.compile("[\udc80-\udcff]")  # An invalid UTF-8 byte, after `surrogateescape`.
_NOT_ASCII = re.compile("[^\0-\x7f]")
_OTHER_ENCODING = re.compile(b"\0|\x1b\\$")  # UTF-16 and ISO-2022 are valid UTF-8 too.


def decode_text(data: bytes) -> str:
    """Decode `data`, detecting its encoding.

    UTF-8 with a few invalid bytes stays UTF-8, and those bytes are read as Windows-1252. A detector
    would apply their code page to the whole file.
    """
    text = data.decode("utf-8", "surrogateescape")
    invalid_count = len(_INVALID_BYTE.findall(text))
    valid_count = len(_NOT_ASCII.findall(text)) - invalid_count
    if invalid_count <= max(
        valid_count, min(1 + len(data) // 500, 10)
    ) and not _OTHER_ENCODING.search(data):
        return _INVALID_BYTE.sub(_decode_as_cp1252, text)

    import chardet

    encoding = chardet.detect(data, max_bytes=len(data), prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError("is not a text file, so it is neither subtitles nor a transcript.")
    return data.decode(encoding, "replace")


def _decode_as_cp1252(match: re.Match[str]) -> str:
    return match[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")
