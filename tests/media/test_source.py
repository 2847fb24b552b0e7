import os
import shutil

import pytest

from sceneproof.domain.clip import Line
from sceneproof.domain.errors import InputError
from sceneproof.media.source import open_source, parse_dialogue_clip, replace_lines
from tests.media.videos import FPS, draw_frame_number, write_video

GERMAN = "Ich weiß nicht, was er will. Wir müssen morgen früh zum Bahnhof."


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "film [2020].mp4")


def write_subtitles(path, *texts, interval_seconds=1):
    cues = (
        f"0:00:{index * interval_seconds:02},1 --> 0:00:{index * interval_seconds:02},9\n{text}\n\n"
        for index, text in enumerate(texts)
    )
    path.write_text("".join(cues), encoding="utf-8")
    return path


def list_texts(opened_source):
    return [line.text for line in opened_source.clip.lines]


def test_clip_id_depends_on_video_and_revision_on_dialogue(video, tmp_path):
    without_dialogue = open_source(video).clip
    copied_clip = open_source(shutil.copy(video, tmp_path / "copy.mov")).clip
    with_dialogue = open_source(video, write_subtitles(tmp_path / "other.srt", "Hello.")).clip
    different_clip = open_source(write_video(tmp_path / "b.mp4", [draw_frame_number(1)] * 75)).clip
    assert without_dialogue.id == copied_clip.id == with_dialogue.id != different_clip.id
    assert without_dialogue.revision == copied_clip.revision != with_dialogue.revision
    assert (without_dialogue.duration, without_dialogue.lines) == (3, ())


def test_dialogue_only_clip_id_is_independent_of_file_format(tmp_path):
    (tmp_path / "talk.txt").write_bytes("Ann: Hello.\r\n\r\nBo: Hi. \r\n".encode("utf-16"))
    text_file_clip = open_source(tmp_path / "talk.txt").clip
    assert (
        text_file_clip.id
        == parse_dialogue_clip("Ann: Hello.\nBo: Hi.").id
        != parse_dialogue_clip("Ann: Hello.").id
    )


def test_transcribed_lines_have_detected_language(video):
    clip = replace_lines(open_source(video).clip, [Line("Ja.", 0, 1, machine=True)], "de")
    assert clip.language == "German"


def test_english_sidecar_subtitles_have_priority(video):
    write_subtitles(video.with_suffix(".de.srt"), GERMAN)
    assert open_source(video).clip.language == "German"
    write_subtitles(video.with_suffix(".srt"), GERMAN)
    write_subtitles(video.with_suffix(".en.forced.srt"), "Forced.")
    write_subtitles(video.with_suffix(".en-GB.SDH.SRT"), "Whole.")
    opened_source = open_source(video)
    assert (list_texts(opened_source), opened_source.origin) == (
        ["Whole."],
        "film [2020].en-GB.SDH.SRT",
    )


@pytest.mark.parametrize("name", ["film [2020].part2.srt", "film [2020] 2.srt", "other.srt"])
def test_sidecar_subtitles_of_another_video_are_ignored(video, name):
    write_subtitles(video.with_name(name), "Hello.")
    assert list_texts(open_source(video)) == []


def test_complete_english_track_is_default_and_others_are_selectable(tmp_path):
    embedded_tracks = [
        ({"language": "ger"}, [(11, 12, GERMAN)]),
        ({"language": "eng", "title": "Forced"}, [(11, 12, "A sign.")]),
        ({"language": "eng"}, [(11, 12.5, "<i>Ann: Yes,\nplease.</i>")]),
    ]
    path = write_video(
        tmp_path / "a.mkv", ticks=range(10 * FPS, 13 * FPS), subtitles=embedded_tracks
    )
    assert open_source(path).clip.lines == (Line("Yes, please.", 1, 2.5, "Ann"),)
    assert list_texts(open_source(path, track=1)) == [GERMAN]
    with pytest.raises(InputError, match=r"no subtitle track 9.*1 \(German\)"):
        open_source(path, track=9)


def test_invalid_sidecar_subtitles_are_reported_and_video_opens(video):
    video.with_suffix(".sup").write_bytes(b"PG\0\0")
    opened_source = open_source(video)
    assert (list_texts(opened_source), len(opened_source.notices)) == ([], 1)
    assert "pictures" in opened_source.notices[0]


def test_microdvd_uses_video_frame_rate(video):
    video.with_suffix(".sub").write_text("{25}{50}Hello|there.\n")
    assert open_source(video).clip.lines == (Line("Hello there.", 1, 2),)


def test_lines_beyond_video_duration_are_reported(video, tmp_path):
    opened_source = open_source(
        video, write_subtitles(tmp_path / "a.srt", "One.", "Two.", "Three.", interval_seconds=3)
    )
    assert list_texts(opened_source) == ["One.", "Two."]
    assert "1 of its 3 lines come after the video ends at 0:03" in opened_source.notices[0]
    with pytest.raises(InputError, match=r"b\.srt: 2 of its 3 lines .* another cut"):
        open_source(
            video,
            write_subtitles(tmp_path / "b.srt", "One.", "Two.", "Three.", interval_seconds=20),
        )


@pytest.mark.parametrize(
    ("create_file", "expected_error"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "folder"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_bytes(bytes(range(256)) * 9), "not a video"),
        (lambda path: os.truncate(write_video(path), 900), "incomplete"),
    ],
)
def test_unreadable_video_error_has_file_name_and_cause(tmp_path, create_file, expected_error):
    create_file(tmp_path / "a.mp4")
    with pytest.raises(InputError, match=rf"^[^\n]*a\.mp4: .*{expected_error}"):
        open_source(tmp_path / "a.mp4")
