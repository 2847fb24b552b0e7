"""Text extraction from Word, OpenDocument, PDF, RTF and Markdown documents.

An empty row separates paragraphs, a tab separates the cells of a table row, a form feed separates
pages, and `HEADING_MARK` starts a heading.
"""

import io
import re
import threading
import zlib
from contextlib import closing, suppress
from itertools import pairwise
from typing import Any
from zipfile import ZipFile

from striprtf.striprtf import rtf_to_text

from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.cues import check_limit, check_line_count

HEADING_MARK = "\x01"

_HEADING_STYLES = ("heading", "title", "subtitle", "toc")
_PDF_STREAM = re.compile(rb">>\s*stream\r?\n")
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe.
_PARAGRAPH_GAP_RATIO = 1.3  # Relative to the smallest distance between rows.
_POINTS_PER_COLUMN = 7.2


def extract_document_text(data: bytes, suffix: str) -> str | None:
    """Return the text of the .docx, .odt or PDF file `data`, or None for any other format."""
    is_archive = data.startswith(b"PK\3\4")
    if data.startswith(b"%PDF"):
        format_name, extract_text = "a PDF document", _extract_pdf_text
    elif is_archive and (suffix == ".odt" or b"opendocument.text" in data[:100]):
        format_name, extract_text = "an OpenDocument text", _extract_odt_text
    elif is_archive and (suffix == ".docx" or b"word/document" in data):
        format_name, extract_text = "a Word document", _extract_docx_text
    else:
        return None
    try:
        return extract_text(data)
    except InputError:
        raise
    except Exception as error:  # The exception type depends on the kind of corruption.
        raise InputError(
            f"is {format_name} that cannot be read: it may be damaged or password-protected."
        ) from error


def _check_unpacked_size(byte_count: int) -> None:
    if byte_count > limits.MAX_UNPACKED_BYTES:
        raise InputError(f"unpacks to over {limits.MAX_UNPACKED_BYTES // 2**20} MB, the limit.")


def _unpack_archive(data: bytes) -> io.BytesIO:
    """Copy a ZIP archive uncompressed, and enforce the limits before any XML tree is built."""
    buffer, tag_count = io.BytesIO(), 0
    with ZipFile(io.BytesIO(data)) as source, ZipFile(buffer, "w") as target:
        check_limit(len(source.infolist()), limits.MAX_DOCUMENT_PARTS, "archive members")
        _check_unpacked_size(sum(member.file_size for member in source.infolist()))
        for member in source.infolist():
            with source.open(member) as stream:
                content = stream.read(member.file_size)  # The stated size may be false.
            tag_count += content.count(b"<")
            check_limit(tag_count, limits.MAX_MARKUP_NODES, "XML tags")
            target.writestr(member.filename, content)
    buffer.seek(0)
    return buffer


def _join_cells(cells: list[list[str]]) -> str:
    return "\t".join(" ".join(" ".join(paragraphs).split()) for paragraphs in cells)


