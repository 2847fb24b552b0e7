import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtGui import QFontDatabase

from sceneproof.domain.causal import CausalGraph, Event
from sceneproof.domain.clip import Clip, Line
from sceneproof.domain.errors import InputError, SceneproofError
from sceneproof.domain.export_bundle import EXPORT_FORMATS, FigureKind
from sceneproof.domain.job import run_to_completion
from sceneproof.export import glyphs
from sceneproof.export.writer import write_export
from tests.export import readers
from tests.export.sample_bundles import create_bundle, replace_prose
from tests.media.videos import write_video

PROSE_SUFFIXES = sorted(EXPORT_FORMATS.keys() - {".png", ".json", ".srt", ".txt", ".docx"})
MARKUP_SAMPLES = [
    '</script><img src=x onerror=alert(1)> &amp; ]]> <!-- "a" font-family="b',
    r'"]; a -> b [label="\N\l \\',
    "**a** _b_ `c` [d](e) ![f](g) ~~h~~ | i | # j {{ 7 * 7 }} http://k.example",
    "00:00.000 --> 00:01.000 <v Eve>",
    "1. first",
    "- - -",
]


def run_script(*paths, setup_code=""):
    """Export the sample bundle to `paths` in a new process that first executes `setup_code`."""
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {
        name: value for name, value in os.environ.items() if name not in display_variables
    }
    main = "import runpy; runpy.run_module('tests.export.export_script', run_name='__main__')"
    command = [sys.executable, "-c", f"import os, sys; {setup_code}\n{main}", *map(str, paths)]
    root = Path(__file__).parents[2]
    return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("suffix", PROSE_SUFFIXES)
def test_markup_in_user_text_is_preserved_as_text(export_file, suffix):
    for sample in MARKUP_SAMPLES:
        assert readers.strip_whitespace(sample) in readers.read_text(
            export_file(replace_prose(create_bundle(), sample), suffix)
        )


@pytest.mark.parametrize("suffix", [".html", ".md"])
def test_user_text_is_escaped_in_html(export_file, video, suffix):
    def list_tags(sample):
        content = readers.read_page(
            export_file(replace_prose(create_bundle(video), sample), suffix)
        )
        return [(tag, list(attributes)) for tag, attributes in content.tags]

    plain_tags = list_tags("plain")
    assert all(list_tags(sample) == plain_tags for sample in MARKUP_SAMPLES)


@pytest.mark.parametrize("suffix", PROSE_SUFFIXES)
def test_control_characters_and_blank_lines_produce_valid_files(export_file, suffix):
    path = export_file(
        replace_prose(create_bundle(), "one\x00\x1b\x0b\r\n\r\ntwo\ufffe café"), suffix
    )
    assert "onetwocafé" in readers.read_text(path)


@pytest.mark.parametrize("suffix", sorted(set(PROSE_SUFFIXES) - {".csv", ".graphml", ".eaf"}))
def test_user_corrections_and_machine_transcripts_are_marked(export_file, suffix):
    content = readers.read_text(export_file(create_bundle(whole_clip=False), suffix))
    assert "setbytheuser" in content
    assert "machine-transcribed" in content


@pytest.mark.parametrize("suffix", EXPORT_FORMATS)
def test_exports_omit_the_video_path(export_file, video, suffix):
    path = export_file(create_bundle(video), suffix)
    assert video.parent.name.encode() not in path.read_bytes()
    assert suffix != ".pdf" or video.parent.name not in readers.read_text(path)


@pytest.mark.parametrize("suffix", EXPORT_FORMATS)
def test_all_formats_export_after_video_is_moved(export_file, video, tmp_path, suffix):
    bundle = create_bundle(video)
    path = export_file(
        replace(bundle, clip=replace(bundle.clip, video=tmp_path / "gone.mp4")), suffix
    )
    assert list(tmp_path.iterdir()) == [path]
    assert suffix not in (".html", ".md", ".pdf") or "gone.mp4hadmoved" in readers.read_text(path)


def test_untimed_transcript_events_have_no_timestamps(export_file):
    untimed_graph = CausalGraph((Event("a", 2, 5, "They argue."),), timed=False)
    empty_bundle = replace(
        create_bundle(), explanations=(), graph=untimed_graph, clip=Clip("c1", "Talk")
    )
    for suffix in (".html", ".pdf", ".md", ".svg", ".dot"):
        content = readers.read_text(export_file(empty_bundle, suffix))
        assert "lines3–5" in content
        assert "0:02–" not in content
    assert readers.read_rows(export_file(empty_bundle, ".csv"))[0]["start"] == ""
    with pytest.raises(InputError, match="needs times"):
        export_file(empty_bundle, ".eaf")


