from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sceneproof.domain import correction
from sceneproof.domain.causal import CausalGraph, Event, Link
from sceneproof.domain.clip import Clip, Line, Span
from sceneproof.domain.explanation import Explanation, Outcome, Provenance, Query
from sceneproof.domain.library import StepRef
from sceneproof.domain.proof import Assumption, Box, Candidate, Evidence, Quality, Rejection, Step
from sceneproof.domain.records import Analysis, Records, Transcript
from sceneproof.domain.settings import PRESETS
from sceneproof.store import clips
from sceneproof.store.corrections import append_edit
from sceneproof.store.database import LibraryFile
from sceneproof.store.records import RecordReader, merge_records

# Arbitrary text, and strings that SQLite or JSON could coerce to another type.
text = st.text(max_size=12) | st.sampled_from(["null", "007", "1e3", "true", "[]", "a\0b", "';--"])
number = st.floats(allow_nan=False, allow_infinity=False)
index = st.integers(0, 10**6)
flag = st.booleans()


def make_optional(values):
    return st.none() | values


def make_tuples(values, max_size=2, min_size=0, **options):
    return st.lists(values, min_size=min_size, max_size=max_size, **options).map(tuple)


pair = st.tuples(text, text)
boxes = make_tuples(st.builds(Box, text, number, number, number, number, number), 1)
lines = st.builds(
    Line, text, make_optional(number), make_optional(number), make_optional(text), flag, flag, flag
)
evidence = st.builds(
    Evidence,
    start=make_optional(number),
    end=make_optional(number),
    text=text,
    line=make_optional(index),
    speaker=make_optional(text),
    machine=flag,
    revision=text,
    boxes=boxes,
    link=make_optional(pair),
    by_user=flag,
)
assumptions = st.builds(
    Assumption,
    text,
    make_optional(text),
    make_tuples(index),
    make_optional(number),
    make_optional(pair),
)
leaves = st.builds(
    Step,
    claim=text,
    verdict=...,
    probability=number,
    rationale=text,
    assumes=make_tuples(assumptions, 1),
    relation=...,
    evidence=make_tuples(evidence),
    rejected=make_tuples(st.builds(Rejection, text, text, make_tuples(evidence, 1)), 1),
    quality=make_optional(st.builds(Quality, number, make_optional(number))),
    given=flag,
    by_user=flag,
    note=text,
)
steps = st.recursive(
    leaves,
    lambda children: st.builds(replace, leaves, children=make_tuples(children, 2, 1)),
    max_leaves=3,
)
nonblank_text = text.filter(str.strip)
queries = st.builds(
    Query,
    nonblank_text,
    make_tuples(nonblank_text),
    flag,
    make_optional(st.builds(Span, number, number)),
)
candidates = make_tuples(st.builds(Candidate, text, number, steps), 2, 1)
outcomes = st.builds(
    lambda query, candidate_list, judge: Outcome(
        query, candidate_list, len(candidate_list) - 1, judge
    ),
    queries,
    candidates,
    text,
)
provenances = st.builds(
    Provenance, models=..., settings=st.sampled_from(list(PRESETS.values())), seconds=number
)
events = st.builds(
    Event,
    text,
    number,
    number,
    text,
    make_optional(number),
    boxes,
    make_tuples(text),
    make_tuples(index),
)
links = st.builds(Link, text, text, number, flag, text, make_tuples(text), make_tuples(text), flag)
graphs = st.builds(
    CausalGraph,
    make_tuples(events, 3, unique_by=lambda event: event.id),
    make_tuples(links, 3, unique_by=lambda link: (link.cause, link.effect)),
    number,
    text,
    text,
)
references = st.builds(StepRef, text, index, make_tuples(index))
corrections = st.one_of(
    st.builds(correction.LineCorrection, st.tuples(text, index), lines, lines),
    st.builds(correction.TimingCorrection, text, number, number),
    st.builds(correction.StepCorrection, references, leaves, leaves),
    st.builds(correction.ReworkCorrection, references, leaves, steps),
    st.builds(correction.EventCorrection, text, make_optional(events), make_optional(events)),
    st.builds(correction.LinkCorrection, pair, make_optional(links), make_optional(links)),
    st.builds(correction.PersonCorrection, text, flag, flag),
    st.builds(correction.AssumptionCorrection, st.tuples(text, assumptions), flag, flag),
)
transcripts = st.builds(
    Transcript,
    text,
    make_optional(text),
    make_optional(text),
    make_tuples(lines, 3),
    make_optional(st.builds(Analysis, graphs, make_optional(provenances))),
)
deterministic = settings(
    max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
names = map(str, count())


@pytest.fixture
def library(tmp_path):
    with closing(LibraryFile(tmp_path / "library.sqlite")) as library_file:
        yield library_file


def store_and_reload(library, clip_id, records):
    library.run_transaction(
        lambda db: (clips.add_clip(db, Clip(clip_id, "Clip")), merge_records(db, clip_id, records))
    )
    with library.begin_read() as db:
        return RecordReader(clip_id).read_records(db)


@deterministic
@given(outcome=outcomes, provenance=provenances)
def test_arbitrary_explanation_round_trips(library, outcome, provenance):
    name = next(names)
    records = Records((), (Explanation(name, outcome, replace(provenance, clip_id=name)),))
    assert store_and_reload(library, name, records) == records


@deterministic
@given(transcript=transcripts, explained_links=st.dictionaries(text, links, max_size=2))
def test_arbitrary_lines_and_graph_round_trip(library, transcript, explained_links):
    records = Records((transcript,), explained=explained_links)
    assert store_and_reload(library, next(names), records) == records


@deterministic
@given(label=text, correction_list=make_tuples(corrections, 3, 1))
def test_arbitrary_corrections_round_trip(library, label, correction_list):
    clip_id = next(names)
    library.run_transaction(lambda db: clips.add_clip(db, Clip(clip_id, "Clip")))
    library.run_transaction(lambda db: append_edit(db, clip_id, label, "today", correction_list))
    (edit,) = store_and_reload(library, clip_id, Records(())).edits
    assert (edit.label, edit.corrections) == (label, correction_list)
