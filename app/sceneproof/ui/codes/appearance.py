"""The icons, bars and labels of codes and codings. A colour is always shown with its name."""

from collections.abc import Iterable
from functools import cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap

from sceneproof.domain.codes import Code, Codebook, Coding
from sceneproof.drawing.shapes import create_pen, enable_antialiasing, paint_rounded_rect
from sceneproof.ui.style import get_theme

_ICON_SIZE_PX = 48


@cache
def create_swatch(colour: str) -> QIcon:
    """Return a square icon filled with `colour`, given as `#rrggbb`."""
    pixmap = QPixmap(_ICON_SIZE_PX, _ICON_SIZE_PX)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter, enable_antialiasing(painter):
        paint_rounded_rect(painter, QRectF(8, 8, 32, 32), colour)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def paint_coding_bar(
    painter: QPainter, rect: QRectF, code: Code, is_suggested: bool, is_selected: bool = False
) -> None:
    """Paint a bar for `code` in `rect`. It is hollow and dashed if `is_suggested` is true."""
    colour_theme = get_theme()
    fill = colour_theme.surface if is_suggested else colour_theme.blend_tint(code.colour, 0.34)
    outline = create_pen(colour_theme.text if is_selected else code.colour, 1, dashed=is_suggested)
    paint_rounded_rect(painter, rect.adjusted(0.5, 0.5, -0.5, -0.5), fill, outline, 3)


def format_code_names(codebook: Codebook, codings: Iterable[Coding]) -> str:
    """Return the distinct code names of `codings`, with "?" after a suggestion."""
    return ", ".join(
        dict.fromkeys(codebook[coding.code].name + "?" * coding.is_suggested for coding in codings)
    )


def format_codings_tooltip(codebook: Codebook, codings: Iterable[Coding]) -> str:
    """Return one line for each of `codings`, with its code's path and its memo."""
    return "\n".join(
        codebook.path(coding.code)
        + " (suggested)" * coding.is_suggested
        + f": {coding.memo[:200]}" * bool(coding.memo)
        for coding in codings
    )
