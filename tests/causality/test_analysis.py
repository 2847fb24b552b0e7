import re
from collections import Counter
from itertools import combinations
from unittest.mock import Mock

import pytest

from sceneproof.causality import rationale
from sceneproof.causality.analysis import explain_link, link_events
from sceneproof.domain.causal import CausalGraph, Event, GraphScope, Link
from sceneproof.domain.causal_paths import filter_causal_links
from sceneproof.domain.chapters import collapse_chapters
from sceneproof.domain.clip import Clip, Line, Span
from sceneproof.domain.errors import InputError
from sceneproof.domain.job import run_to_completion
from sceneproof.inference.onnx.causal_network import OnnxCausalNetwork
from sceneproof.inference.roles import Entailment
from sceneproof.reasoning.story_reasoner import Reason
from sceneproof.service.sample import load_sample
from sceneproof.service.workspace import Workspace
from tests.causality.fake_models import (
    CaptioningModels,
    OverlapNetwork,
    build_partial_graph,
    build_test_graph,
    create_analysis_context,
    start_analysis,
)
from tests.proving.fake_models import FakeFootage, create_clip, create_context
from tests.word_models import WordModels
from tests.word_reasoner import extract_words

THROW_EVENT = Event("a", 0, 2, "A girl throws a red frisbee.")
JUMP_EVENT = Event("b", 2, 4, "A dog jumps.")


def create_events(*texts):
    return [Event(str(index), 5 * index, 5 * index + 5, text) for index, text in enumerate(texts)]


def create_long_dialogue():
    names = (
        f"{onset}{vowel}{coda}" for onset in "bdg" for vowel in "aeiou" for coda in "klmnprstvz"
    )
    lines = [
        Line(f"Box{result} {result}crate.", 15 * index, 15 * index + 2)
        for index, result in enumerate(names)
    ]
    lines[40] = Line("Poison fills the goblet.", 600, 602)
    lines[120] = Line("The goblet poison kills.", 1800, 1802)
    return Clip("clip", "Clip", tuple(lines))


def test_rationale_states_link_basis_without_repeating_event_text():
    graph = build_test_graph(
        create_clip("Horses kick red balls.", "Cats climb trees.", "Kick red balls away!")
    )
    (link,) = filter_causal_links(graph)
    assert "by 12 seconds" in link.rationale
    assert not any(event.text[2:-1] in link.rationale for event in graph.events)
    assert "cats" in graph.links[0].words
    assert (graph.remark, graph.revision, graph.timed) == ("", "1", True)


@pytest.mark.parametrize(
    ("lines", "expected_remark"),
    [
        ([], "No event was found"),
        (["Shut the door."], "Only one event"),
        (["Shut the door.", "Nice weather."], "None of the 2 events"),
    ],
)
def test_graph_without_links_has_explanatory_remark(lines, expected_remark):
    graph = build_test_graph(create_clip(*lines))
    assert not filter_causal_links(graph)
    assert expected_remark in graph.remark


def test_repeated_event_is_not_linked_as_effect():
    dialogue = create_clip("Ann: Shut the red door.", "Bo: The red door?")
    repetition_models = CaptioningModels(link_score=0.0)
    assert (
        len(filter_causal_links(build_test_graph(dialogue))),
        filter_causal_links(build_test_graph(dialogue, models=repetition_models)),
    ) == (1, ())


def test_untimed_transcript_produces_untimed_graph():
    graph = build_test_graph(
        create_clip("Ann: Shut the red door.", "Bo: The red door?", timed=False)
    )
    assert not graph.timed
    assert len(filter_causal_links(graph)) == 1


def test_unusable_dialogue_is_excluded_with_remark():
    assert (
        "it is in German" in build_test_graph(create_clip("Guten Tag.", language="German")).remark
    )
    graph = build_test_graph(create_clip("Shut the door.", timed=False), FakeFootage("a dog runs"))
    assert [event.lines for event in graph.events] == [()]
    assert "no times" in graph.remark


def test_long_clip_limits_candidate_causes_and_finds_distant_cause():
    models = CaptioningModels()
    models.story_reasoner.score_link = Mock(wraps=models.story_reasoner.score_link)
    graph = build_test_graph(create_long_dialogue(), models=models)
    starts = {event.id: event.start for event in graph.events}
    assert max(Counter(link.effect for link in graph.links).values()) == 20
    assert models.story_reasoner.score_link.call_count <= 2 * len(graph.events)
    assert all(starts[link.cause] < starts[link.effect] for link in graph.links)
    assert [(starts[link.cause], starts[link.effect]) for link in filter_causal_links(graph)] == [
        (600, 1800)
    ]


