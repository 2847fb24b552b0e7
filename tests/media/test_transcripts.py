"""One interview, in the shapes that transcribers and their programs give it."""

import json
import zipfile

import docx
import pytest
from pympi.Elan import Eaf

from sceneproof.domain.errors import InputError
from sceneproof.domain.source import describe_dialogue
from sceneproof.media import limits
from sceneproof.media.dialogue import parse_transcript
from sceneproof.media.source import open_source, parse_dialogue_clip
from tests.media.videos import AUDIO_SAMPLE_RATE, write_audio, write_video

TURNS = [
    (2, "Noor Haddad", "Which day did the bakery close?"),
    (7, "Eli Brandt", "Monday: That was the day, I think."),
    (65, "Noor Haddad", "And who had the keys, then?"),
    (71, "Eli Brandt", "My aunt locked up at 6:45"),
]
UNTIMED_TURNS = [(None, name, text) for _, name, text in TURNS]


def get_rows(lines):
    return [(line.start, line.speaker, line.text) for line in lines]


def read_file_rows(path, content):
    path.write_text(content, "utf-8")
    return get_rows(open_source(path).clip.lines)


def format_turns(template, turns=TURNS):
    def format_clock(time_seconds):
        return f"00:{time_seconds // 60:02}:{time_seconds % 60:02}"

    return "".join(
        template.format(
            name=name,
            text=text,
            s=start,
            e=start + 4,
            ms=f"{start // 60}:{start % 60:02}",
            hms=format_clock(start),
            end=format_clock(start + 4),
        )
        for start, name, text in turns
    )


LAYOUTS = [
    "{name}  {ms}  \n{text}\n\n",
    "{name} {ms}\n{text}\n\n",
    "{name}   {ms}\n\n{text}\n\n",
    "{name} - {ms}\n{text}\n",
    "{name} ({ms}):\n{text}\n\n",
    "{name} ({hms}): {text}\n",
    "{name} (she/her) [{ms}]: {text}\n",
    "{name}: ({ms})\n{text}\n\n",
    "{name}: [{hms}] {text}\n\n",
    "{name}:\t{hms}\t{text}\n\n",
    "{name}: {hms} {text}\n",
    "{name}: {ms} {text}\n",
    "**{name}** ({ms}): {text}\n",
    "[{name} {hms}] {text}\n",
    "[{hms}] {name}: {text}\n",
    "[{hms}.000] - {name}\n{text}\n\n",
    "({ms}) {name}: {text}\n",
    "{hms} {name}: {text}\n",
    "{hms} {name}\n{text}\n",
    "{hms}\t{name}\t{text}\n",
    "{ms}\n{name}\n{text}\n\n",
    "{name}\n{ms}\n{text}\n\n",
    "{hms}:00 - {end}:00\n{name}\n{text}\n\n",
    "{hms}.0 --> {end}.0\n{name}\n{text}\n",
    "{hms}.0 --> {end}.0 {name}: {text}\n",
    "[{hms} - {end}] {name}: {text}\n",
    "[{hms}.000 --> {end}.000]  [{name}]: {text}\n",
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("header", ["", "Bakery interview\nDate: 3 May, 10:15\nLength: 01:20\n\n"])
def test_timestamp_and_speaker_layouts_are_parsed_after_header(layout, header):
    assert get_rows(parse_transcript(header + format_turns(layout))) == TURNS


def test_otter_summary_and_credit_are_omitted_and_multi_paragraph_turns_parsed():
    header = "Bakery\nMon, May 04, 2026 10:15AM • 1:20\nSUMMARY KEYWORDS\nkeys, aunt\n\n"
    trailing_text = "She is\nalways early.\n\nTranscribed by https://otter.ai\n"
    result = get_rows(parse_transcript(header + format_turns(LAYOUTS[0]) + trailing_text))
    assert result == [*TURNS, (71, "Eli Brandt", "She is always early.")]


def test_unlabelled_timestamp_inherits_previous_speaker():
    text = "Ann (00:01):\nFirst. [00:00:05] Second.\n\n(00:09)\nThird.\n\nBo (00:12):\nFourth."
    assert get_rows(parse_transcript(text)) == [
        (1, "Ann", "First."),
        (5, "Ann", "Second."),
        (9, "Ann", "Third."),
        (12, "Bo", "Fourth."),
    ]


def test_speech_before_first_sparse_timestamp_is_preserved():
    text = "Ann: One.\nBo: Two.\n[00:05:00]\nAnn: Three.\nBo: Four."
    assert [(line.start, line.text_with_speaker) for line in parse_transcript(text)] == [
        (0, "Ann: One."),
        (0, "Bo: Two."),
        (300, "Ann: Three."),
        (300, "Bo: Four."),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Ann: When?\nBo: 7:30 suits me.\nAnn: 8:00 is better.\nBo: Fine.",
        "We met at 7:30\nThey left at 8:15\nIt rained.",
        "Read John 3:16\nThen we sang.",
        "He rang (10:30) and left.\nNobody came.",
    ],
)
def test_spoken_times_are_not_timestamps(text):
    assert [(line.start, line.text_with_speaker) for line in parse_transcript(text)] == [
        (None, row) for row in text.splitlines()
    ]


