"""Transcripts that are laid out on pages, in text, PDF, Word and OpenDocument files."""

import textwrap
import zipfile
import zlib

import docx
import odfdo
import pytest
from PySide6.QtGui import QPdfWriter, QTextDocument

from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.dialogue import parse_transcript
from sceneproof.media.file_types import is_export
from sceneproof.media.source import open_source

PARAGRAPHS = [
    ("HADDAD", "I would like to ask about the week in which the bakery closed. Which day was it?"),
    (
        "BRANDT",
        "It was a Monday in May. We had baked through the night as we always did, and my aunt "
        "counted 12 trays of rolls before she noticed that the big oven had gone cold. She said "
        "one thing to Mrs. Oda about it: Never again. Then she took off her apron and sat down.",
    ),
    ("HADDAD", "And who had the keys?"),
    (
        "BRANDT",
        "My aunt had the only set, and she locked up at 6:45 that evening. Nobody has been inside "
        "since then, apart from the man who came in the autumn to read the gas meter.",
    ),
]
TITLE = "Memories of the bakery"


def get_turns(lines):
    return [(line.speaker, line.text) for line in lines]


def wrap_rows(width, separator="\n\n"):
    paragraphs = (textwrap.fill(f"{name}: {text}", width) for name, text in PARAGRAPHS)
    return separator.join(paragraphs).split("\n")


@pytest.mark.parametrize("width", [45, 60, 72])
@pytest.mark.parametrize("separator", ["\n\n", "\n"])
@pytest.mark.parametrize(
    "page_break",
    [
        "",
        "\n{page}\n\n{title}\n\n",
        "- {page} -\n\f{title}\n",
        "\nPage {page} of 9\n\n",
        "\nBrandt interview   {page}\n\n",
    ],
)
def test_wrapped_rows_are_joined_across_page_breaks(width, separator, page_break):
    rows = wrap_rows(width, separator)
    text = f"{TITLE}\n\n" + "".join(
        "\n".join(rows[start : start + 5]) + "\n" + page_break.format(page=page, title=TITLE)
        for page, start in enumerate(range(0, len(rows), 5), 1)
    )
    assert get_turns(parse_transcript(text)) == PARAGRAPHS


def test_multi_paragraph_wrapped_turn_is_parsed_and_front_matter_omitted():
    rows = ["Recorded for the town archive.", "", *wrap_rows(60), "", "He found nothing."]
    assert get_turns(parse_transcript("\n".join(rows))) == [
        *PARAGRAPHS,
        ("BRANDT", "He found nothing."),
    ]


def test_deposition_row_numbers_are_stripped():
    text = "\n".join(wrap_rows(60, "\n")).replace("HADDAD:", "Q.").replace("BRANDT:", "A.")
    rows = [f"{number:>2}   {row}" for number, row in enumerate(text.split("\n"), 1)]
    assert get_turns(parse_transcript("\n".join(rows))) == [
        ("Q" if name == "HADDAD" else "A", text) for name, text in PARAGRAPHS
    ]


def write_pdf(path, paragraphs, creator=""):
    document = QTextDocument()
    document.setHtml("".join(f"<p>{paragraph}</p>" for paragraph in paragraphs))
    writer = QPdfWriter(str(path))
    writer.setCreator(creator)
    document.print_(writer)  # Qt adds page numbers.
    return path


def test_multi_page_pdf_is_parsed(qapp, tmp_path):
    paragraphs = [TITLE, *(f"<b>{name}:</b> {text}" for name, text in PARAGRAPHS * 15)]
    path = write_pdf(tmp_path / "a.pdf", paragraphs)
    assert get_turns(open_source(path).clip.lines) == PARAGRAPHS * 15
    assert not is_export(path)
    assert is_export(write_pdf(tmp_path / "b.pdf", [TITLE], "Sceneproof"))


def test_odt_heading_comments_and_footnotes_are_omitted(tmp_path):
    document = odfdo.Document("text")
    document.body.append(odfdo.Header(1, "What happened to the bakery?"))
    for name, text in PARAGRAPHS:
        document.body.append(paragraph := odfdo.Paragraph(f"{name}:\t{text}"))
    paragraph.insert_annotation(after="aunt", body="Check this.", creator="Kim")
    paragraph.insert_note(after="set", note_id="1", citation="1", body="Two keys.")
    document.save(tmp_path / "a.odt")
    assert get_turns(open_source(tmp_path / "a.odt").clip.lines) == PARAGRAPHS


def test_odt_table_is_parsed(tmp_path):
    document, table = odfdo.Document("text"), odfdo.Table("Turns")
    table.set_values([["Speaker", "Text"], *map(list, PARAGRAPHS)])
    document.body.append(table)
    document.save(tmp_path / "a.odt")
    assert get_turns(open_source(tmp_path / "a.odt").clip.lines) == PARAGRAPHS


@pytest.mark.parametrize(
    ("count", "expected_error"),
    [(limits.MAX_MARKUP_NODES, "XML tags"), (limits.MAX_LINES + 1, "100,000 lines")],
)
@pytest.mark.parametrize(
    ("name", "end_tag", "paragraph"),
    [("a.docx", b"</w:body>", b"<w:p/>"), ("a.odt", b"</office:text>", b"<text:p/>")],
)
def test_document_of_empty_paragraphs_is_rejected(
    tmp_path, name, end_tag, paragraph, count, expected_error
):
    template = tmp_path / f"template-{name}"
    (docx.Document() if name == "a.docx" else odfdo.Document("text")).save(str(template))
    with zipfile.ZipFile(template) as source, zipfile.ZipFile(tmp_path / name, "w", 8) as target:
        for member in source.namelist():
            target.writestr(
                member, source.read(member).replace(end_tag, paragraph * count + end_tag)
            )
    with pytest.raises(InputError, match=expected_error):
        open_source(tmp_path / name)


def test_pdf_exceeding_decompressed_size_limit_is_rejected(tmp_path):
    stream = zlib.compress(bytes(limits.MAX_UNPACKED_BYTES + 1), 1)
    content = b"%%PDF-1.4\n1 0 obj\n<</Filter/FlateDecode>>\nstream\n%s\nendstream\n" % stream
    (tmp_path / "a.pdf").write_bytes(content)
    with pytest.raises(InputError, match="unpacks to over 64 MB"):
        open_source(tmp_path / "a.pdf")


def test_pdf_without_text_is_rejected(tmp_path):
    from pypdfium2 import PdfDocument

    document = PdfDocument.new()
    document.new_page(595, 842)
    document.save(tmp_path / "a.pdf")
    with pytest.raises(InputError, match="no text, such as a scan"):
        open_source(tmp_path / "a.pdf")
