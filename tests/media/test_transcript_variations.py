"""Less common exports of the supported tools, page layouts, and data that resembles them."""

import json
from textwrap import wrap

import pytest
from pympi.Praat import TextGrid
from PySide6.QtGui import QFont, QPainter, QPdfWriter

from sceneproof.domain.errors import InputError
from sceneproof.media.dialogue import parse_transcript
from sceneproof.media.source import open_source

TURNS = [
    (2, "Noor", "Which day did the bakery close, and who was the last to leave the building?"),
    (8, "Eli Brandt", "It was a Monday, and my aunt stayed behind to scrape the two ovens clean."),
    (15, "Noor", "Did she say anything to you about the keys before she went home that night?"),
    (21, "Eli Brandt", "She said that the landlord had asked for both sets, and she kept one."),
]


def parse_rows(text):
    return [(line.start, line.speaker, line.text) for line in parse_transcript(text)]


def format_premiere_blocks(turns):
    return "".join(
        f"00:00:{start:02}:00 - 00:00:{start + 4:02}:00\n{name}\n{text}\n\n"
        for start, name, text in turns
    )


@pytest.mark.parametrize(
    "turns",
    [
        TURNS[:1],
        [(start, name.lower(), text) for start, name, text in TURNS],
        [*TURNS, (30, "Noor", "")],
    ],
    ids=["single block", "lower-case names", "block without text"],
)
def test_premiere_row_below_time_range_is_speaker(turns):
    assert parse_rows(format_premiere_blocks(turns)) == [turn for turn in turns if turn[2]]


def test_premiere_track_label_is_not_speaker():
    text = format_premiere_blocks([(start, "V1, 1", text) for start, _, text in TURNS])
    assert parse_rows(text) == [(start, None, text) for start, _, text in TURNS]


def test_chat_conversation_analysis_marks_are_removed():
    text = "@Begin\n@Participants:\tMOT Mother\n*MOT:\t+≈ ☺that is∬ nice☺ → \x15100_900\x15\n@End\n"
    assert parse_rows(text) == [(0.1, "MOT", "that is nice")]


def test_textgrid_underscore_is_silence(tmp_path):
    textgrid = TextGrid(xmax=4)
    tier = textgrid.add_tier("Noor")
    tier.add_interval(0, 2, "_")
    tier.add_interval(2, 4, "Which day?")
    textgrid.to_file(tmp_path / "a.TextGrid")
    assert [line.text for line in open_source(tmp_path / "a.TextGrid").clip.lines] == ["Which day?"]


def test_tier_named_after_participant_is_preferred_to_longer_tier():
    text = (
        "Noor\tNoor\t1000\t2000\tWhich day?\nNoor\tNoor\t5000\t6000\tI see.\n"
        "posture@Noor\tNoor\t2500\t4500\tleans back and looks at the window\n"
    )
    assert parse_rows(text) == [(1, "Noor", "Which day?"), (5, "Noor", "I see.")]


@pytest.mark.parametrize(
    ("first_label", "second_label", "title", "expected_speaker"),
    [
        ("NOO   ", "ELI   ", "", "ELI"),
        ("NOO: ", "ELI: ", "", "ELI"),
        ("NOO:   ", "(ELI): ", "", "ELI"),
        ("NOO:   ", "?:     ", "", None),
        ("NOO:   ", "ELI:   ", "\n(2) [Bakery:3:02]\n", "ELI"),
    ],
    ids=["no colon", "single space", "uncertain speaker", "unknown speaker", "extract title"],
)
def test_jefferson_labels_and_titles_are_stripped_from_text(
    first_label, second_label, title, expected_speaker
):
    text = (
        f"01 {first_label}which (0.4) da:y\n02        was it\n{title}"
        f"03 {second_label}Monday (.) I think\n04        (1.0)\n"
    )
    assert parse_rows(text) == [
        (None, "NOO", "which day was it"),
        (None, expected_speaker, "Monday I think"),
    ]


