"""Finding, naming, merging and splitting people, on videos of coloured blocks."""

from dataclasses import replace

import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.people import Person, add_descriptions, list_distinct_assumptions
from sceneproof.domain.proof import Assumption, Verdict
from sceneproof.service.workspace import Workspace
from tests.puppet_people import BLUE, RED, PuppetModels, write_puppet_video
from tests.tone_voices import write_tone_dialogue


@pytest.fixture(scope="module")
def puppet_video(tmp_path_factory):
    return write_puppet_video(tmp_path_factory.mktemp("puppets") / "talk.mp4")


@pytest.fixture
def workspace(home):
    with Workspace(home, PuppetModels) as workspace:
        yield workspace


@pytest.fixture
def session(workspace, puppet_video):
    session = workspace.open(puppet_video)
    session.people.find().result()
    return session


def get_seen_seconds(person):
    return [(round(span.start), round(span.end)) for span in person.appearances]


def test_lines_and_faces_are_joined_across_shots(session):
    red, blue, green = session.people.all()
    assert [person.lines for person in (red, blue, green)] == [(0, 3), (1, 4), ()]
    assert get_seen_seconds(red) == [(0, 4), (6, 8)]
    assert get_seen_seconds(blue) == [(0, 6), (8, 10)]
    assert get_seen_seconds(green) == [(6, 10)]
    assert session.clip.lines[2].voice is None  # The only face on screen is silent.
    assert (blue.label, blue.name, blue.suggested_name) == ("Person 2", None, "Bo")
    assert [item.line for item in blue.proposal.evidence] == [0, 1]
    assert session.people.refresh() is None


def test_proposed_name_is_assumed_until_one_confirmation(workspace, puppet_video):
    session = workspace.open(puppet_video)
    first, second = (
        session.check(claim).result() for claim in ("Bo lit a fire.", "Bo sang until dawn.")
    )
    assert first.outcome.proof.verdict is second.outcome.proof.verdict is Verdict.CONDITIONAL
    (assumption,) = first.outcome.proof.assumes
    assert assumption.text == (
        "Bo is Person 2, who speaks the line at 0:02 and is addressed by that name at 0:00."
    )
    session.edit.confirm(assumption)
    assert [line.speaker for line in session.clip.lines] == [None, "Bo", None, None, "Bo"]
    for result in map(session.explanation, (first.id, second.id)):
        assert (result.outcome.proof.verdict, result.stale) == (Verdict.SUPPORTED, False)

    session.edit.withdraw(assumption)
    assert not any(line.speaker for line in session.clip.lines)
    assert session.explanation(second.id).outcome.proof.verdict is Verdict.CONDITIONAL


def test_claim_about_label_holds_only_on_that_persons_lines(session):
    own_proof, other_proof = (
        session.check(f"Person {number} lit a fire.").result().outcome.proof for number in (2, 1)
    )
    assert own_proof.verdict is Verdict.CONDITIONAL
    assert [assumption.lines for assumption in own_proof.assumes] == [(1,)]
    assert not other_proof.verdict.holds


def test_confirming_a_name_settles_proofs_about_that_label(workspace, tmp_path):
    shots = [((RED, BLUE), RED, "I lit a fire."), ((RED, BLUE), BLUE, "Good.")]
    session = workspace.open(write_puppet_video(tmp_path / "unnamed.mp4", shots))
    explanation_id = session.check("Person 1 lit a fire.").result().id
    session.edit.confirm_person("Person 2", "Bo")
    assert session.explanation(explanation_id).outcome.proof.verdict is Verdict.CONDITIONAL
    session.edit.confirm_person("Person 1", "Ada")
    result = session.explanation(explanation_id)
    assert (result.outcome.proof.verdict, result.stale) == (Verdict.SUPPORTED, False)


def test_claim_without_name_does_not_wait_for_people(workspace, puppet_video):
    session = workspace.open(puppet_video)
    assert session.check("The ferry hit the rocks.").result().outcome.proof.verdict.holds
    assert session.people.all() == ()


