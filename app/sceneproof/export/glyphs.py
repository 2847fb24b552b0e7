"""Handles the characters that no installed font can draw, which Qt would silently omit."""

import unicodedata
from dataclasses import replace

from PySide6.QtGui import QFont, QTextLayout

from sceneproof.domain.errors import SceneproofError
from sceneproof.export.export_data import ExportContents
from sceneproof.export.offscreen import start_qt
from sceneproof.export.text_fields import map_text


def ensure_drawable(contents: ExportContents) -> ExportContents:
    """Return `contents` with each symbol that has no glyph replaced by its Unicode name.

    Raises SceneproofError if a letter or digit has no glyph.
    """
    start_qt()
    characters: set[str] = set()
    # Only the cited lines are drawn, so the rest of the dialogue must not prevent an export.
    clip = replace(contents.bundle.clip, lines=())
    drawn_records = (clip, contents.explanations, contents.graph, contents.bundle.cast)
    map_text(drawn_records, lambda text: characters.update(text) or text)  # type: ignore[func-returns-value]
    # Spaces, controls and combining marks have no glyph of their own to test.
    spacing_characters = (
        char for char in sorted(characters) if unicodedata.category(char)[0] in "LNPS"
    )
    missing_characters = [char for char in spacing_characters if not _has_glyph(char)]
    if letters := "".join(filter(str.isalnum, missing_characters)):
        raise SceneproofError(
            f"{contents.output}: no installed font has the characters “{letters[:10]}” "
            f"({unicodedata.name(letters[0], 'unnamed')}). Install one (on Debian, "
            "fonts-noto-core and fonts-noto-cjk), or export .html or .svg."
        )
    names = {
        ord(char): f"[{unicodedata.name(char, 'symbol').lower()}]" for char in missing_characters
    }
    return map_text(contents, lambda text: text.translate(names)) if names else contents


def _has_glyph(character: str) -> bool:
    layout = QTextLayout(character, QFont())
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    # Index 0 is `.notdef`. For a script that no font can shape, Qt uses a nameless box font.
    return any(run.rawFont().familyName() and all(run.glyphIndexes()) for run in layout.glyphRuns())