def test_long_clip_graph_is_built_incrementally_in_collapsible_chapters():
    partial_graphs = [
        progress.graph for progress in start_analysis(create_long_dialogue()) if progress.graph
    ]
    graph = partial_graphs[-1]
    assert {len(partial_graph.chapters) for partial_graph in partial_graphs} == set(
        range(len(graph.chapters) + 1)
    )
    assert len(graph.chapters) > 10
    collapsed_graph = collapse_chapters(graph, range(len(graph.chapters)))
    assert [event.start for event in collapsed_graph.events] == [
        part.start for part in graph.chapters
    ]
    assert len(filter_causal_links(collapsed_graph)) == 1


class StatedReasonModels(CaptioningModels):
    """Reads "That is why" as the reason for a sale."""

    def entail(self, pairs):
        def is_stated_reason(premise, claim):
            return "why" in premise and claim.startswith("Bo sold") and " because " in claim

        results = zip(pairs, super().entail(pairs), strict=True)
        return [
            Entailment(-0.001, -7, -8) if is_stated_reason(*pair) else result
            for pair, result in results
        ]


@pytest.mark.parametrize(
    "lines",
    [
        ["Bo: The engine broke.", "Bo: That is why I sold the boat."],
        ["Bo: I sold the boat.", "Bo: The engine broke, that is why."],
        ["Bo: The engine broke, and that is why I sold the boat."],
    ],
    ids=["reason first", "reason last", "one line"],
)
def test_link_stated_in_dialogue_is_marked_and_quoted(lines):
    reason = Reason("The engine broke.", "Bo sold the boat.")
    models = StatedReasonModels(
        events=[reason.effect], reasons=[reason], claim_scores={"why": (0.99, 0.005)}
    )
    graph = build_test_graph(create_clip(*lines), models=models)
    (link,), texts = graph.links, {event.id: event.text for event in graph.events}
    assert (link.stated, link.causal, "is why" in link.rationale) == (True,) * 3
    assert (texts[link.cause], texts[link.effect]) == (reason.cause, reason.effect)


def test_told_events_are_not_linked_without_stated_reason():
    reason = Reason("The engine broke.", "Bo sold the boat.")
    models = StatedReasonModels(events=[reason.cause, reason.effect], reasons=[reason])
    dialogue = create_clip("Bo: The engine broke.", "Bo: Today I sold the boat.")
    graph = build_test_graph(dialogue, models=models)
    assert [event.text for event in graph.events] == [reason.cause, reason.effect]
    assert graph.links == ()


def test_stated_reason_links_existing_events_in_reported_speech():
    events = ["Bo says that the engine broke.", "Bo says that Bo sold the boat."]
    models = StatedReasonModels(
        events=events,
        reasons=[Reason("The engine broke.", "Bo sold the boat.")],
        claim_scores={"why": (0.99, 0.005)},
    )
    models.embed = lambda texts: WordModels().embed(
        [" ".join(extract_words(text)) for text in texts]
    )
    clip = create_clip("Bo: The engine broke.", "Bo: That is why I sold the boat.")
    graph = build_test_graph(clip, models=models)
    assert [event.text for event in graph.events] == events
    assert [link.stated for link in graph.links] == [True]


def test_partial_graph_covers_only_its_scopes_and_repeats_no_event():
    clip = create_clip("Ann: Cats climb trees.", "Ann: Shut the red door.", "Bo: The red door?")
    context, lines = create_analysis_context(clip), clip.lines
    graph = build_partial_graph(context, GraphScope(Span(lines[1].start, lines[2].end), (), False))
    assert (graph.partial, [event.lines for event in graph.events]) == (True, [(1,), (2,)])
    scope = GraphScope(Span(0, lines[1].end), ("Cats climb trees.",), False)
    extended_graph = build_partial_graph(context, scope, graph)
    assert [event.text for event in extended_graph.events] == [
        "Cats climb trees.",
        *(event.text for event in graph.events),
    ]
    assert filter_causal_links(extended_graph) == filter_causal_links(graph) != ()


