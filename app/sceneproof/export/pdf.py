"""Renders an A4 `.pdf` report with searchable text and vector figures."""

from collections.abc import Iterator

from PySide6.QtCore import QBuffer, QIODevice
from PySide6.QtGui import QFont, QPainter, QPdfWriter

from sceneproof.domain import formatting, verdict_reasons
from sceneproof.domain.explanation import Explanation
from sceneproof.domain.proof import Step, Verdict
from sceneproof.domain.quotations import describe_provenance
from sceneproof.drawing.frames import ThumbnailProvider
from sceneproof.drawing.graph import GraphDrawing
from sceneproof.drawing.text import create_font
from sceneproof.drawing.theme import PAPER
from sceneproof.drawing.tree import TreeDrawing
from sceneproof.export import report
from sceneproof.export.export_data import ExportContents
from sceneproof.export.offscreen import create_thumbnail_loader, start_qt
from sceneproof.export.pdf_layout import TEXT_HEIGHT, TEXT_WIDTH, PageLayout, configure_page


def render_pdf(contents: ExportContents) -> bytes:
    """Return `contents` as a `.pdf` file."""
    start_qt()
    title, load_thumbnail = contents.bundle.clip.title, create_thumbnail_loader(contents)
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    configure_page(writer)
    writer.setTitle(formatting.sanitize_text(title))
    writer.setCreator("Sceneproof")
    with QPainter(writer) as painter:
        pages = PageLayout(writer, painter, f"Sceneproof · {title}")
        pages.draw_heading(title, 26)
        for explanation in contents.explanations:
            _draw_explanation(pages, contents, explanation, load_thumbnail)
        if contents.graph.events or contents.graph.remark:
            _draw_graph(pages, contents, load_thumbnail)
        _draw_provenance(pages, contents)
    return bytes(buffer.data().data())


def _draw_explanation(
    pages: PageLayout,
    contents: ExportContents,
    explanation: Explanation,
    load_thumbnail: ThumbnailProvider,
) -> None:
    outcome, proof = explanation.outcome, explanation.outcome.proof
    tree = TreeDrawing(proof, TEXT_WIDTH + 20, full=True, aspect=contents.aspect)
    # A tree that fits on a page is not split. The extra height is for the question and answer.
    total_height = tree.size.height() + 110
    pages.draw_heading(
        report.format_question(outcome.query),
        19,
        keep_height=total_height if total_height < 0.85 * TEXT_HEIGHT else 220,
    )
    pages.draw_text(formatting.describe_original_query(outcome.query), PAPER.muted)
    paragraphs = report.list_summary_paragraphs(proof, contents)
    for title, indexes in paragraphs:
        steps = (proof.children[index] for index in indexes)
        sentences = (
            formatting.format_summary_sentence(step) for step in steps if step.verdict.holds
        )
        pages.draw_text(title, text_font=create_font(14, QFont.Weight.DemiBold))
        pages.draw_text(" ".join(sentences), text_font=create_font(14))
    if not paragraphs:
        answer = f"{formatting.describe_outcome(outcome)} ({report.format_confidence(outcome)})"
        pages.draw_text(
            answer, PAPER.verdicts[proof.verdict], create_font(15, QFont.Weight.DemiBold)
        )
    if explanation.stale:
        pages.draw_text(report.STALE_NOTICE, PAPER.cause)
    pages.draw_tree(tree, load_thumbnail)
    pages.draw_text(describe_provenance(proof), PAPER.muted, create_font(11))
    notes_by_path = {
        path: notes
        for path, step in proof.walk()
        if (notes := list(filter(None, _build_step_notes(step, "" if path else outcome.judge))))
    }
    if notes_by_path:
        pages.draw_heading("Notes on the steps", 13)
    for path, (first_note, *other_notes) in notes_by_path.items():
        pages.draw_entry(formatting.format_step_number(path), first_note, 56, other_notes, size=11)
    if alternatives := report.get_alternatives(outcome):
        pages.draw_heading("Other candidates", 13)
        for alternative in alternatives:
            pages.draw_entry(
                formatting.format_probability(alternative.proof, alternative.probability),
                alternative.text,
                56,
                [report.explain_rejection(alternative, outcome)],
            )


def _build_step_notes(step: Step, judge: str) -> Iterator[str]:
    if step.children or step.given or step.verdict is not Verdict.SUPPORTED:
        yield verdict_reasons.describe_reasoning(step)  # A supported leaf's card names its source.
    yield report.format_quality(step, judge)
    for rejection in step.rejected:
        yield f"Ruled out: “{rejection.text}” ({rejection.check})"


def _draw_graph(
    pages: PageLayout, contents: ExportContents, load_thumbnail: ThumbnailProvider
) -> None:
    events, caption = contents.events, report.format_graph_remark(contents)
    if events:
        drawing = GraphDrawing(contents.graph, full=True)
        pages.draw_graph(
            "Causal graph", caption, drawing, map(drawing.get_rect, events), load_thumbnail
        )
    else:
        pages.draw_heading("Causal graph", 19, keep_height=30)
        pages.draw_text(caption, PAPER.muted)
    if contents.links:
        pages.draw_heading("Links", 13)
    for link in contents.links:
        (cause_number, cause), (effect_number, effect) = events[link.cause], events[link.effect]
        notes = [f"{formatting.describe_link(link).capitalize()}. {link.rationale}"]
        pages.draw_entry(
            f"{cause_number} → {effect_number}", f"{cause.text} → {effect.text}", 84, notes
        )


def _draw_provenance(pages: PageLayout, contents: ExportContents) -> None:
    """Draw the provenance in small type, with one paragraph per section."""
    pages.draw_heading("Provenance", 13, keep_height=170)
    for heading, facts in (
        ("Clip", report.build_clip_facts(contents)),
        *report.build_provenance_sections(contents),
    ):
        pages.draw_entry(
            heading, " · ".join(f"{name}: {value}" for name, value in facts), 84, size=9
        )
