import html
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sceneproof.domain.clip import Line
from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.dialogue import parse_transcript
from sceneproof.media.source import open_source

deterministic_settings = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def format_clock(time_seconds, decimal_separator=",", digits=3):
    hours, minutes = divmod(int(time_seconds) // 60, 60)
    return f"{hours}:{minutes:02}:{time_seconds % 60:0{digits + 3}.{digits}f}".replace(
        ".", decimal_separator
    )


def format_srt(lines):
    return "".join(
        f"{number}\n0{format_clock(line.start)} --> "
        f"0{format_clock(line.end)}\n{line.text_with_speaker}\n\n"
        for number, line in enumerate(lines, 1)
    )


def format_styled_srt(lines):
    return "".join(
        f"{format_clock(line.start, '.')}-->{format_clock(line.end, '.')}  X1:0 X2:9\n"
        f'{{\\an8}}<font color="red"><i>{line.text_with_speaker}</i></font> \n\n\n'
        for line in lines
    )


def format_webvtt(lines):
    return "WEBVTT\n\nSTYLE\n::cue { color: red }\n\n" + "".join(
        f"cue-{number}\n{format_clock(line.start, '.')} --> {format_clock(line.end, '.')} "
        "align:start\n"
        + (f"<v.loud {line.speaker}>" if line.speaker else "")
        + html.escape(line.text).replace(" ", "<00:00:01.000><c> </c>")
        + "\n\nNOTE not shown\n\n"
        for number, line in enumerate(lines)
    )


def format_ass(lines):
    head = "[Script Info]\nScriptType: v4.00+\n\n[Events]\nFormat: Start, End, Name, Text\n"
    return head + "".join(
        f"Comment: 0:00:00.00,0:00:09.00,,not shown\n{times},{{\\p1}}m 0 0 l 9 9\n"
        + f"{times},{{\\i1}}{{a note}}{text}\n" * 2
        for line in lines
        for text in [line.text.replace(" ", "\\h")]
        for times in [
            f"Dialogue: {format_clock(line.start, '.', 2)},{format_clock(line.end, '.', 2)},"
            f"{line.speaker or ''}"
        ]
    )


def format_ttml(lines):
    agents = "".join(
        f'<m:agent xml:id="a{number}"><m:name>{line.speaker or ""}</m:name></m:agent>'
        for number, line in enumerate(lines)
    )
    body = "".join(
        f'<p begin="{line.start * 100:.0f}t" dur="{line.end - line.start}s" m:agent="a{number}">'
        f"\n  <span>{html.escape(line.text)}</span>\n</p>"
        for number, line in enumerate(lines)
    )
    return (
        '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:m="http://www.w3.org/ns/ttml#metadata" '
        'xmlns:p="http://www.w3.org/ns/ttml#parameter" p:tickRate="100">'
        f"<head><metadata>{agents}</metadata></head><body><div>{body}</div></body></tt>"
    )


def format_sami(lines):
    return "<sami><style>.DE {lang: de-DE;} .EN {lang: en-US;}</style><body>" + "".join(
        f"<sync start={line.start * 1000:.0f}><p class=DE>Nein<p class=EN>"
        f"{html.escape(line.text_with_speaker)}\n<sync start={line.end * 1000:.0f}><p "
        "class=EN>&nbsp;\n"
        for line in lines
    )


def format_microdvd(lines):
    return "{1}{1}20.000\n" + "".join(
        f"{{{line.start * 20:.0f}}}{{{line.end * 20:.0f}}}{{y:i}}{line.text_with_speaker}\n"
        for line in lines
    )


def format_sbv(lines):
    return "".join(
        f"{format_clock(line.start, '.')},{format_clock(line.end, '.')}\n"
        f"{line.text_with_speaker}\n\n"
        for line in lines
    )


WORDS = ["the", "café", "R&D", "2<3", "it's", '"so"', "well,", "42", "at 10:30", "naïve", "<Enter>"]
utterances = st.tuples(
    st.sampled_from([None, "Ann", "Dr. Lee", "Zoë"]),
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(
        lambda words: f"Oh {' '.join(words)}."
    ),
)
scripts = st.lists(utterances | st.just((None, "[door slams]")), min_size=1, max_size=8).map(
    lambda entries: tuple(
        Line(text, index * 1000.5, index * 1000.5 + 2.25, speaker, sound=text[0] == "[")
        for index, (speaker, text) in enumerate(entries)
    )
)


@pytest.mark.parametrize(
    "format_lines",
    [
        format_srt,
        format_styled_srt,
        format_webvtt,
        format_ass,
        format_ttml,
        format_sami,
        format_microdvd,
        format_sbv,
    ],
)
@deterministic_settings
@given(lines=scripts, newline=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]))
def test_all_subtitle_formats_parse_to_same_lines(format_lines, lines, newline):
    assert parse_transcript(format_lines(lines).replace("\n", newline)) == lines


FRAGMENTS = [
    *(
        "\n",
        "\n\n",
        " ",
        "- ",
        ">> ",
        "Ann:",
        "(Bo:)",
        "[",
        "]",
        "(",
        ")",
        "<i>",
        "<v ",
        ">",
        "{",
        "}",
    ),
    *("00:00:01,000 --> 00:00:02,000\n", "1:02 ", "{1}{9}", "Dialogue: ", ",", "&#0;", "\\N", "♪"),
    *("<sync start=1>", "<p>", "</p>", "\x1b[31m", "\u202e", "word", "7"),
    *(
        "\t",
        ";",
        '"',
        "//",
        "Bo  0:07\n",
        "#00:00:04-2#",
        "[0:09]",
        "ANN\n",
        "INT. ",
        "start,text\n",
    ),
]
HEADS = [
    "",
    "WEBVTT\n\n",
    "[Events]\n",
    "<SAMI>",
    "<tt>",
    "{1}{1}25\n",
    "0:00:01,0 --> 0:00:02,0\n",
]


