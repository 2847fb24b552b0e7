"""Renders a drawing to an image, as a widget would."""

from itertools import combinations

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QImage, QPainter

from sceneproof.drawing.theme import LIGHT


def render_drawing(drawing, selected=None, **options):
    """Return an image of `drawing` with `selected` highlighted.

    `options` go to its paint method.
    """
    image = QImage(drawing.size.toSize().boundedTo(QSize(2000, 2000)), QImage.Format.Format_RGB32)
    image.fill(QColor(LIGHT.window))
    with QPainter(image) as painter:
        drawing.paint(painter, LIGHT, selected, **options)
    return image


def find_overlaps(rects):
    """Return the pairs of `rects` that intersect."""
    return [(first, second) for first, second in combinations(rects, 2) if first.intersects(second)]
