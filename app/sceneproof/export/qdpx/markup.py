"""Builds a project's GUIDs, names, dates and text in the forms that its importers accept."""

import re
from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5
from xml.etree import ElementTree as Xml

from sceneproof.domain.formatting import sanitize_text

RESEARCHER_USER, MODEL_USER = "Researcher", "Sceneproof"  # The project's two users.

_INVALID_FILE_NAME_PATTERN = re.compile(r'[<>:"/\\|?*]')
_MAX_NAME_BYTES = 150


def create_guid(*identity: object) -> str:
    """Return a GUID derived from `identity`.

    It is stable across exports, so projects can be merged.
    """
    return str(uuid5(NAMESPACE_URL, f"sceneproof:{identity!a}"))


def build_creation_attributes(user: str, created: str = "") -> dict[str, str]:
    """Return the XML attributes for `user` and the ISO 8601 time `created`.

    QualCoder requires a date on every element, so the default is the current time.
    """
    try:
        timestamp = datetime.fromisoformat(created).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        timestamp = datetime.now(UTC)
    date = timestamp.isoformat(timespec="seconds").replace("+00:00", "Z")
    return {"creatingUser": create_guid("user", user), "creationDateTime": date}


def sanitize_paragraphs(text: str) -> str:
    """Return `text` without control characters, and with line feeds as its line breaks."""
    return "\n".join(map(sanitize_text, text.splitlines())).strip()


def add_description(element: Xml.Element, text: str) -> None:
    """Add `text` to `element` as a Description child, unless it is empty."""
    if text := sanitize_paragraphs(text):
        Xml.SubElement(element, "Description").text = text


def add_reference(element: Xml.Element, kind: str, target_guid: str) -> None:
    """Add a reference of type `kind` to `element`."""
    Xml.SubElement(element, f"{kind}Ref", targetGUID=target_guid)


class FileNameRegistry:
    """Keeps source names unique.

    QualCoder uses each as a file name, and adds `.txt` for a transcript.
    """

    def __init__(self) -> None:
        self._reserved_names: set[str] = set()

    def reserve_name(self, title: str, suffix: str = "") -> str:
        """Return a valid, unused file name made from `title` and `suffix`."""
        safe_title = _INVALID_FILE_NAME_PATTERN.sub("_", sanitize_text(title))
        stem = (
            safe_title.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ") or "Untitled"
        )
        name, number = stem + suffix, 1
        while (
            required_names := {name.casefold(), f"{name}.txt".casefold()}
        ) & self._reserved_names:
            number += 1
            name = f"{stem} ({number}){suffix}"
        self._reserved_names |= required_names
        return name
