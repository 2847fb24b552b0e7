from dataclasses import replace

import pytest

from sceneproof.domain.causal import CausalGraph, Event
from sceneproof.domain.errors import InputError
from sceneproof.domain.proof import Step, Verdict, create_line_evidence
from tests.service.sample_clip import GRAPH, store_graph


def get_causal_pairs(session):
    return {(link.cause, link.effect) for link in session.causes.graph().links if link.causal}


def test_labelling_multiple_lines_is_single_undo_step(session):
    original_clip = session.clip
    session.edit.name_speaker([0, 1, 3], "Cleo")
    assert [line.speaker for line in session.clip.lines] == ["Cleo", "Cleo", "Ada", "Cleo"]
    session.edit.undo()
    assert session.clip == original_clip


def test_shift_clamped_at_zero_is_reversible(session):
    original_lines = session.clip.lines
    session.edit.shift_lines(-1)
    assert [line.start for line in session.clip.lines] == [0, 0, 0.2, 0.8]
    session.edit.edit_line(0, replace(session.clip.lines[0], text="A new text."))
    session.edit.shift_lines(1)
    assert session.clip.lines == (
        replace(original_lines[0], text="A new text.", by_user=True),
        *original_lines[1:],
    )


def test_cast_members_can_be_added_renamed_and_removed(session):
    session.edit.add_person("Dov")
    session.edit.rename_person("Ada", "Adaeze")
    session.edit.remove_person("Bo")
    assert [(member.name, member.lines) for member in session.cast()] == [("Adaeze", 2), ("Dov", 0)]
    with session.handle.library.file.begin_read() as db:
        assert {row["name"] for row in db["cast_list"].rows} == {"Adaeze", "Dov"}


def test_causal_chains_reflect_user_link_edits(session):
    fire_id = session.edit.add_event(2, 2.5, "Someone lights a fire.")
    session.edit.add_link("swim", fire_id, "They were cold.")
    assert [link.cause for link in session.causes.led_to(fire_id)] == ["swim", "rocks", "lamp"]
    session.edit.reject_link("lamp", "rocks")
    assert session.causes.came_of("lamp") == ()
    assert 2 <= session.causes.graph().events[-1].frame_time <= 2.5


def test_merged_events_retain_links_and_undo_restores_originals(session):
    merged_id = session.edit.merge_events(["rocks", "lamp"])
    event = session.causes.graph().events[0]
    assert (event.start, event.end, event.by_user) == (0, 1.1, True)
    assert get_causal_pairs(session) == {(merged_id, "swim")}
    session.edit.undo()
    assert session.causes.graph() == GRAPH


def test_editing_event_text_invalidates_link_rationales(session):
    session.edit.edit_event(replace(GRAPH.events[2], text="The crew rows away."))
    assert [link.rationale for link in session.causes.graph().links] == ["It was dark.", "", ""]
    assert "follows the other" in session.causes.explain("rocks", "swim").result().rationale
    session.edit.undo()
    assert session.causes.graph().links == GRAPH.links


def test_explained_link_reflects_user_decision(session):
    rejected_link = session.causes.explain("lamp", "swim").result()
    session.edit.confirm_link("lamp", "swim")
    confirmed_link = session.causes.explain("lamp", "swim").result()
    assert (rejected_link.causal, confirmed_link.causal) == (False, True)
    assert confirmed_link.rationale == rejected_link.rationale != ""
    session.edit.add_link("swim", "lamp")
    assert session.causes.explain("swim", "lamp").result().by_user
    session.edit.undo()
    session.edit.undo()
    assert session.causes.graph().links == (*GRAPH.links[:2], rejected_link, *GRAPH.links[3:])


def test_corrections_persist_after_reanalysis_and_unmatched_ones_remain_logged(session):
    session.edit.reject_link("lamp", "rocks")
    session.edit.confirm_link("lamp", "swim")
    store_graph(session, replace(GRAPH, events=GRAPH.events[:2], links=GRAPH.links[:1]))
    assert get_causal_pairs(session) == set()
    assert [(edit.label, edit.applies) for edit in session.edit.log()] == [
        ("Reject link", True),
        ("Confirm link", False),
    ]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda edit: edit.add_event(2, 1, "Backwards"), "after the end"),
        (lambda edit: edit.add_event(1, 2, " "), "empty"),
        (lambda edit: edit.add_link("lamp", "lamp"), "its own cause"),
        (lambda edit: edit.delete_event("gone"), "no event"),
        (lambda edit: edit.name_speaker([0, 9], "Cleo"), "no line"),
        (lambda edit: edit.shift_lines(float("nan")), "number"),
    ],
)
def test_invalid_edit_is_rejected_atomically(session, edit, message):
    with pytest.raises(InputError, match=message):
        edit(session.edit)
    assert session.edit.log() == ()


@pytest.mark.parametrize(
    ("text", "is_told", "expected"),
    [
        ("Someone says: “I lit a fire.”", False, "Cleo says: “I lit a fire.”"),
        ("Someone stole the matches.", True, "Someone stole the matches."),
    ],
    ids=["speaker", "third person"],
)
def test_naming_a_line_renames_only_the_speaker_in_its_event(session, text, is_told, expected):
    evidence = (create_line_evidence(session.clip, 3),)
    proof = Step(text, Verdict.SUPPORTED, 1.0, evidence=evidence, told=is_told)
    store_graph(session, CausalGraph((Event("fire", 2, 3, text, lines=(3,), proof=proof),)))
    session.edit.name_speaker([3], "Cleo")
    assert session.causes.graph().events[0].text == expected
