"""Builds the export bundles that the tests use."""

from dataclasses import fields, is_dataclass, replace
from functools import partial

from sceneproof.domain.clip import Clip, Line
from sceneproof.domain.codes import Code, Coding
from sceneproof.domain.explanation import Explanation, ModelVersion, Outcome, Provenance, Query
from sceneproof.domain.export_bundle import Dossier
from sceneproof.domain.library import CastMember, Edit
from sceneproof.domain.proof import Candidate, Comment, Relation, Step, Verdict
from sceneproof.domain.settings import Settings
from sceneproof.media.files import compute_content_id
from tests.drawing.examples import FRAME, REPLY, WARNING, build_graph, build_proof

QUESTION = "What does Omar do when the kettle boils over?"
_PROSE_FIELDS = {"text", "claim", "rationale", "note", "title", "speaker", "label", "check", "name"}

CREATED_TIME, EDITED_TIME = "2027-01-02T09:00:00.000+00:00", "2027-01-02T09:05:00.000+00:00"


def create_bundle(video=None, whole_clip=True):
    """Return a bundle with two lines, one explanation and a causal graph."""
    lines = (
        Line(WARNING.text, WARNING.start, WARNING.end, "Ida", by_user=True),
        Line(REPLY.text, REPLY.start, REPLY.end, machine=True),
    )
    clip = Clip(
        compute_content_id(video) if video else "c1", "Kitchen", lines, video, video and 4.0, "r1"
    )
    unproven_step = Step("Omar leaves the house.", Verdict.UNPROVEN, 0.08, evidence=(REPLY,))
    candidates = (
        Candidate("He leaves the house", 0.1, unproven_step),
        Candidate("He offers to fetch a cloth", 0.9, build_proof()),
    )
    outcome = Outcome(
        Query(QUESTION, tuple(candidate.text for candidate in candidates)), candidates, 1
    )
    models = (ModelVersion("entailment", "example/checker", "abc123"),)
    provenance = Provenance(clip.id, "r1", "0.1.0", "compact", models, Settings(), CREATED_TIME, 3)
    edits = (Edit("Accept a step", EDITED_TIME, True),)
    explanations = (Explanation("x1", outcome, provenance),)
    graph_provenance = replace(provenance, models=(ModelVersion("causal", "example/linker", "1"),))
    return Dossier(
        clip,
        explanations,
        build_graph(),
        whole_clip,
        (CastMember("Ida", 1),),
        edits,
        graph_provenance,
    )


def replace_prose(value, text):
    """Return `value` with `text` in every field that a user, a subtitle or a model supplies."""
    if isinstance(value, tuple):
        return tuple(replace_prose(element, text) for element in value)
    if not is_dataclass(value):
        return value
    field_values = {field.name: getattr(value, field.name) for field in fields(value)}
    return replace(
        value,
        **{
            name: text
            if name in _PROSE_FIELDS and isinstance(element, str)
            else replace_prose(element, text)
            for name, element in field_values.items()
        },
    )


TROUBLE_CODE = Code("t", "Trouble", "#aa3300", memo="Anything that goes wrong.\nEven a little.")
WARNING_CODE = Code("w", "Warning", "#0055cc", TROUBLE_CODE.id)


def add_codings(bundle):
    """Return `bundle` with one coding on its first line and another on a time span."""
    clip, first_line = bundle.clip, bundle.clip.lines[0]
    codings = (
        Coding(
            "a",
            "w",
            clip.id,
            first_line.start,
            first_line.end,
            0,
            0,
            "r1",
            first_line.text_with_speaker,
            "Mild.",
        ),
        Coding("b", "t", clip.id, 1.25, 3.5, 1, 1, text="It boils over."),
    )
    return replace(bundle, codes=(TROUBLE_CODE, WARNING_CODE), codings=codings)


def add_user_answer(bundle):
    """Return `bundle` with a follow-up that has the user's own answer and cites another clip."""
    (explanation,) = bundle.explanations
    other_clip_evidence = replace(FRAME, text="a tap drips", clip="c2", clip_title="Bathroom")
    comment = Comment(Verdict.UNPROVEN, 0.2, "The line does not say so.")
    create_user_step = partial(
        Step, verdict=Verdict.SUPPORTED, probability=1.0, by_user=True, written=True
    )
    child_steps = (
        create_user_step("Omar is calm.", evidence=(replace(REPLY, pinned=True),), comment=comment),
        create_user_step("Water is everywhere.", evidence=(other_clip_evidence,)),
        create_user_step("He has seen worse."),
    )
    root = create_user_step("He shrugs", relation=Relation.FOLLOWS, children=child_steps)
    outcome = explanation.outcome
    candidates = (*outcome.candidates, Candidate(root.claim, 1.0, root, by_user=True))
    outcome = Outcome(replace(outcome.query, typed="and then?"), candidates, 2)
    return replace(bundle, explanations=(replace(explanation, outcome=outcome),))