def test_merge_and_split_move_lines_and_faces(session):
    people = session.people.all()
    session.edit.confirm_person("Person 2")
    session.edit.merge_people("Person 1", "Person 2")
    merged, _ = session.people.all()
    assert (merged.name, merged.lines, get_seen_seconds(merged)) == ("Bo", (0, 1, 3, 4), [(0, 10)])

    assert session.edit.split_person([0, 3], people[0].tracks) == "Person 4"
    separated = session.people.all()[0]
    assert (separated.name, separated.lines, separated.tracks) == (None, (0, 3), people[0].tracks)
    for _ in range(3):
        session.edit.undo()
    assert session.people.all() == people


def test_silent_person_keeps_name_when_lines_are_retimed(session):
    with pytest.raises(InputError, match="no proposed name"):
        session.edit.confirm_person("Person 3")
    session.edit.confirm_person("Person 3", "Cy")
    session.edit.shift_lines(0.05)
    session.people.refresh().result()
    assert [(person.label, person.name) for person in session.people.all()] == [
        ("Person 1", None),
        ("Person 2", None),
        ("Person 3", "Cy"),
    ]


def test_name_removed_from_line_is_no_longer_proposed(session):
    session.edit.edit_line(0, replace(session.clip.lines[0], text="Where were you?"))
    assert not any(person.suggested_name for person in session.people.all())


def test_transcript_names_are_tied_to_faces(workspace, tmp_path):
    shots = [((RED, BLUE), RED, "Ada: Hello."), ((RED, BLUE), BLUE, "Bo: Good day.")] * 2
    session = workspace.open(write_puppet_video(tmp_path / "named.mp4", shots))
    ada, bo = session.people.find().result()
    assert (ada.name, ada.lines, bo.name, bo.lines) == ("Ada", (0, 2), "Bo", (1, 3))
    assert ada.get_face(1).right < bo.get_face(1).left
    assert ada.assumption.text == "Person 1 is Ada."


def test_export_has_no_tracks_and_deletion_removes_them(workspace, session, tmp_path):
    key = session.people.all()[0].tracks[0].key
    assert key not in workspace.export(session.id, tmp_path / "out.json").result().read_text(
        "utf-8"
    )
    workspace.delete(session.id)
    with session.handle.library.file.begin_read() as db:
        assert db.table("people").count == db.table("voices").count == 0


def test_turning_people_off_deletes_embeddings_and_computes_none(workspace, tmp_path):
    session = workspace.open(write_tone_dialogue(tmp_path / "talk.flac"))
    session.people.find().result()
    assert list(workspace.home.rglob("voices-*"))
    workspace.settings = replace(workspace.settings, find_people=False)
    session.edit.shift_lines(0.1)
    session.check(
        "Ada lit a fire.", settings=replace(workspace.settings, find_people=True)
    ).result()
    assert session.people.refresh() is None
    with pytest.raises(InputError, match="find_people is false"):
        session.people.find().result()
    assert not list(workspace.home.rglob("voices-*"))
    with session.handle.library.file.begin_read() as db:
        assert not any(row["print"] for row in db.table("voices").rows)


def test_labels_get_descriptions_once_and_not_in_possessives():
    people = [Person(1, description="in red"), Person(12, description="with a hat")]
    text = add_descriptions("Person 12 takes Person 1's cup from Person 1.", people)
    assert text == "Person 12, with a hat, takes Person 1's cup from Person 1, in red."
    assert add_descriptions(text, people) == text


def test_proposed_name_is_listed_once_however_many_lines_assume_it():
    first, repeated = (Assumption(f"Bo is Person 2, at {line}.", "Bo", (line,)) for line in (1, 4))
    others = [Assumption(f"Bo speaks line {line}.", "Bo", (line,)) for line in (2, 3)]
    assert list_distinct_assumptions([first, *others, repeated]) == [first, *others]
