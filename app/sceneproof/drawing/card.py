"""The card of one proof step, which is laid out once and can be painted in any theme."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QPainter

from sceneproof.domain import formatting, verdict_reasons
from sceneproof.domain.proof import Evidence, EvidenceKind, Step, Verdict
from sceneproof.domain.quotations import Quotation, group_quotations
from sceneproof.drawing.frames import ThumbnailProvider, paint_frame
from sceneproof.drawing.shapes import (
    create_pen,
    create_pill_label,
    paint_pill,
    paint_rounded_rect,
    paint_verdict,
)
from sceneproof.drawing.text import Paragraph, create_font
from sceneproof.drawing.theme import Theme

_PaintCallback: TypeAlias = Callable[[QPainter, Theme, ThumbnailProvider], None]
_ColourSelector: TypeAlias = Callable[[Theme], str]

_X_PADDING, _Y_PADDING, _GAP, _STATUS_GAP = 8, 5, 3, 7
_ICON_SIZE, _TEXT_LEFT = 16, 31
_MIN_TEXT_WIDTH = 240  # Beside a frame. With less space, the frame goes below the claim.
_MAX_BRIEF_LINES = 5
_LEAD_IN_LENGTH = 60  # The characters that an elided quotation keeps before its key words.


@dataclass(frozen=True, slots=True)
class CardStyle:
    """What all cards of a tree share."""

    full: bool  # Long texts are not elided.
    aspect_ratio: float
    frame_height: float
    padding: float  # Extra pixels above and below the content.


@dataclass(frozen=True, slots=True)
class CardRole:
    """What a card shows of its position in the tree."""

    number: str
    connective: str = ""  # Its relation to the previous step, such as "because".
    is_root: bool = False
    is_folded: bool = False
    is_missing: bool = False  # It is the step that keeps the proof from holding.


def _has_local_frame(quotation: Quotation) -> bool:
    """Return whether `quotation` has a frame in this clip, whose frames alone are available."""
    return quotation.items[0].frame_time is not None and not quotation.items[0].clip


def _get_muted_colour(theme: Theme) -> str:
    return theme.muted


def _get_warning_colour(theme: Theme) -> str:
    return theme.verdicts[Verdict.CONDITIONAL]


class StepCard:
    """A step laid out from its top left corner, `width` pixels wide."""

    def __init__(self, step: Step, role: CardRole, width: float, style: CardStyle) -> None:
        self.step, self.width, self._role, self._style = step, width, role, style
        self.height = top = _Y_PADDING + style.padding  # Grows as parts are added.
        self.evidence: list[tuple[QRectF, Evidence]] = []
        self.text = ""  # All displayed text, with a line for each paragraph.
        self._paint_callbacks: list[_PaintCallback] = []
        self._left: float = _TEXT_LEFT
        self._max_lines = None if style.full else _MAX_BRIEF_LINES

        quotations = group_quotations(step.evidence)
        frames = list(filter(_has_local_frame, quotations))
        frame_width = style.frame_height * style.aspect_ratio
        side_frame = len(frames) == 1 and self._text_width - frame_width >= _MIN_TEXT_WIDTH
        if side_frame:
            self._add_frame(QRectF(self._left, top, frame_width, style.frame_height), frames[0])
            self._left += frame_width + 8
        self._add_heading()
        if user_tag := formatting.format_user_tag(step):
            self._add_text(user_tag, 11, lambda theme: theme.user)
        if evidence_heading := formatting.format_evidence_heading(step):
            self._add_text(f"{evidence_heading}:", 11, _get_muted_colour)
        for is_frame, group in groupby(quotations, _has_local_frame):
            if is_frame and not side_frame:
                self._add_frame_grid(list(group))
            else:
                for quotation in group:
                    self._add_quotation(quotation)
        self._add_remarks()
        frame_bottom = top + style.frame_height * side_frame
        self.height = max(self.height - _GAP, frame_bottom) + top

    def paint(
        self, painter: QPainter, theme: Theme, is_selected: bool, thumbnails: ThumbnailProvider
    ) -> None:
        """Paint the card at the origin in `theme`, with frames from `thumbnails`."""
        if is_selected:
            outline = create_pen(theme.accent, 2)
        elif self._role.is_missing:
            outline = create_pen(_get_warning_colour(theme), 1.5, dashed=True)
        else:
            is_pending = self.step.pending
            outline = create_pen(theme.line if is_pending else theme.border, dashed=is_pending)
        paint_rounded_rect(
            painter, QRectF(0, 0, self.width, self.height), theme.surface, outline, 7
        )
        for paint_callback in self._paint_callbacks:
            paint_callback(painter, theme, thumbnails)

    @property
    def _text_width(self) -> float:
        return self.width - _X_PADDING - self._left

    def _add_heading(self) -> None:
        """Add the icon, the connective and the claim, with the status at the right."""
        step, role, top = self.step, self._role, self.height
        verdict = None if step.pending else step.verdict
        icon_rect = QRectF(_X_PADDING, top + 1, _ICON_SIZE, _ICON_SIZE)
        self._paint_callbacks.append(
            lambda painter, theme, _: paint_verdict(painter, theme, icon_rect, verdict)
        )
        status_parts, indent = self._wrap_status(), 0.0
        status_width = sum(paragraph.width + _STATUS_GAP for paragraph, _ in status_parts)
        if role.connective:
            label = create_pill_label(role.connective)
            indent, centre = label.width + 19, QPointF(self._left + label.width / 2 + 7, top + 9)
            self._paint_callbacks.append(
                lambda painter, theme, _: paint_pill(painter, theme, label, centre, theme.accent)
            )
        if status_width + indent > self._text_width * 0.6:  # The claim starts on the next line.
            self.height, status_width, indent = top + 20, 0, 0
        font = create_font(13, QFont.Weight.DemiBold if role.is_root else QFont.Weight.Medium)
        claim = Paragraph.wrap_text(
            step.claim, font, self._text_width, self._max_lines, (indent,), status_width
        )
        self._add_paragraph(claim, self._left, self.height, lambda theme: theme.text)
        self.height += max(claim.height, _ICON_SIZE + 2) + _GAP
        # The status is painted last, so that it does not interrupt the claim in a PDF's text.
        right = self.width - _X_PADDING
        for paragraph, colour in status_parts:
            self._add_paragraph(
                paragraph, right - paragraph.width, top + 9 - paragraph.height / 2, colour
            )
            right -= paragraph.width + _STATUS_GAP

    def _wrap_status(self) -> list[tuple[Paragraph, _ColourSelector]]:
        """Return the number, the verdict and the tag "given", from right to left."""
        step, role = self.step, self._role

        def get_verdict_colour(theme: Theme) -> str:
            if step.pending:
                return theme.accent
            return _get_warning_colour(theme) if role.is_missing else theme.verdicts[step.verdict]

        status_text = formatting.format_step_status(step, role.is_root, role.is_missing)
        parts: list[tuple[str, QFont, _ColourSelector]] = [
            (role.number, create_font(10), _get_muted_colour),
            (status_text, create_font(11, QFont.Weight.DemiBold), get_verdict_colour),
            ("given" * step.given, create_font(11), _get_muted_colour),
        ]
        return [(Paragraph.wrap_text(text, font), colour) for text, font, colour in parts if text]

    def _add_remarks(self) -> None:
        step = self.step
        for text in formatting.list_card_assumptions(step, self._role.is_folded):
            self._add_text(text, 11, _get_warning_colour)
        if verdict_reasons.is_rationale_on_card(step) and step.rationale:
            self._add_text(step.rationale, 12, _get_muted_colour)
        if comment := formatting.describe_comment(step):
            self._add_text(
                comment, 11, _get_warning_colour if step.is_disputed else _get_muted_colour
            )
        if step.note:
            self._add_text(f"User’s note: {step.note}", 11, lambda theme: theme.user)

    def _add_paragraph(
        self, text: Paragraph, left: float, top: float, colour: _ColourSelector
    ) -> None:
        def paint_paragraph(painter: QPainter, theme: Theme, _: ThumbnailProvider) -> None:
            text.paint_highlights(painter, left, top, theme.highlight)
            text.paint(painter, left, top, colour(theme))

        self._paint_callbacks.append(paint_paragraph)
        self.text += " ".join(text.lines) + "\n"

    def _add_text(self, text: str, font_size: int, colour: _ColourSelector) -> None:
        font = create_font(font_size)
        paragraph = Paragraph.wrap_text(text, font, self._text_width, self._max_lines)
        self._add_paragraph(paragraph, self._left, self.height, colour)
        self.height += paragraph.height + _GAP - 1

    def _add_quotation(self, quotation: Quotation) -> None:
        """Add the text of `quotation`, followed by its source on the same line if that fits."""
        top, text = self.height, self._wrap_quotation(quotation)
        self._add_paragraph(text, self._left, top, lambda theme: theme.text)
        source = _wrap_source(quotation, self._text_width)
        indent = text.last_line_width + 8
        if text.lines and indent + source.width <= self._text_width:
            source_left, source_top = self._left + indent, top + text.height - source.height
        else:
            source_left, source_top = self._left, top + text.height
        self._add_paragraph(source, source_left, source_top, _get_muted_colour)
        bottom = source_top + source.height
        self.evidence.append(
            (QRectF(self._left, top, self._text_width, bottom - top), quotation.evidence)
        )
        self.height = bottom + _GAP

    def _wrap_quotation(self, quotation: Quotation) -> Paragraph:
        evidence, font = quotation.evidence, create_font(12)
        if evidence.kind is not EvidenceKind.LINE:
            text = "" if evidence.text == self.step.claim else evidence.display_text
            return Paragraph.wrap_text(text, font, self._text_width, self._max_lines)

        def wrap_parts(prefix: str, key_text: str, suffix: str, max_lines: int | None) -> Paragraph:
            highlight = range(len(prefix) + 1, len(prefix) + 1 + len(key_text))
            text = f"“{prefix}{key_text}{suffix}”"
            return Paragraph.wrap_text(text, font, self._text_width, max_lines, highlight=highlight)

        prefix, key_text, suffix = quotation.parts
        paragraph = wrap_parts(prefix, key_text, suffix, None)
        if self._max_lines is None or len(paragraph.lines) <= self._max_lines:
            return paragraph
        if key_text and len(prefix) > _LEAD_IN_LENGTH:
            prefix = "… " + prefix[-_LEAD_IN_LENGTH:].partition(" ")[2]
        return wrap_parts(prefix, key_text, suffix, self._max_lines)

    def _add_frame_grid(self, frames: list[Quotation]) -> None:
        style = self._style
        cell_width = min(max(style.frame_height * style.aspect_ratio, 84), self._text_width)
        height = min(style.frame_height, cell_width / style.aspect_ratio)
        column_count = max(1, int((self._text_width + 6) // (cell_width + 6)))
        for start in range(0, len(frames), column_count):
            bottom = self.height
            for column, frame in enumerate(frames[start : start + column_count]):
                left = self._left + column * (cell_width + 6)
                self._add_frame(
                    QRectF(left, self.height, height * style.aspect_ratio, height), frame
                )
                if len(frames) > 1 and frame.evidence.kind is EvidenceKind.FRAME:
                    source = _wrap_source(frame, cell_width)
                    self._add_paragraph(source, left, self.height + height, _get_muted_colour)
                    bottom = max(bottom, self.height + source.height)
            self.height = bottom + height + _GAP
        for frame in frames:
            if len(frames) == 1 or frame.evidence.kind is EvidenceKind.WRITING:
                self._add_quotation(frame)

    def _add_frame(self, rect: QRectF, frame: Quotation) -> None:
        evidence = frame.evidence

        def paint_thumbnail(painter: QPainter, theme: Theme, thumbnails: ThumbnailProvider) -> None:
            image = None if evidence.frame_time is None else thumbnails(evidence.frame_time)
            paint_frame(painter, theme, rect, image, evidence.display_boxes)

        self._paint_callbacks.append(paint_thumbnail)
        self.evidence.append((rect, evidence))


def _wrap_source(quotation: Quotation, width: float) -> Paragraph:
    return Paragraph.wrap_text(f"{quotation.source} {quotation.signs}", create_font(11), width)