@pytest.mark.parametrize(
    ("page_templates", "page_count"),
    [
        (["Eli Brandt  {number}\n\n{body}\n\n", "{number}  Town Archive\n\n{body}\n\n"], 5),
        (["{body}\n\n", "Brandt interview, page {number}\n\n{body}\n\n"], 2),
        (["{body}\n\n- {number} - Town Archive, box 12\n\f"], 3),
        (["{body}\n\nhttps://example.org/7 {number}/3\n\f"], 3),
    ],
    ids=["odd and even heads", "head on second page", "number in footer", "browser footer"],
)
def test_running_heads_with_page_numbers_are_removed(page_templates, page_count):
    turns = TURNS * page_count
    rows = [row for _, name, text in turns for row in wrap(f"{name}: {text}", 50)]
    page_length = len(rows) // page_count + 1
    text = "".join(
        page_templates[index % len(page_templates)].format(
            number=index + 1, body="\n".join(rows[index * page_length :][:page_length])
        )
        for index in range(page_count)
    )
    assert parse_rows(text) == [(None, name, text) for _, name, text in turns]


def test_single_page_number_is_removed_from_timed_transcript():
    text = "".join(f"[00:00:{start:02}] {name}: {text}\n" for start, name, text in TURNS)
    assert parse_rows(f"{text}\nPage 1\n") == TURNS


def test_pdf_table_columns_give_time_speaker_and_text(qapp, tmp_path):
    writer = QPdfWriter(str(tmp_path / "a.pdf"))
    writer.setResolution(72)
    painter = QPainter(writer)
    painter.setFont(QFont(painter.font().family(), 9))
    for index, (start, name, text) in enumerate(TURNS):
        first_row, second_row = wrap(text, 50)
        for left, cell in [(20, f"00:00:{start:02}"), (100, name), (200, first_row)]:
            painter.drawText(left, 40 + 28 * index, cell)
        painter.drawText(200, 54 + 28 * index, second_row)
    painter.end()
    lines = open_source(tmp_path / "a.pdf").clip.lines
    assert [(line.start, line.speaker, line.text) for line in lines] == TURNS


def test_amazon_call_analytics_json_is_parsed():
    turns = [
        {
            "Content": text,
            "ParticipantRole": name,
            "BeginOffsetMillis": start * 1000,
            "EndOffsetMillis": start * 1000 + 4000,
        }
        for start, name, text in TURNS
    ]
    assert parse_rows(json.dumps({"JobStatus": "COMPLETED", "Transcript": turns})) == TURNS


def test_dated_rows_with_speakers_are_not_rejected_as_log():
    text = "".join(f"2026-05-04 10:02:{start:02} {name}: {text}\n" for start, name, text in TURNS)
    assert len(parse_rows(text)) == len(TURNS)


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("audio_duration: 80\ncompute_type: int8\nlanguage: en\n", "YAML"),
        ("\\documentclass{article}\n\\begin{document}\nHello.\n", "LaTeX"),
        ("2026-05-04 10:02:11,123 INFO Loading\n2026-05-04 10:02:12,456 INFO Loaded\n", "log file"),
        ("[2026-05-04 10-02-11] ------ Created\n[2026-05-04 10-02-12] ------ Done\n", "log file"),
        (
            "TITLE: Bakery\n001  AX  V  C  00:00:00:00 00:00:05:00 01:00:00:00 01:00:05:00\n",
            "edit decision list",
        ),
        ("TY  - JOUR\nAU  - Noor, A.\nTI  - Baking at dawn\nPY  - 2021\nER  - \n", "RIS"),
        ('FILE "a.wav" WAVE\n  TRACK 01 AUDIO\n    INDEX 01 00:00:00\n', "cue sheet"),
        ("Marker Name\tDescription\tIn\tOut\nIntro\tGood\t00:00:01:00\t00:00:04:00\n", "markers"),
        ('"Praat chronological TextGrid text file"\n0 5   ! Time domain.\n', "chronological"),
        ("file:///data/a.eaf\n\nNoor  Which day?\nTC    00:00:02.000 - 00:00:04.000\n", "ELAN's"),
        ('[{"id": 1, "text": "Buy flour."}]', "no segment has a start or a speaker"),
        (
            "Zusammenfassung\nDie Tante war es.\nDetails\n"
            "Schlüssel: Sie nahm ihn (00:00:00).\nTür: Sie war offen (00:01:05).\n",
            "meeting notes",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_transcript_like_data_is_rejected_with_format_name(content, expected_error):
    with pytest.raises(InputError, match=expected_error):
        parse_transcript(content)