@pytest.mark.parametrize(
    "text",
    [
        format_turns("[{name}] {hms}\n{text}\n\n").replace("00:0", "09:0"),
        format_turns("{hms} {name}: {text}\n").replace("00:0", "14:2"),
        format_turns("{name}  {ms} PM\n{text}\n\n"),
        "Bakery interview\nInterviewer: N. Haddad\n\n" + format_turns("{name}: {text}\n\n"),
        "Bakery\n\nNoor Haddad: Interviewer 1\n\n" + format_turns("{name}: {text}\n\n"),
        format_turns("{name}\t{text}\n"),
        format_turns("{name}\n{text}\n\n"),
    ],
)
def test_untimed_transcript_omits_time_of_day_and_heading(text):
    assert get_rows(parse_transcript(text)) == UNTIMED_TURNS


def test_f4_timestamps_are_parsed_as_end_times():
    text = "Bakery\n\nI: Which day? #00:00:03-5#\n\nB1: Monday. #00:00:06-0# Or not. #00:00:09-1#"
    assert [(line.start, line.end, line.text_with_speaker) for line in parse_transcript(text)] == [
        (0, 3.5, "I: Which day?"),
        (3.5, 6, "B1: Monday."),
        (6, 9.1, "B1: Or not."),
    ]
    rtf = "{\\rtf1\\ansi " + text.replace("\n", "\\par ") + "}"
    assert parse_transcript(rtf) == parse_transcript(text)


@pytest.mark.parametrize(("first_second", "starts"), [(3, [0, 3]), (0, [0, 9])])
def test_trailing_timestamp_is_end_time_unless_too_early(first_second, starts):
    text = f"Ann: Which day was it? [00:00:0{first_second}]\nBo: Monday. [00:00:09]"
    assert [line.start for line in parse_transcript(text)] == starts


NOSCRIBE = "Transcribed with noScribe vers. 0.6"


@pytest.mark.parametrize(
    "text",
    [
        f"bakery\n\n{NOSCRIBE}\nAudio file: a.wav\n(Timestamps: 1)\n\n"
        "S00: [00:00:02] We shut //S01: Why? [00:00:02] When?// on Monday.\n\nS01: [00:00:09] Oh.",
        f"bakery\n\n{NOSCRIBE}\nAudio file: a.wav\n(Timestamps: 0)\n\n"
        "S00: We shut //S01: Why? When?// on Monday.\n\nS01: Oh.",
        "WEBVTT\n\n00:02.000 --> 00:03.000\n<v S00>We shut\n\n"
        "00:03.000 --> 00:04.000\n<v //S01>//S01: Why? When?\n\n"
        "00:04.000 --> 00:05.000\n<v S00>// on Monday.\n\n00:09.000 --> 00:10.000\n<v S01>Oh.",
        f'<!DOCTYPE html><html><body><p>bakery</p><p>{NOSCRIBE}</p><p><a name="ts_2000_3000_S00">'
        'S00: <span>[00:00:02]</span> We shut</a><a name="ts_3000_4000_//S01"> //S01: Why? When?'
        '</a><a name="ts_4000_5000_S00">// on Monday.</a></p>'
        '<p><a name="ts_9000_9500_S01">S01: Oh.',
    ],
)
def test_noscribe_interruption_is_attributed_to_its_speaker(text):
    assert [line.text_with_speaker for line in parse_transcript(text)] == [
        "S00: We shut",
        "S01: Why? When?",
        "S00: on Monday.",
        "S01: Oh.",
    ]