@settings(deterministic_settings, max_examples=600)
@given(st.sampled_from(HEADS), st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3)))
def test_arbitrary_text_returns_valid_lines_or_raises_input_error(head, parts):
    with suppress(InputError):
        for line in parse_transcript(head + "".join(parts)):
            assert line.text == " ".join(line.text.split()) != ""
            assert not {"\x1b", "\0", "\u202e"} & set(line.text_with_speaker)
            assert line.start is None or 0 <= line.start <= line.end


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            (name, "Zoë’s café is closed…")
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")
        ),
        ("cp1252", "Zoë’s café is closed…"),
        ("cp1252", "It costs £5, and that’s all."),
        ("cp1251", "Сегодня вечером мы пойдём в кино, а потом домой."),
        ("shift_jis", "今晩は映画を見に行って、それから家に帰ります。"),
    ],
)
def test_common_encodings_are_decoded(tmp_path, encoding, text):
    lines = (Line(text, 1, 2), Line(text, 3, 4))
    path = tmp_path / "film.srt"
    path.write_bytes(format_srt(lines).encode(encoding))
    assert open_source(path).clip.lines == lines


@pytest.mark.parametrize("utf8_text", ["Plain words.", "Zoë’s café is closed…", "Привет, друг."])
@pytest.mark.parametrize("latin1_text", ["How naïve.", "Eggs à la carte.", "It costs £5."])
def test_single_latin_1_byte_does_not_corrupt_utf_8_text(tmp_path, utf8_text, latin1_text):
    lines = (Line(utf8_text, 1, 2), Line(latin1_text, 3, 4))
    path = tmp_path / "film.srt"
    path.write_bytes(
        format_srt(lines).encode().replace(latin1_text.encode(), latin1_text.encode("latin-1"))
    )
    assert open_source(path).clip.lines == lines


def test_spoken_numbers_and_times_are_preserved():
    texts = ["2", "From 00:00:01,000 to 00:00:02,000.", "Count to\n3"]
    lines = parse_transcript(
        format_srt(Line(text, index, index + 1) for index, text in enumerate(texts))
    )
    assert [line.text for line in lines] == ["2", texts[1], "Count to 3"]


def test_cues_without_blank_separator_are_split():
    lines = (Line("Yes.", 1, 2), Line("No.", 3, 4))
    assert parse_transcript(format_srt(lines).replace("\n\n", "\n")) == lines


def test_rolling_caption_rows_are_deduplicated():
    cues = [(0, 2, " \nwe left"), (2, 2.01, "we left\n "), (2.01, 4, "we left\nat dawn")]
    cues += [(4, 4.01, "at dawn\n "), (4.01, 6, "at dawn\nby boat")]
    text = "WEBVTT\n\n" + "".join(
        f"{format_clock(start, '.')} --> {format_clock(end, '.')}\n{cue_text}\n\n"
        for start, end, cue_text in cues
    )
    assert parse_transcript(text) == (
        Line("we left", 0, 2),
        Line("at dawn", 2.01, 4),
        Line("by boat", 4.01, 6),
    )


def test_spoken_repetition_is_not_deduplicated():
    lines = tuple(Line("Run!", second, second + 1) for second in range(3))
    assert parse_transcript(format_srt(lines)) == lines


@pytest.mark.parametrize(
    "text", ["[0:05] Ann: Hello.\n[1:10] Bo: Hi.", "0:05\nAnn: Hello.\n1:10\nBo: Hi."]
)
def test_per_row_timestamps_are_parsed(text):
    assert parse_transcript(text) == (Line("Hello.", 5, 70, "Ann"), Line("Hi.", 70, 74, "Bo"))


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("a.sup", b"PG\0\0\0\0", "pictures"),
        ("a.sub", b"\0\0\1\xba" + bytes(40), "pictures"),
        ("a.scc", b"Scenarist_SCC V1.0\n", "Scenarist"),
        ("a.json", b'{"lines": []}', "JSON"),
        ("a.srt", b"<!DOCTYPE html><html>Not found</html>", "HTML"),
        ("a.srt", b"PK\3\4" + bytes(range(256)), "not a text file"),
        ("a.srt", b"", "empty"),
        ("a.vtt", b"WEBVTT\n\n", "no dialogue"),
        ("a.srt", b"1\n00:00:01,000 --> 00:0x:02,000\nHi\n", "times in .* cannot be read"),
        ("a.srt", b"1\n999:00:01,000 --> 999:00:02,000\nHi\n", "100 hours"),
        ("a.sub", b"{10}{20}Hi\n", "no frame rate"),
        ("a.ttml", b"<tt><body><p>Hi</body></tt>", "well-formed"),
        ("a.ttml", b'<!DOCTYPE tt [<!ENTITY a "b">]><tt></tt>', "entities"),
        ("a.ttml", b"<tt>" + b"<div>" * 500 + b"</div>" * 500 + b"</tt>", "nest"),
        ("a.txt", b"a" * (limits.MAX_LINE_CHARACTERS + 1), "limit is 20,000"),
        ("a.txt", b"a\n" * (limits.MAX_LINES + 1), "100,000 lines"),
        ("a.txt", b"a" * (limits.MAX_SUBTITLE_BYTES + 1), "32 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_raises_descriptive_error(tmp_path, name, content, expected_error):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{expected_error}"):
        open_source(tmp_path / name)
