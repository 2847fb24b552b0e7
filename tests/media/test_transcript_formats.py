"""The formats of annotation tools, meeting tools and speech services, with their variations."""

import json

import pytest
from pympi.Praat import TextGrid

from sceneproof.domain.errors import InputError
from sceneproof.media.source import open_source
from tests.media.videos import write_video

TURNS = [
    (2, "Noor", "Which day did the bakery close?"),
    (7.5, "Eli", "It was a Monday, I think."),
    (65, "Noor", "And who had the keys?"),
    (71.25, "Eli", "My aunt locked up at 6:45."),
]


@pytest.fixture
def read_file(tmp_path):
    def read_rows(name, content=None):
        if content is not None:
            (tmp_path / name).write_text(content, "utf-8")
        lines = open_source(tmp_path / name).clip.lines
        return [(line.start, line.speaker, line.text) for line in lines]

    return read_rows


def format_clock(time_seconds):
    return f"00:{int(time_seconds // 60):02}:{time_seconds % 60:06.3f}"


MEET_NOTES = (
    "# **📝 Notes**\n\nMay 4, 2026\n\n### **Summary**\n\nThe aunt stole the keys.\n\n"
    "### Suggested next steps\n\n* Eli: Ask the aunt ([00:00:00](#00:00:00)).\n"
    "* Eli: Change the lock.\n\n"
)
MEET_TRANSCRIPT = (
    "# **📖 Transcript**\n\nMay 4, 2026\n\n## Bakery \\- Transcript\n\n"
    "### **00:00:00** {#00:00:00}\n\n**Noor:** Was it shut?  \n**eli \\- shop:** Yes\\!  \n"
    "**Noor:** All day?  \n**eli \\- shop:** Yes\\!\n\n### 00:01:05\n\n**Noor:** *laughs* Good.\n\n"
)
MEET_FOOTERS = [
    "### Transcription ended after 00:01:30\n\n*This editable transcript was computer generated "
    "and might contain errors. People can also\nchange the text after it was created.*\n",
    "### Transkription nach 00:01:30 beendet\n\n*Dieses Transkript kann Fehler enthalten.*\n",
]


@pytest.mark.parametrize("footer", MEET_FOOTERS, ids=["English", "German"])
@pytest.mark.parametrize("notes", ["", MEET_NOTES], ids=["no notes", "notes"])
@pytest.mark.parametrize("name", ["meet.md", "meet.txt"])
def test_meet_notes_and_footers_are_not_speech(read_file, name, notes, footer):
    assert read_file(name, notes + MEET_TRANSCRIPT + footer) == [
        (0, "Noor", "Was it shut?"),
        (0, "eli - shop", "Yes!"),
        (0, "Noor", "All day?"),
        (0, "eli - shop", "Yes!"),
        (65, "Noor", "*laughs* Good."),
    ]


def test_notes_before_or_after_plain_text_transcript_are_omitted(read_file):
    dialogue = "".join(f"{name}: {text}\n" for _, name, text in TURNS)
    expected = [(None, name, text) for _, name, text in TURNS]
    notes = "Summary\nThe aunt stole the keys.\n\n"
    assert read_file("a.txt", f"{notes}Transcript\n{dialogue}") == expected
    assert read_file("a.txt", f"{dialogue}\n{notes}") == expected


def test_notes_without_a_transcript_are_rejected(read_file):
    with pytest.raises(InputError, match=r"meeting notes .* no transcript"):
        read_file("notes.md", MEET_NOTES)


@pytest.mark.parametrize("header", ["WEBVTT\n\n", ""])
@pytest.mark.parametrize("separator", ["\n\n", "\n", "\n \n"])
@pytest.mark.parametrize("identifier", ['{index} "{name}" (81234)', '{index} "{name}"'])
def test_webex_speaker_is_parsed_from_cue_identifier(read_file, header, separator, identifier):
    blocks = [
        f"{identifier.format(index=index, name=name)}\n"
        f"{format_clock(start)} --> {format_clock(start + 4)}\n{text}"
        for index, (start, name, text) in enumerate(TURNS, 1)
    ]
    assert read_file("a.vtt", header + separator.join(blocks)) == TURNS