@pytest.mark.parametrize(
    "name",
    [
        "kit's iPad",
        "Ada Obi | Port Desk",
        "Audio shared by Ada Obi",
        "+44 7700 900123",
        "王芳",
        "ada@example.org",
        "So Young Kim",
        "[Host] Ada",
        "Obi, Ada - Harbour Police, North",
        "ada",
    ],
)
def test_zoom_display_names_are_parsed_as_speakers(name):
    turns = [*TURNS, (80, name, "Note: it was shut.")]
    text = "WEBVTT\n\n" + format_turns(
        "{s}\n{hms}.000 --> {end}.000\n{name} (he/him): {text}\n\n", turns
    )
    assert get_rows(parse_transcript(text)) == turns


@pytest.mark.parametrize(
    "layout", ["[{name}] 14:02:{s:02}\n{text}\n\n", "{hms}.0 --> {end}.0\n{name}: {text}\n\n"]
)
def test_non_recurring_zoom_names_are_speakers(layout):
    lines = parse_transcript(format_turns(layout, [(1, "kit's iPad", "Hello."), (7, "ada", "Hi.")]))
    assert [line.speaker for line in lines] == ["kit's iPad", "ada"]


def test_first_row_of_bilingual_subtitles_is_not_speaker():
    rows = ["你好", "谢谢", "你好", "再见", "明天见"]
    text = "".join(
        f"00:0{index}.0 --> 00:0{index}.5\n{row}\nWords.\n\n" for index, row in enumerate(rows)
    )
    assert [line.text_with_speaker for line in parse_transcript(text)] == [
        f"{row} Words." for row in rows
    ]


@pytest.mark.parametrize("gap", ["", "\n"])
def test_youtube_screen_reader_times_are_removed(gap):
    spelled_times = ["2 seconds", "7 seconds", "1 minute, 5 seconds", "1 minute, 11 seconds"]
    rows = (
        format_turns(f"{{ms}}{gap}{spelled_time}{gap}{{text}}\n", [turn])
        for spelled_time, turn in zip(spelled_times, TURNS, strict=True)
    )
    lines = parse_transcript("".join(rows))
    assert [(line.start, line.text_with_speaker) for line in lines] == [
        (start, text) for start, _, text in TURNS
    ]


def test_youtube_chapter_titles_are_omitted():
    text = "Intro\n0:00\nhello all\n0:04\nwe bake\nThe dough\n0:09\ntake flour\n1:00:02\nand salt"
    assert [(line.start, line.text) for line in parse_transcript(text)] == [
        (0, "hello all"),
        (4, "we bake"),
        (9, "take flour"),
        (3602, "and salt"),
    ]


