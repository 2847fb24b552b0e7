"""Fits a tall drawing on one page by placing its unconnected parts side by side."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from PySide6.QtCore import QRectF

COLUMN_GAP = 36
_COLUMN_PADDING = 4  # Leaves space for the outlines of the cards.
_SUFFICIENT_SCALE = 0.8  # Above this scale, fewer columns are preferred.


@dataclass(frozen=True, slots=True)
class Columns:
    """Regions of a drawing that are laid out from left to right."""

    areas: tuple[QRectF, ...]

    @property
    def width(self) -> float:
        """The total width, including the gaps."""
        return sum(area.width() + COLUMN_GAP for area in self.areas) - COLUMN_GAP

    @property
    def height(self) -> float:
        """The height of the tallest column."""
        return max(area.height() for area in self.areas)

    def compute_scale(self, width: float, height: float) -> float:
        """Return the factor, at most 1, that fits the columns into `width` by `height`."""
        return min(1, width / self.width, height / self.height)


def fit_columns(shapes: Iterable[QRectF], width: float, height: float) -> Columns:
    """Return the columns that best fit `width` by `height` without cutting any of `shapes`."""
    bands: list[QRectF] = []
    for shape in sorted(shapes, key=QRectF.top):
        if bands and shape.top() < bands[-1].bottom() + 2 * _COLUMN_PADDING:
            bands[-1] = bands[-1].united(shape)
        else:
            bands.append(shape)
    total_height = reduce(or_, bands).height()
    column_counts = range(1, min(len(bands), math.isqrt(len(bands)) + 3) + 1)
    # Allow more than an equal height, because the bands seldom divide evenly.
    column_heights = (
        total_height / column_count * height_factor
        for column_count in column_counts
        for height_factor in (1, 1.1, 1.25)
    )
    layouts = (_fill_columns(bands, column_height) for column_height in column_heights)
    return max(
        layouts, key=lambda layout: min(layout.compute_scale(width, height), _SUFFICIENT_SCALE)
    )


def _fill_columns(bands: Sequence[QRectF], height: float) -> Columns:
    areas = [bands[0]]
    for band in bands[1:]:
        if band.bottom() - areas[-1].top() <= height + 1:
            areas[-1] = areas[-1].united(band)
        else:
            areas.append(band)
    return Columns(
        tuple(
            area.adjusted(-_COLUMN_PADDING, -_COLUMN_PADDING, _COLUMN_PADDING, _COLUMN_PADDING)
            for area in areas
        )
    )
