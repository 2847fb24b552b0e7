import shutil
from itertools import pairwise
from xml.etree import ElementTree

import networkx
import pytest
import webvtt

from tests.drawing.examples import WARNING, build_graph, build_proof
from tests.export import readers
from tests.export.sample_bundles import create_bundle, replace_prose


def test_causal_graph_loads_in_networkx_with_typed_attributes(export_file):
    parsed_graph = networkx.read_graphml(export_file(create_bundle(), ".graphml"))
    assert [node["text"] for node in parsed_graph.nodes.values()] == [
        event.text for event in build_graph().events
    ]
    assert parsed_graph.number_of_edges() == sum(link.causal for link in build_graph().links)
    assert parsed_graph.edges["event1", "event3"]["probability"] == 0.91
    assert parsed_graph.edges["event3", "event5"]["by_user"] is True
    assert parsed_graph.nodes["event2"]["start"] == 0.6


def test_proof_loads_in_networkx_as_tree_with_evidence_leaves(export_file):
    parsed_graph = networkx.read_graphml(export_file(create_bundle(whole_clip=False), ".graphml"))
    assert networkx.is_arborescence(parsed_graph)
    steps = [node for node in parsed_graph.nodes.values() if node["kind"] == "step"]
    assert [(node["text"], node["verdict"], node["by_user"]) for node in steps] == [
        (step.claim, step.verdict, step.by_user) for _, step in build_proof().walk()
    ]
    (quote,) = parsed_graph.successors("proof1-step1.1.1")
    assert (parsed_graph.nodes[quote]["text"], parsed_graph.nodes[quote]["speaker"]) == (
        WARNING.text,
        "Ida",
    )


def test_user_text_is_escaped_in_dot(export_file):
    parsed_graph = readers.read_dot_graph(
        export_file(replace_prose(create_bundle(), '"]; a -> b [label="\\'), ".dot")
    )
    assert len(parsed_graph.get_edges()) == sum(link.causal for link in build_graph().links)


def test_cues_are_sorted_and_include_speakers_and_times(export_file):
    cues = {cue.identifier: cue for cue in webvtt.read(str(export_file(create_bundle(), ".vtt")))}
    assert [cue.start for cue in cues.values()] == sorted(cue.start for cue in cues.values())
    assert all(cue.start < cue.end for cue in cues.values())
    line = cues["line-1"]
    assert (line.voice, line.start, line.end) == ("Ida", "00:00:00.500", "00:00:01.500")
    assert cues["event-3"].text == "The kettle boils over."
    assert "[supported, 88%]" in cues["proof-1-step-1.1.2-evidence-1"].text


def test_eaf_has_every_event_on_non_overlapping_tiers(export_file, video):
    path = export_file(create_bundle(video), ".eaf")
    tiers = readers.read_tiers(path)
    for tier in tiers.values():
        assert all(
            annotation.end_time <= next_annotation.start_time
            for annotation, next_annotation in pairwise(tier.annotations)
        )
    events = [
        annotation
        for name in tiers
        if name.startswith("Events")
        for annotation in tiers[name].annotations
    ]
    assert sorted(
        (annotation.start_time, annotation.end_time, annotation.value) for annotation in events
    ) == [
        (round(event.start * 1000), round(event.end * 1000), event.text)
        for event in build_graph().events
    ]
    assert tiers["Dialogue: Ida (set by the user)"].participant == "Ida"
    assert len(tiers["Dialogue (machine-transcribed)"].annotations) == 1
    media = ElementTree.parse(path).find(".//MEDIA_DESCRIPTOR")
    assert media.get("MEDIA_URL") == media.get("RELATIVE_MEDIA_URL") == "./kitchen.mp4"


def test_eaf_links_recording_in_subdirectory_by_relative_path(export_file, video, tmp_path):
    (tmp_path / "media").mkdir()
    copied_video_path = shutil.copyfile(video, tmp_path / "media" / "copy.mp4")
    media = ElementTree.parse(export_file(create_bundle(copied_video_path), ".eaf")).find(
        ".//MEDIA_DESCRIPTOR"
    )
    assert media.get("MEDIA_URL") == media.get("RELATIVE_MEDIA_URL") == "./media/copy.mp4"


def test_csv_contains_all_steps_events_and_scored_pairs(export_file):
    rows = readers.read_rows(export_file(create_bundle(), ".csv"))
    steps = {row["id"]: row for row in rows if row["kind"] == "step"}
    assert [row["chosen"] for row in steps.values()] == ["false"] + ["true"] * 7
    assert all(row["parent"] in steps for row in rows if row["parent"])
    assert steps["c2-s1.2.2"]["by_user"] == "true"
    events = {row["id"]: row["text"] for row in rows if row["kind"] == "event"}
    links = [row for row in rows if row["kind"] == "link"]
    assert (len(events), len(links)) == (6, 6)
    (rejected_row,) = (row for row in links if row["causal"] == "false")
    assert (events[rejected_row["effect"]], rejected_row["probability"]) == (
        build_graph().events[3].text,
        "0.2",
    )


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r\n =1"])
def test_csv_escapes_formulas(export_file, formula):
    rows = readers.read_rows(export_file(replace_prose(create_bundle(), formula), ".csv"))
    assert rows[0]["text"] == "'" + formula.strip()
    assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows for cell in row.values())