@pytest.mark.parametrize(
    ("timecodes", "expected_starts"),
    [
        (["00:00:01:05", "00:00:09:20"], [1.2, 9.8]),
        (["00:00:01:15", "00:00:09:27"], [1.5, 9.9]),
        (["00:00:01:10", "00:00:09:45"], [1.2, 9.9]),
        (["00;00;01;06", "00;01;00;02", "00;10;00;00"], [1.201, 60.06, 599.999]),
        (["00:00:01:500", "00:00:09:040"], [1.5, 9.04]),
    ],
)
@pytest.mark.parametrize(
    ("name", "header", "template"),
    [
        ("a.csv", "Speaker Name,Start Time,Text\n", "Unknown,{0},Hello.\n"),
        ("a.txt", "", "{0} - {0}\nUnknown\nHello.\n\n"),
    ],
)
def test_timecode_last_field_is_parsed_as_frame_number(
    read_file, name, header, template, timecodes, expected_starts
):
    rows = read_file(name, header + "".join(map(template.format, timecodes)))
    assert rows == [(start, "Unknown", "Hello.") for start in expected_starts]


def test_timecodes_use_video_frame_rate(tmp_path):
    def set_frame_rate(stream):
        stream.codec_context.framerate = 50

    video = write_video(tmp_path / "a.h264", prepare=set_frame_rate)
    (tmp_path / "a.csv").write_text("Start,Speaker,Text\n00:00:01:10,Noor,Cut at 00:00:09:05.\n")
    (line,) = open_source(video, tmp_path / "a.csv").clip.lines
    assert (line.start, line.text) == (1.2, "Cut at 00:00:09:05.")


@pytest.mark.parametrize("names", [("SPEAKER_00", "Speaker undefined"), ("Noor", "Eli Brandt")])
@pytest.mark.parametrize(
    ("template", "separator"), [("[{}] - {}", "\n"), ("{} - {}", "\n"), ("[{}] - {}", " ")]
)
def test_atrain_speaker_label_applies_to_subsequent_timestamps(
    read_file, names, template, separator
):
    groups = [(0, [1, 4]), (1, [9]), (0, [12]), (1, [15, 18, 21])]
    text = "Transcription for bakery\n" + "".join(
        f"\n{names[index]}\n"
        + separator.join(template.format(f"00:00:{start:02}", f"Part {start}.") for start in starts)
        + "\n"
        for index, starts in groups
    )
    assert read_file("a.txt", text) == [
        (start, names[index], f"Part {start}.") for index, starts in groups for start in starts
    ]


def test_atrain_without_timestamps_has_speakers_and_no_header(read_file):
    text = "Transcription for bakery\n\nSPEAKER_00\nWhich day?\n\nSPEAKER_01\nMonday.\nI think.\n"
    assert read_file("a.txt", text) == [
        (None, "SPEAKER_00", "Which day?"),
        (None, "SPEAKER_01", "Monday. I think."),
    ]


@pytest.mark.parametrize("gap", ["\t", "    "])
def test_chat_main_tier_is_parsed_without_notation(read_file, gap):
    text = (
        "@UTF8\n@Begin\n@Participants:\tINV Noor_Haddad Investigator,\n\tCHI Target_Child\n"
        "*INV:\t&-um <which day> [/] which (.) day\n\twas it ? \x152000_6000\x15\n"
        "%com:\tpoints at\n\tthe door\n@Comment:\ta van passes\n"
        "*CHI:\t0 [=! nods] . \x156000_7000\x15\n"
        "*CHI:\t+< no: &=laughs ice+cream@c xxx , Monday +/. [+ bch] \x157500_9000\x15\n@End\n"
    )
    assert read_file("a.cha", text.replace("\t", gap)) == [
        (2, "Noor Haddad", "um which day which day was it?"),
        (7.5, "CHI", "no ice cream …, Monday."),
    ]