def test_input_events_are_linked_pairwise_in_order():
    graph = run_to_completion(
        link_events(
            create_events("A b.", "C d.", "E f.", "G h."),
            create_context(CaptioningModels()),
            OnnxCausalNetwork(),
        )
    )
    assert [(link.cause, link.effect) for link in graph.links] == list(combinations("0123", 2))
    assert all(0 < link.probability < 1 for link in graph.links)


def test_link_probability_is_independent_of_time_scale_and_later_events():
    events = create_events(
        "A boy kicks a ball.", "The ball breaks a window.", "It rains all day long."
    )
    slow_events = [
        Event(event.id, 100 + 7 * event.start, 100 + 7 * event.end, event.text)
        for event in events[:2]
    ]
    original_graph, scaled_graph = (
        run_to_completion(
            link_events(event, create_context(CaptioningModels()), OnnxCausalNetwork())
        )
        for event in (events, slow_events)
    )
    assert original_graph.links[0].probability == pytest.approx(
        scaled_graph.links[0].probability, abs=1e-5
    )


def test_backward_link_has_zero_probability():
    events = [Event("0", 9, 10, "A ball rolls."), Event("1", 0, 1, "A ball rolls.")]
    (link,) = run_to_completion(
        link_events(events, create_context(CaptioningModels()), OverlapNetwork())
    ).links
    assert (link.probability, link.causal) == (0, False)


def test_degenerate_events_get_valid_probabilities():
    events = [Event("0", 3, 3, "?"), Event("1", 3, 3, "word " * 50_000), Event("2", 9, 1, "It.")]
    links = run_to_completion(
        link_events(events, create_context(CaptioningModels()), OnnxCausalNetwork())
    ).links
    assert [0 <= link.probability <= 1 for link in links] == [True] * 3


def test_event_count_above_limit_is_rejected_before_analysis():
    with pytest.raises(InputError, match="limit is 200"):
        run_to_completion(link_events(create_events(*["A dog barks."] * 201), None, None))


@pytest.mark.parametrize(
    ("fact", "truth_score", "is_used"),
    [
        ("A dog chases a frisbee that a girl throws.", 0.9, True),
        ("A dog chases a frisbee that a girl throws.", 0.3, False),
        ("A dog jumps for a frisbee.", 0.9, False),
        ("Plastic floats.", 0.9, False),
        ("Person 1 throws a frisbee for a playful dog.", 0.9, False),
    ],
    ids=["explains", "is false", "adds nothing", "is off topic", "is about the clip"],
)
def test_general_fact_is_used_only_if_it_passes_its_checks(fact, truth_score, is_used):
    context = create_context(CaptioningModels(general_fact=fact, general_fact_score=truth_score))
    link = Link("a", "b", 0.9, True)
    text = rationale.write_rationale(THROW_EVENT, JUMP_EVENT, link, context, True)
    assert ("Background knowledge" in text, fact in text) == (is_used, is_used)


def test_event_pair_is_explained_on_demand():
    graph, network = CausalGraph((THROW_EVENT, JUMP_EVENT)), OverlapNetwork()
    link = run_to_completion(
        explain_link(graph, "a", "b", create_context(CaptioningModels(link_score=0.0)), network)
    )
    assert (link.causal, bool(link.words)) == (False, True)
    assert "follows the other at once" in link.rationale
    assert (
        run_to_completion(
            explain_link(graph, "b", "a", create_context(CaptioningModels()), network)
        ).probability
        == 0
    )
    with pytest.raises(InputError, match="two different events"):
        run_to_completion(
            explain_link(graph, "a", "gone", create_context(CaptioningModels()), network)
        )


@pytest.mark.models
def test_real_models_extract_events_links_and_summary_from_sample(home):
    with Workspace(home) as workspace:
        session = workspace.open(load_sample().video)
        summary, graph = session.summary().result().outcome, session.causes.graph()
    assert any(re.match("Ben apologi[sz]es", event.text) for event in graph.events)
    assert any("dog" in event.text and not event.lines for event in graph.events)
    assert all(event.proof.verdict.holds for event in graph.events)
    assert filter_causal_links(graph)
    told_ids = {event.id for event in graph.events if event.proof.told}
    assert all(link.stated for link in filter_causal_links(graph) if link.effect in told_ids)
    assert all(link.rationale for link in filter_causal_links(graph))
    assert summary.proof.verdict.holds
