"""The primitive shapes that trees and graphs are drawn with."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen

from sceneproof.domain.proof import Verdict
from sceneproof.drawing.text import Paragraph, create_font
from sceneproof.drawing.theme import Theme

PILL_HEIGHT = 18
_RenderHint = QPainter.RenderHint
_ANTIALIASING_HINTS = (
    _RenderHint.Antialiasing | _RenderHint.TextAntialiasing | _RenderHint.SmoothPixmapTransform
)


@contextmanager
def enable_antialiasing(painter: QPainter) -> Iterator[None]:
    """Enable antialiasing on `painter` within the context, and restore its state afterwards."""
    painter.save()
    painter.setRenderHints(_ANTIALIASING_HINTS)
    try:
        yield
    finally:
        painter.restore()


def create_pen(colour: str, width: float = 1, dashed: bool = False) -> QPen:
    """Return a round-capped pen of `colour` and `width` pixels, solid unless `dashed` is true."""
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(QColor(colour), width, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


def paint_rounded_rect(
    painter: QPainter, rect: QRectF, fill: str, outline: QPen | None = None, radius: float = 8
) -> None:
    """Paint `rect` in the colour `fill`, with an optional `outline` and a corner `radius` in
    pixels.
    """
    painter.setPen(outline or QPen(Qt.PenStyle.NoPen))
    painter.setBrush(QColor(fill))
    painter.drawRoundedRect(rect, radius, radius)


@lru_cache(256)
def create_pill_label(text: str) -> Paragraph:
    """Return `text` laid out as the label of a pill."""
    return Paragraph.wrap_text(text, create_font(11, QFont.Weight.DemiBold))


def get_pill_rect(label: Paragraph, centre: QPointF) -> QRectF:
    """Return the bounds of the pill around `label`, centred on `centre`."""
    rect = QRectF(0, 0, label.width + 14, PILL_HEIGHT)
    rect.moveCenter(centre)
    return rect


def paint_pill(
    painter: QPainter, theme: Theme, label: Paragraph, centre: QPointF, colour: str
) -> None:
    """Paint `label` in `colour` on a tinted pill, centred on `centre`."""
    rect = get_pill_rect(label, centre)
    paint_rounded_rect(painter, rect, theme.blend_tint(colour), radius=PILL_HEIGHT / 2)
    label.paint(painter, rect.left() + 7, centre.y() - label.height / 2, colour)


def paint_verdict(painter: QPainter, theme: Theme, rect: QRectF, verdict: Verdict | None) -> None:
    """Paint the round icon of `verdict` in `rect`. None stands for a pending step."""
    with enable_antialiasing(painter):
        painter.translate(rect.center())
        painter.scale(rect.width() / 16, rect.height() / 16)
        circle_rect = QRectF(-8, -8, 16, 16)
        if verdict is None:
            paint_rounded_rect(painter, circle_rect, theme.blend_tint(theme.accent, 0.2))
            for x in (-4, 0, 4):
                paint_rounded_rect(painter, QRectF(x - 1.2, -1.2, 2.4, 2.4), theme.accent)
        else:
            paint_rounded_rect(painter, circle_rect, theme.verdicts[verdict])
            painter.strokePath(_build_symbol_path(verdict), create_pen(theme.surface, 1.7))


def _build_symbol_path(verdict: Verdict) -> QPainterPath:
    path = QPainterPath()
    match verdict:
        case Verdict.SUPPORTED:
            path.moveTo(-3.6, 0.3)
            path.lineTo(-1.1, 2.8)
            path.lineTo(3.6, -2.6)
        case Verdict.CONDITIONAL:
            for y in (-1.9, 1.9):
                path.moveTo(-3.8, y + 0.6)
                path.cubicTo(-1.2, y - 2.8, 1.2, y + 2.8, 3.8, y - 0.6)
        case Verdict.CONTRADICTED:
            for y in (-2.9, 2.9):
                path.moveTo(-2.9, y)
                path.lineTo(2.9, -y)
        case Verdict.UNPROVEN:
            path.moveTo(-2.4, -2.3)
            path.cubicTo(-2.2, -5.2, 2.6, -5.2, 2.4, -2.2)
            path.cubicTo(2.3, -0.6, 0, -0.6, 0, 1.2)
            path.moveTo(0, 4.1)
            path.lineTo(0, 4.2)
    return path