@pytest.mark.parametrize("indent", ["", "      "])
def test_screenplay_is_parsed_into_speech_and_descriptions(indent):
    script = (
        "INT. BAKERY - DAY\n\nNoor wipes the\ncounter.\n\n>>NOOR\n>Which day did\n>it close?\n\n"
        "2.\n\n"
        ">>ELI (V.O.)\n>(quietly)\n>MONDAY\n\nHe leaves.\n\nCUT TO:\n\n>>NOOR (CONT'D)\n>Wait!\n"
    )
    assert [
        (line.sound, line.text_with_speaker)
        for line in parse_transcript(script.replace(">", indent))
    ] == [
        (True, "INT. BAKERY - DAY"),
        (True, "Noor wipes the counter."),
        (False, "NOOR: Which day did it close?"),
        (True, "(quietly)"),
        (False, "ELI: MONDAY"),
        (True, "He leaves."),
        (True, "CUT TO:"),
        (False, "NOOR: Wait!"),
    ]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "start,end,speaker,text\n", '{s},{e},{name},"{text}"\n'),
        ("a.csv", "Bakery\n\nLine;Text;Name;Begin Time (s)\n", "1;{text};{name};{s},0\n"),
        (
            "a.csv",
            '"Speaker Name","Start Time","End Time","Text"\n',
            '"{name}",{hms},{end},"{text}"\n',
        ),
        ("a.csv", "Zeit;Sprecher;Wortlaut\n", "{ms};{name};{text}\n"),
        ("a.tsv", "start\tend\tspeaker\ttext\n", "{s}000\t{e}000\t{name}\t{text}\n"),
        ("a.tsv", "start\tend\tspeaker\ttext\n", "{s},000\t{e},000\t{name}\t{text}\n"),
        ("a.txt", "Timestamp\tSpeaker\tTranscript\n", "{hms} - {end}\t{name}\t{text}\n"),
        ("a.txt", "", "words\t{name}\t{hms}.000\t{end}.000\t{text}\n"),
    ],
)
def test_table_columns_are_detected_from_header_or_content(tmp_path, name, header, row):
    assert read_file_rows(tmp_path / name, header + format_turns(row)) == TURNS


def test_quotation_spanning_whisper_tsv_rows_is_parsed(tmp_path):
    result = read_file_rows(
        tmp_path / "a.tsv", 'start\tend\ttext\n0\t900\t"Go,\n900\t2000\tnow."\n'
    )
    assert result == [(0, None, '"Go,'), (0.9, None, 'now."')]


@pytest.mark.parametrize(
    ("key", "times"),
    [
        ("segments", lambda start: {"start": start, "end": start + 4, "avg_logprob": float("nan")}),
        (
            "transcription",
            lambda start: {"offsets": {"from": start * 1000, "to": start * 1000 + 4000}},
        ),
        ("chunks", lambda start: {"timestamp": [start, None]}),
    ],
)
def test_whisper_json_is_parsed(tmp_path, key, times):
    segments = [
        {"text": f" {text}", "speaker": name, **times(start)} for start, name, text in TURNS
    ]
    assert read_file_rows(tmp_path / "a.json", json.dumps({"text": "All.", key: segments})) == TURNS


def test_whisper_console_output_is_parsed_without_log_lines():
    log = "Detecting language using up to the first 30 seconds.\nDetected language: English\n"
    text = log + "[00:02.000 --> 00:04.500]  Which day?\nwhisper_print_timings: total = 9 ms"
    assert [(line.start, line.end, line.text) for line in parse_transcript(text)] == [
        (2, 4.5, "Which day?")
    ]


def format_cues(texts):
    return "".join(
        f"00:0{index / 2} --> 00:0{index / 2 + 0.5}\n{turn}\n\n" for index, turn in enumerate(texts)
    )


def test_word_highlight_cues_are_merged_and_spoken_repeats_preserved():
    texts = ["<u>Not</u> yet.", "Not yet.", "Not <u>yet.</u>", "<u>Not</u> yet.", "Not <u>yet.</u>"]
    lines = parse_transcript(format_cues(f"[SPEAKER_01]: {text}" for text in texts))
    assert [(line.start, line.end, line.text_with_speaker) for line in lines] == [
        (0, 1.5, "SPEAKER_01: Not yet."),
        (1.5, 2.5, "SPEAKER_01: Not yet."),
    ]


def test_word_level_cues_are_merged_into_sentences():
    lines = parse_transcript(format_cues("We did not close. It was open late.".split()))
    assert get_rows(lines) == [(0, None, "We did not close."), (2, None, "It was open late.")]


def read_word_rows(path, *paragraphs, table=()):
    document = docx.Document()
    document.add_heading("What happened to the bakery?")
    for text in paragraphs:
        document.add_paragraph(text)
    if table:
        word_table = document.add_table(0, len(table[0]))
        for texts in table:
            for cell, text in zip(word_table.add_row().cells, texts, strict=True):
                cell.text = text
    document.save(path)
    return get_rows(open_source(path).clip.lines)