def test_different_video_at_stored_path_provides_no_frames(export_file, video, tmp_path):
    bundle = create_bundle(video)
    swapped_bundle = replace(
        bundle, clip=replace(bundle.clip, video=write_video(tmp_path / "other.mp4"))
    )
    assert (
        readers.read_page(export_file(swapped_bundle, ".html")).get_attribute_values(
            "image", "href"
        )
        == []
    )
    with pytest.raises(InputError, match="excerpts need the clip's video"):
        export_file(swapped_bundle, ".html", excerpts=True)


@pytest.mark.parametrize(
    ("suffix", "options", "expected_error"),
    [
        (".odt", {}, "extension must be one of .html"),
        (".docx", {}, "no dialogue"),
        ("/missing/out.md", {}, "there is no folder"),
        (".pdf", {"excerpts": True}, "only an .html page"),
        (".md", {"figure": FigureKind.TREE}, "only .svg"),
        (".svg", {}, "nothing to draw"),
        (".png", {"figure": FigureKind.GRAPH}, "no causal graph"),
        (".vtt", {}, "needs times"),
    ],
)
def test_invalid_export_raises_descriptive_error(
    export_file, tmp_path, suffix, options, expected_error
):
    empty_bundle = replace(
        create_bundle(), explanations=(), graph=None, clip=replace(create_bundle().clip, lines=())
    )
    with pytest.raises(InputError, match=expected_error):
        export_file(empty_bundle, suffix, **options)
    assert list(tmp_path.iterdir()) == []


def test_file_created_during_export_is_not_overwritten(qapp, video, tmp_path):
    path = tmp_path / "out.html"
    job = write_export(create_bundle(video), path)
    next(job)
    path.write_text("The user's page")
    with pytest.raises(InputError, match="modified during the export"):
        run_to_completion(job)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["The user's page"]


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_killed_export_leaves_no_temporary_file(tmp_path, has_unnamed_files):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    setup_code = "os.fsync = lambda _: os._exit(9)"
    if not has_unnamed_files:  # Simulates a kernel without O_TMPFILE support.
        setup_code += "; os.O_TMPFILE = getattr(os, 'O_DIRECTORY', 0)"
    result = run_script(path, setup_code=setup_code)
    assert (result.returncode, path.read_text()) == (9, "earlier")
    temporary_file_names = [file.name for file in tmp_path.iterdir() if file != path]
    assert all(
        name.startswith("sceneproof-") and name.endswith(".partial")
        for name in temporary_file_names
    )
    assert len(temporary_file_names) == (0 if has_unnamed_files and sys.platform == "linux" else 1)


@pytest.mark.parametrize(
    ("script", "text"), [("SimplifiedChinese", "他没有去医院"), ("Devanagari", "वह अस्पताल गया")]
)
def test_pdf_renders_chinese_and_hindi_glyphs_or_raises_error(export_file, tmp_path, script, text):
    installed_writing_systems = set(QFontDatabase.writingSystems())
    if QFontDatabase.WritingSystem[script] in installed_writing_systems:
        assert text[0] in readers.read_text(
            export_file(replace_prose(create_bundle(), text), ".pdf")
        )
        return
    for suffix in (".pdf", ".png"):
        with pytest.raises(SceneproofError, match="no installed font has the characters"):
            export_file(replace_prose(create_bundle(), text), suffix)
    assert list(tmp_path.iterdir()) == []


def test_pdf_replaces_missing_glyph_with_unicode_name_and_ignores_uncited_lines(
    export_file, monkeypatch
):
    monkeypatch.setattr(glyphs, "_has_glyph", lambda character: character not in "☂他")
    bundle = replace_prose(create_bundle(), "Rain ☂")
    bundle = replace(bundle, clip=replace(bundle.clip, lines=(Line("他"),)))
    assert "Rain[umbrella]" in readers.read_text(export_file(bundle, ".pdf"))


def test_cancellation_preserves_the_existing_file(qapp, video, tmp_path):
    path = tmp_path / "out.html"
    path.write_text("earlier")
    job = write_export(create_bundle(video), path)
    while not next(job).message.startswith("Writing"):
        pass
    job.close()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["short.csv", "long.html"])
def test_failed_write_preserves_the_existing_file(tmp_path, name):
    pytest.importorskip("resource")
    path = tmp_path / name
    path.write_text("earlier")
    file_size_limit_code = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000));"
    )
    result = run_script(path, setup_code=file_size_limit_code)
    assert f"{name}: cannot be written (File too large)" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_figures_and_reports_export_without_display(qapp, tmp_path):
    paths = [tmp_path / name for name in ("a.PDF", "b.png", "c.svg", "d.html")]
    result = run_script(*paths)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Omar fetches a cloth." in "".join(readers.read_pdf_pages(paths[0]))


def test_missing_qt_allows_data_exports_and_is_reported_for_figures(tmp_path):
    data = [tmp_path / f"out{suffix}" for suffix in (".json", ".csv", ".md", ".eaf", ".dot")]
    result = run_script(*data, tmp_path / "out.png", setup_code="sys.modules['PySide6'] = None")
    assert set(tmp_path.iterdir()) == set(data)
    assert "install libegl1" in result.stderr