def _extract_docx_text(data: bytes) -> str:
    import docx
    from docx.oxml.ns import qn

    document = docx.Document(_unpack_archive(data))
    body = document.element.body
    check_line_count(int(body.xpath("count(.//w:p)")) // 4)  # A table row has several paragraphs.
    # Tracked changes count as accepted, and a text box is not part of the running text.
    for element in list(body.iter(qn("w:del"), qn("w:moveFrom"), qn("w:txbxContent"))):
        element.clear()
    heading_styles = {
        style.style_id
        for style in document.styles
        if (style.name or "").lower().startswith(_HEADING_STYLES)
    }
    check_line_count(int(body.xpath("count(w:p)")))

    def get_text(paragraph: Any) -> str:
        return "".join(run.text for run in paragraph.iter(qn("w:r")))

    return "\n\n".join(
        _join_cells([list(map(get_text, cell.iter(qn("w:p")))) for cell in block.iter(qn("w:tc"))])
        if block.tag == qn("w:tr")
        else HEADING_MARK * (block.style in heading_styles) + get_text(block)
        for block in body.iter(qn("w:p"), qn("w:tr"))
        if next(block.iterancestors(qn("w:tr")), None) is None
    )


def _extract_odt_text(data: bytes) -> str:
    from odfdo import Document

    body: Any = Document(_unpack_archive(data)).body
    if body.get_element(f"(.//text:p|.//text:h)[{limits.MAX_LINES + 1}]") is not None:
        check_line_count(limits.MAX_LINES + 1)
    for element in body.get_elements(
        ".//text:tracked-changes|.//office:annotation|.//text:note|.//draw:frame"
        "|.//text:table-of-content"
    )[::-1]:
        element.delete()
    for spacer in body.get_elements(".//text:s[@text:c>80]"):  # The count is unbounded.
        spacer.set_attribute("text:c", "80")

    def get_text(block: Any) -> str:
        if block.tag == "table:table-row":
            cells = block.get_elements("table:table-cell")
            return _join_cells(
                [list(map(get_text, cell.get_elements(".//text:p"))) for cell in cells]
            )
        is_heading: bool = (
            block.tag == "text:h" or block.get_attribute("text:style-name") == "Title"
        )
        return HEADING_MARK * is_heading + str(block.inner_text)

    query = "(.//text:p|.//text:h|.//table:table-row)[not(ancestor::table:table-row)]"
    return "\n\n".join(map(get_text, body.get_elements(query)))


def _extract_pdf_text(data: bytes) -> str:
    from pypdfium2 import PdfDocument

    byte_count = 0
    for match in _PDF_STREAM.finditer(data):  # PDFium itself inflates a stream up to 1 GB.
        dictionary = data[max(match.start() - 400, 0) : match.start()].rpartition(b" obj")[2]
        if not re.search(rb"/Subtype\s*/Image", dictionary):  # Images are never decoded.
            with suppress(zlib.error):
                stream = data[match.end() : data.find(b"endstream", match.end())]
                byte_count += len(
                    zlib.decompressobj().decompress(stream, limits.MAX_UNPACKED_BYTES + 1)
                )
        _check_unpacked_size(byte_count)
    pages: list[str] = []
    with _PDFIUM_LOCK, closing(PdfDocument(data)) as document:
        check_limit(len(document), limits.MAX_DOCUMENT_PARTS, "pages")
        for page in document:
            with closing(page):
                text = _extract_page_text(page.get_textpage())
            # Some writers draw the row at a page break on both pages, and clip one copy.
            first_row, _, other_rows = text.partition("\n")
            is_copy = pages and len(first_row) > 40 and first_row in pages[-1].split("\n")[-3:]
            pages.append(other_rows if is_copy else text)
            check_limit(sum(map(len, pages)), 2 * limits.MAX_DIALOGUE_CHARACTERS, "characters")
    if not "".join(pages).strip():
        raise InputError("is a PDF document with no text, such as a scan. Run OCR on it first.")
    return "\n\f\n".join(pages)


def _extract_page_text(text_page: Any) -> str:
    """Lay out the page's words by their positions, since PDFium omits indents and some breaks."""
    from pypdfium2.raw import FPDFText_GetUnicode

    character_count = text_page.count_chars()
    check_limit(character_count, limits.MAX_DIALOGUE_CHARACTERS, "characters")
    codes = (FPDFText_GetUnicode(text_page.raw, index) for index in range(character_count))
    text = "".join(map(chr, codes)).replace("\x02", "-")  # A hyphen at the end of a row.
    rows: list[tuple[float, float, list[str]]] = []  # Left edge, bottom edge and words.
    previous_end = 0
    for word in re.finditer(r"\S+", text):
        left, bottom, _, top = text_page.get_charbox(word.start(), loose=True)
        if not rows or abs(bottom - rows[-1][1]) > (top - bottom) / 2:
            rows.append((left, bottom, []))
        else:  # Two spaces separate columns.
            previous_right = text_page.get_charbox(previous_end - 1, loose=True)[2]
            rows[-1][2].append("  " if left - previous_right > top - bottom else " ")
        rows[-1][2].append(word[0])
        previous_end = word.end()
    gaps = [0, *(upper[1] - lower[1] for upper, lower in pairwise(rows))]
    row_height = min((gap for gap in gaps if gap > _POINTS_PER_COLUMN), default=0)
    left_margin = min((left for left, *_ in rows), default=0)
    text = "\n".join(
        "\n" * (gap > _PARAGRAPH_GAP_RATIO * row_height)
        + " " * min(round((left - left_margin) / _POINTS_PER_COLUMN), 80)
        + "".join(words)
        for (left, _, words), gap in zip(rows, gaps, strict=False)
    )
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def extract_rtf_text(rtf: str) -> str:
    """Return the text of the RTF document `rtf`."""
    try:
        text: str = rtf_to_text(rtf, errors="replace")  # type: ignore[no-untyped-call]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError("is an RTF document that cannot be read: it may be damaged.") from error
    return text


def extract_markdown_text(markdown: str) -> str:
    """Return the text of `markdown`, without its front matter, markup and escapes."""
    from markdown_it import MarkdownIt

    check_limit(len(markdown), 2 * limits.MAX_DIALOGUE_CHARACTERS, "characters")
    # In a transcript, the disabled rules would consume indented rows and `[Ann]: Yes`.
    parser = MarkdownIt("js-default").disable(["code", "lheading", "reference"])
    markdown = re.sub(r"\A\s*---\n(?:(?:[\w-]+:|[ -]).*\n)+---\n", "", markdown)
    separators = {
        "heading_open": HEADING_MARK,
        **dict.fromkeys(("heading_close", "paragraph_close", "table_close"), "\n\n"),
        **dict.fromkeys(("softbreak", "hardbreak", "tr_close"), "\n"),
        **dict.fromkeys(("th_close", "td_close"), "\t"),
        **dict.fromkeys(("em_open", "em_close"), "*"),  # `*laughs*` is a sound description.
    }
    text = "".join(
        separators.get(token.type, token.content)
        for block in parser.parse(markdown)
        for token in block.children or [block]
        if token.type != "image"
    )
    return re.sub(r" ?\{#[^{}\s]*\}$|\t$", "", text, flags=re.MULTILINE)