def test_docx_paragraphs_and_tables_are_parsed(tmp_path):
    path = tmp_path / "a.docx"
    turns = [format_turns("\n{name}   {ms}\n{text}", [turn]) for turn in TURNS]
    events = [f"Kim Oda {action} transcription" for action in ("started", "stopped")]
    assert (
        read_word_rows(path, "May 4, 2026, 10:15AM", "1m 20s", events[0], *turns, events[1])
        == TURNS
    )
    assert read_word_rows(path, *format_turns("{name}: {text}\n").splitlines()) == UNTIMED_TURNS
    rows = [row.split("|") for row in format_turns("{hms}|{name}|{text}\n").splitlines()]
    assert read_word_rows(path, table=rows) == TURNS
    assert (
        read_word_rows(path, "Recorded in May", table=[["Time", "Speaker", "Text"], *rows]) == TURNS
    )


def test_docx_tracked_changes_are_treated_as_accepted(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("It was ")
    for variant, words in [("del", "open"), ("ins", "shut.")]:
        change, run = docx.oxml.OxmlElement(f"w:{variant}"), paragraph.add_run(words).element
        run.addprevious(change)
        change.append(run)
    document.save(tmp_path / "a.docx")
    assert open_source(tmp_path / "a.docx").clip.lines[0].text == "It was shut."


def test_elan_speech_tiers_are_parsed_and_other_tiers_reported(tmp_path):
    document = Eaf()
    document.add_linguistic_type("gloss", "Symbolic_Association", timealignable=False)
    for name in ("Noor Haddad", "Eli Brandt"):
        document.add_tier(f"{name[0]}-speech", part=name)
    document.add_tier("gesture", part="Eli Brandt")
    document.add_tier("French", "gloss", "N-speech", part="Noor Haddad")
    for start, name, text in TURNS:
        document.add_annotation(f"{name[0]}-speech", start * 1000, start * 1000 + 4000, text)
    document.add_annotation("gesture", 7000, 8000, "nods")
    document.add_ref_annotation("French", "N-speech", 2500, "Quel jour ?")
    document.to_file(tmp_path / "a.eaf")
    result = open_source(tmp_path / "a.eaf")
    assert get_rows(result.clip.lines) == TURNS
    assert result.notices == ("a.eaf: these tiers were not read as speech: gesture, French.",)


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("a.pdf", b"%PDF-1.7\n\0", "is a PDF document .* damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0\0\0", "old or password-protected Word"),
        ("a.docx", b"\xd0\xcf\x11\xe0\0\0", "old or password-protected Word"),
        ("a.docx", b"PK\3\4\0\0", "Word document .* damaged"),
        ("a.xlsx", b"PK\3\4\0\0xl/workbook.xml", "Excel workbook"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "still picture"),
        ("a.trs", b"Ann: Hello.", "but text.* name it .txt"),
        ("a.eaf", b"<ANNOTATION_DOCUMENT><TIER>", "ELAN file .* damaged"),
        ("a.eaf", b'<!DOCTYPE a [<!ENTITY b "c">]><ANNOTATION_DOCUMENT/>', "entities"),
        ("a.json", b'{"segments": [', "not well-formed JSON"),
        ("a.json", b"[" * 100_000, "not well-formed JSON"),
        ("a.json", b'{"format": "sceneproof"}', "Import it"),
        ("a.csv", b"flour,sugar\nwhite,brown\n", "no transcript was found"),
        ("a.csv", b"start,text\nsoon,Hello\n", "the time 'soon'"),
        ("a.csv", b"start,text\n1,Yes, please\n", "more cells"),
        ("a.txt", b"0:022 SekundenHallo\n0:077 SekundenJa", "YouTube"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_file_error_names_file_type(tmp_path, name, content, expected_error):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{expected_error}"):
        open_source(tmp_path / name)


@pytest.mark.parametrize("name", ["a.docx", "a.eaf", "a.json"])
def test_oversized_file_is_rejected_before_reading(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limits.MAX_SUBTITLE_BYTES + 1)
    with pytest.raises(InputError, match="over 32 MB"):
        open_source(tmp_path / name)


def test_docx_exceeding_decompressed_size_limit_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(limits.MAX_UNPACKED_BYTES + 1))
    with pytest.raises(InputError, match="unpacks to over 64 MB"):
        open_source(tmp_path / "a.docx")


@pytest.mark.parametrize("hours", [1, 10])
def test_whole_hour_timestamp_offset_is_subtracted(tmp_path, hours):
    video = write_video(tmp_path / "a.mp4")
    video.with_suffix(".srt").write_text(f"1\n{hours}:00:01,000 --> {hours}:00:02,000\nHello.\n")
    result = open_source(video)
    assert get_rows(result.clip.lines) == [(1, None, "Hello.")]
    assert f"starts at {hours}:00:00" in result.notices[0]


@pytest.mark.parametrize("view", ["", "_1280x720", "_gallery_640x360"])
def test_zoom_sidecar_transcript_matches_each_video(tmp_path, view):
    for variant, text in [("cc", "Hello."), ("transcript", "Ann: Hello.")]:
        path = tmp_path / f"GMT20260504-101500_Recording.{variant}.vtt"
        path.write_text(f"WEBVTT\n\n00:01.000 --> 00:02.000\n{text}\n")
    video = write_video(tmp_path / f"GMT20260504-101500_Recording{view}.mp4")
    assert get_rows(open_source(video).clip.lines) == [(1, "Ann", "Hello.")]


def test_sidecar_transcript_is_used_and_notes_are_ignored(tmp_path):
    video = write_video(tmp_path / "a.mp4")
    video.with_suffix(".txt").write_text("Todo: Ask about the keys.\nThe light was poor.")
    result = open_source(video)
    assert not result.clip.lines
    assert "may be notes" in result.notices[0]
    video.with_suffix(".txt").write_text(format_turns("{name}: {text}\n"))
    assert get_rows(open_source(video).clip.lines) == UNTIMED_TURNS


def test_dialogue_summary_is_one_sentence():
    timed_clip, untimed_clip = (
        parse_dialogue_clip(format_turns(LAYOUTS[0])),
        parse_dialogue_clip("Hello."),
    )
    assert (
        describe_dialogue(timed_clip)
        == "Read 4 lines, with 2 speakers and 4 times, from 0:02 to 1:11."
    )
    assert describe_dialogue(untimed_clip) == "Read 1 line, with no speakers and no times."


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".txt", "0:00 Introduction\n0:25 Why the ferry sank\n1:10 What happens next?\n"),
        (".txt", "00:00:00 Part 1: The storm\n00:00:40 Part 2: The rescue\n"),
        (".csv", "start,end,title\n0,45,The storm at night\n45,90,The rescue of the crew\n"),
    ],
)
def test_sidecar_chapter_list_is_ignored(tmp_path, suffix, text):
    audio_path = write_audio(tmp_path / "a.flac", [0.0] * 90 * AUDIO_SAMPLE_RATE)
    (chapters := audio_path.with_suffix(suffix)).write_text(text)
    result = open_source(audio_path)
    assert not result.clip.lines
    assert "list of chapters" in result.notices[0]
    assert open_source(audio_path, chapters).clip.lines


@pytest.mark.parametrize(
    "text",
    [
        "0:00\nso the storm came in at night\n0:03\nand broke the lamp\n0:05\nthank you\n",
        "[0:02] Is anybody there?\n[0:30] Over here, by the rocks!\n[1:00] Thank goodness.\n",
    ],
    ids=["without punctuation", "with long pauses"],
)
def test_sidecar_transcript_without_speakers_is_used(tmp_path, text):
    audio_path = write_audio(tmp_path / "a.flac", [0.0] * 90 * AUDIO_SAMPLE_RATE)
    audio_path.with_suffix(".txt").write_text(text)
    assert len(open_source(audio_path).clip.lines) == 3
