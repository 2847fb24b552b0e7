import time
from dataclasses import replace
from datetime import datetime, timedelta
from xml.etree import ElementTree

import pytest

from sceneproof.domain.clip import Clip, Line
from sceneproof.domain.errors import InputError
from sceneproof.media.file_types import is_export
from sceneproof.media.source import open_source
from tests.export.sample_bundles import create_bundle

LINES = (
    Line("Which day did it close?", 2, 4, "Noor Haddad", machine=True),
    Line("[bell]", 5, 6, sound=True),
    Line("Type <i>x</i> &amp; {\\an8} --> \\N, =1+1.", 7, 9, "kit's iPad"),
    Line("Café, I think.", 3725, 3727, "Noor Haddad"),
    Line("Yes.", 3728, 3729, "kit's iPad"),
)


def create_dialogue_bundle(lines):
    return replace(create_bundle(), clip=Clip("c1", "What closed the bakery?", tuple(lines)))


def read_lines(path):
    return [
        (line.start, line.text_with_speaker, line.sound) for line in open_source(path).clip.lines
    ]


@pytest.mark.parametrize("suffix", [".srt", ".txt", ".docx", ".vtt", ".eaf"])
def test_transcript_export_round_trip_preserves_lines(export_file, suffix):
    path = export_file(create_dialogue_bundle(LINES), suffix)
    assert read_lines(path) == [(line.start, line.text_with_speaker, line.sound) for line in LINES]
    assert open_source(path).clip.lines[0].machine == is_export(path) == (suffix != ".srt")


@pytest.mark.parametrize("suffix", [".txt", ".docx"])
def test_untimed_transcript_exports_to_all_formats_except_subtitles(export_file, suffix):
    untimed_bundle = create_dialogue_bundle(
        [Line("No names here", by_user=True), Line("Nor times.")]
    )
    assert [text for _, text, _ in read_lines(export_file(untimed_bundle, suffix))] == [
        "No names here",
        "Nor times.",
    ]
    with pytest.raises(InputError, match="needs times"):
        export_file(untimed_bundle, ".srt")


def test_text_transcript_marks_the_origin_of_each_line(export_file):
    rows = (
        export_file(create_dialogue_bundle([replace(LINES[0], by_user=True)]), ".txt")
        .read_text("utf-8")
        .splitlines()
    )
    assert rows[-1] == (
        "[00:00:02] Noor Haddad: Which day did it close? (machine-transcribed, set by the user)"
    )


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_data_export_is_not_parsed_as_a_transcript(export_file, suffix):
    path = export_file(create_bundle(), suffix)
    assert is_export(path)
    with pytest.raises(InputError, match="Sceneproof's"):
        open_source(path)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The time zone cannot be set here.")
def test_eaf_date_is_valid_with_a_half_hour_utc_offset(export_file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        date = ElementTree.parse(export_file(create_bundle(), ".eaf")).getroot().get("DATE")
    time.tzset()
    assert datetime.fromisoformat(date).utcoffset() == timedelta(hours=5, minutes=30)
