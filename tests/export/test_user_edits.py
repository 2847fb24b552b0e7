"""Tests the user's arguments and codes, and evidence from other clips, in each format."""

from dataclasses import replace
from datetime import datetime, timedelta
from xml.etree import ElementTree

import networkx
import pytest

from sceneproof.export import json_file
from tests.export import readers
from tests.export.sample_bundles import add_codings, add_user_answer, create_bundle
from tests.export.test_writer import PROSE_SUFFIXES, run_script


@pytest.mark.parametrize("suffix", PROSE_SUFFIXES)
def test_user_steps_are_marked_and_include_verifier_comment(export_file, suffix):
    text = readers.read_text(export_file(add_user_answer(create_bundle(whole_clip=False)), suffix))
    expected = ["Omar is calm.", "The verifier finds it unproven", "The line does not say so."]
    expected += ["written by the user"] * (suffix not in (".csv", ".graphml"))
    expected += ["Bathroom"] * (suffix not in (".vtt", ".eaf"))
    expected += ["and then?"] * (suffix in (".html", ".pdf", ".md", ".csv", ".qdpx"))
    assert [phrase for phrase in expected if readers.strip_whitespace(phrase) not in text] == []


@pytest.mark.parametrize("suffix", [".html", ".pdf", ".md", ".qdpx"])
def test_report_does_not_rank_model_answer_below_user_answer(export_file, suffix):
    text = readers.read_text(export_file(add_user_answer(create_bundle()), suffix))
    assert readers.strip_whitespace("He shrugs (the user’s answer)") in text
    assert (
        readers.strip_whitespace("It is conditional, but the user gave their own answer.") in text
    )


def test_data_exports_omit_the_probability_of_user_steps(export_file):
    bundle = add_user_answer(create_bundle(whole_clip=False))
    rows = [
        row for row in readers.read_rows(export_file(bundle, ".csv")) if row["own_answer"] == "true"
    ]
    steps = {
        (record["probability"], record["written"]) for record in rows if record["kind"] == "step"
    }
    assert steps == {("", "true")}
    assert [
        (record["clip"], record["clip_title"], record["pinned"])
        for record in rows
        if record["source"]
    ] == [
        ("c1", "Kitchen", "true"),
        ("c2", "Bathroom", "false"),
    ]
    nodes = networkx.read_graphml(export_file(bundle, ".graphml")).nodes.values()
    assert not any("probability" in node for node in nodes)


def test_cross_clip_evidence_uses_no_frame_or_cue_from_exported_clip(export_file, video):
    """A rival cites this clip's frame at the very same time."""
    bundle = replace(add_user_answer(create_bundle(video, whole_clip=False)), graph=None)
    assert readers.read_page(export_file(bundle, ".md")).get_attribute_values("img", "src") == []
    own_answer = export_file(bundle, ".html").read_text("utf-8").partition("Other candidates")[0]
    assert "<use " not in own_answer
    assert "tapdrips" not in readers.read_text(export_file(bundle, ".eaf"))
    assert "tapdrips" not in str(
        readers.QdpxProject(export_file(bundle, ".qdpx")).list_references("NoteRef")
    )


def test_eaf_contains_one_tier_per_code(export_file):
    path = export_file(add_codings(create_bundle()), ".eaf")
    assert {
        name: [(record.start_time, record.end_time, record.value) for record in tier.annotations]
        for name, tier in readers.read_tiers(path).items()
        if name.startswith("Code")
    } == {
        "Code: Trouble": [(1250, 3500, "Trouble")],
        "Code: Trouble > Warning": [(500, 1500, "Warning: Mild.")],
    }
    memo = ElementTree.parse(path).findtext(".//PROPERTY[@NAME='Code: Trouble']")
    assert memo == "Anything that goes wrong. Even a little."


def test_eaf_date_is_correct_with_a_half_hour_utc_offset(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "IST-5:30")
    run_script(path := tmp_path / "out.eaf")
    date = datetime.fromisoformat(ElementTree.parse(path).getroot().get("DATE"))
    assert date.utcoffset() == timedelta(hours=5.5)


def test_csv_contains_codes_and_codings(export_file):
    rows = readers.read_rows(export_file(add_codings(create_bundle()), ".csv"))
    names = ("id", "parent", "code", "colour", "start", "first_line")
    assert [tuple(row[name] for name in names) for row in rows if row["code"]] == [
        ("code-1", "", "Trouble", "#aa3300", "", ""),
        ("code-2", "code-1", "Trouble > Warning", "#0055cc", "", ""),
        ("", "code-2", "Trouble > Warning", "", "0.5", "1"),
        ("", "code-1", "Trouble", "", "1.25", "2"),
    ]
    assert rows[-2]["note"] == "Mild."


def test_json_includes_codes_only_in_whole_clip_export(export_file):
    bundle = add_codings(add_user_answer(create_bundle()))
    assert json_file.read_bundle(export_file(bundle, ".json")) == bundle
    assert b"Mild." not in export_file(replace(bundle, whole_clip=False), ".json").read_bytes()