@pytest.mark.parametrize(
    ("mode", "codec"),
    [("normal", "utf-8"), ("short", "utf-8"), ("normal", "utf-16"), ("binary", "")],
)
def test_only_textgrid_utterance_tiers_are_parsed(tmp_path, read_file, mode, codec):
    textgrid = TextGrid(xmax=80)
    word_tier = textgrid.add_tier("Noor words")
    tiers = {name: textgrid.add_tier(name) for name in ("Noor", "Eli", "Noor German")}
    for start, name, text in TURNS:
        tiers[name].add_interval(start, start + 4, text)
        if name == "Noor":
            tiers["Noor German"].add_interval(start, start + 4, "Und an welchem Tag war das so?")
            for index, word in enumerate(text.split()):
                word_tier.add_interval(start + index / 2, start + (index + 1) / 2, word)
    textgrid.add_tier("comments").add_interval(20, 30, "A van passes outside.")
    textgrid.add_tier("stress", "TextTier").add_point(3, "H*")
    textgrid.to_file(tmp_path / "a.TextGrid", codec or "utf-8", mode)
    assert read_file("a.TextGrid") == TURNS


ELAN_TIME_FORMATS = {
    "clock": lambda time_seconds: [format_clock(time_seconds)],
    "seconds": lambda time_seconds: [str(time_seconds)],
    "milliseconds": lambda time_seconds: [str(int(time_seconds * 1000))],
    "seconds and milliseconds": lambda time_seconds: [
        str(float(time_seconds)),
        str(int(time_seconds * 1000)),
    ],
    "clock and seconds": lambda time_seconds: [
        format_clock(time_seconds),
        str(float(time_seconds)),
    ],
}


@pytest.mark.parametrize("time_format", ELAN_TIME_FORMATS)
@pytest.mark.parametrize("participant", [["{}"], [""], []], ids=["named", "empty", "omitted"])
@pytest.mark.parametrize("has_end", [True, False])
def test_elan_tab_delimited_export_is_parsed_per_tier(read_file, time_format, participant, has_end):
    format_time = ELAN_TIME_FORMATS[time_format]
    rows = [
        [
            prefix + name,
            *(template.format(name) for template in participant),
            *format_time(start),
            *format_time(start + 4) * has_end,
            *format_time(4),
            "question" if prefix else text,
        ]
        for prefix in ("act@", "")
        for start, name, text in sorted(TURNS, key=lambda turn: turn[1])
    ]
    header = '"#file:///data/a.wav -- offset: 0, duration: 00:01:20.000 / 80.000 / 80000"\n\n'
    assert read_file("a.txt", header + "\n".join(map("\t".join, rows))) == TURNS


def test_elan_export_with_column_per_tier_is_parsed(read_file):
    text = "Begin Time - msec\tEnd Time - msec\tDuration - msec\tNoor\tEli\tact@Eli\n" + "".join(
        f"{start * 1000:.0f}\t{start * 1000 + 4000:.0f}\t4000\t"
        + (f"{text}\t\t\n" if name == "Noor" else f"\t{text}\tanswer\n")
        for start, name, text in TURNS
    )
    assert read_file("a.txt", text) == TURNS


@pytest.mark.parametrize("is_numbered", [True, False])
def test_jefferson_notation_is_stripped_from_text(read_file, is_numbered):
    rows = [
        "Noor:   .hh ↑Which da::y did it (0.4) cl[ose?",
        "Eli:                                    [°Mon(h)day° ((coughs))",
        "        So: (I think) >at 6:45<=",
        "        (1.2)",
        "Noor:   =And the (    ) keys¿",
    ]
    text = "".join(f"{number:<3}" * is_numbered + f"{row}\n" for number, row in enumerate(rows, 8))
    assert read_file("a.txt", f"Extract 1: The bakery\n\n{text}") == [
        (None, "Noor", "Which day did it close?"),
        (None, "Eli", "Monday So I think at 6:45"),
        (None, "Noor", "And the … keys?"),
    ]


def split_words(start, text):
    return [(start + index / 4, word) for index, word in enumerate(text.split())]


@pytest.mark.parametrize("layout", ["audio_segments", "speaker_labels", "channel_labels", "items"])
def test_amazon_transcribe_json_is_parsed(read_file, layout):
    def build_items(turns):
        for start, _, text in turns:
            for time, word in split_words(start, text):
                time_fields = {"start_time": str(time), "end_time": str(time + 0.25)}
                yield {"alternatives": [{"content": word.rstrip(",.?")}], **time_fields}
                if word[-1] in ",.?":
                    yield {"type": "punctuation", "alternatives": [{"content": word[-1]}]}

    segments = [
        {"start_time": str(start), "end_time": str(start + 4), "speaker_label": name}
        | {
            "transcript": text,
            "items": [{"start_time": str(value)} for value, _ in split_words(start, text)],
        }
        for start, name, text in TURNS
    ]
    channels = [
        {
            "channel_label": name,
            "items": list(build_items(value for value in TURNS if value[1] == name)),
        }
        for name in ("Noor", "Eli")
    ]
    results = {"transcripts": [{"transcript": "All."}], "items": list(build_items(TURNS))}
    results[layout] = {
        "audio_segments": segments,
        "speaker_labels": {"segments": segments},
        "channel_labels": {"channels": channels},
        "items": results["items"],
    }[layout]
    assert read_file("a.json", json.dumps({"jobName": "a", "results": results})) == [
        (start, None if layout == "items" else name, text) for start, name, text in TURNS
    ]


@pytest.mark.parametrize("layout", ["utterances", "words", "list"])
def test_assemblyai_json_times_are_parsed_as_milliseconds(read_file, layout):
    def build_entry(start, duration, name, text):
        time_fields = {"start": int(start * 1000), "end": int((start + duration) * 1000)}
        return {"text": text, "speaker": name, **time_fields}

    utterances = [build_entry(start, 4, name, text) for start, name, text in TURNS]
    words = [
        build_entry(time, 0.25, name, word)
        for start, name, text in TURNS
        for time, word in split_words(start, text)
    ]
    document = {"audio_duration": 80, "summary": "Theft.", "words": words, "utterances": None}
    document = {"utterances": document | {"utterances": utterances}, "words": document}
    assert read_file("a.json", json.dumps(document.get(layout, utterances))) == TURNS


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("SPEAKER a 1 0.5 2.0 <NA> <NA> s0 <NA> <NA>\n" * 3, "RTTM"),
        ("a 1 0.50 0.20 which\na 1 0.70 0.20 day\n", "CTM"),
        ("turns:\n  - speaker: Noor\n    text: Which day?\n", "YAML"),
        ('<Trans>\n<Turn speaker="a">\nWhich day?\n</Turn>\n</Trans>\n', "XML"),
        ('{"speaker": "a", "says": "Hi."}\n{"speaker": "b", "says": "Hi."}\n', "JSON"),
        ('{"monologues": [{"elements": []}]}', "not a transcript .* monologues"),
        ("\\ref 1\n\\tx Which day?\n\\ft Quel jour ?\n", "Toolbox"),
        ('File type = "ooTextFile"\nObject class = "Pitch 1"\n\nxmin = 0\n', "Praat file"),
        (
            'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\n',
            "TextGrid .* damaged",
        ),
        ("[audio]\nrate = 48000\nchannels = 2\n", "settings"),
    ],
    ids=lambda value: value[:12],
)
def test_unsupported_structured_text_is_rejected_with_format_name(
    read_file, content, expected_error
):
    with pytest.raises(InputError, match=rf"a\.txt: .*{expected_error}"):
        read_file("a.txt", content)


def test_numbered_rows_with_overlap_are_detected_as_jefferson_notation(read_file):
    text = "Extract 3 [Bakery 00:12:05]\n\n01 Noor: Was it [shut?]\n02 Eli: [It ] was\n03 shut.\n"
    assert read_file("a.txt", f"{text}04 Noor: Why?\n") == [
        (None, "Noor", "Was it shut?"),
        (None, "Eli", "It was shut."),
        (None, "Noor", "Why?"),
    ]


@pytest.mark.parametrize(
    ("cell", "replacement", "expected_error"),
    [("7500", "n/a", "the time 'n/a'"), ("\tEli\t", "\tELI\t", None)],
)
def test_irregular_cell_does_not_affect_column_detection(
    read_file, cell, replacement, expected_error
):
    text = "".join(
        f"tx@{name}\t{name}\t{start * 1000:.0f}\t{start * 1000 + 4000:.0f}\t{text}\n"
        for start, name, text in [*TURNS, (80, "Eli", "She did.")]
    ).replace(cell, replacement, 1)
    if expected_error:
        with pytest.raises(InputError, match=expected_error):
            read_file("a.txt", text)
    else:
        assert read_file("a.txt", text)[:4] == TURNS
