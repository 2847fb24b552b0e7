from dataclasses import replace
from unittest.mock import Mock

import pytest

from sceneproof.domain.causal import CausalGraph, Chapter, Event, GraphScope, Link
from sceneproof.domain.clip import Clip, Line, Span
from sceneproof.domain.explanation import Query, create_summary_query
from sceneproof.domain.job import run_to_completion
from sceneproof.domain.proof import Evidence, EvidenceKind, Listing, Relation, Step, Verdict
from sceneproof.domain.summary import split_paragraphs
from sceneproof.proving.event_prover import find_graph_scope
from sceneproof.proving.prover import Prover
from sceneproof.reasoning.reasoner import SearchMode, SearchQuery
from tests.proving.fake_models import (
    FakeFootage,
    FakeModels,
    ask_question,
    build_search_context,
    create_clip,
    create_prover,
)


def build_graph(*texts, links=()):
    def build_event(index, text):
        evidence = Evidence(EvidenceKind.FRAME, index, index + 1, text)
        proof = Step(text, Verdict.SUPPORTED, 0.99, evidence=(evidence,))
        return Event(str(index), index, index + 1, text, proof=proof)

    graph_links = tuple(
        Link(str(cause_index), str(effect_index), 0.8, True) for cause_index, effect_index in links
    )
    return CausalGraph(tuple(build_event(*event) for event in enumerate(texts)), graph_links)


CHAIN = build_graph(
    "A ball flies.", "A dog hits the table.", "The vase falls.", links=[(0, 1), (1, 2)]
)


def ask_why(graph):
    models = FakeModels(statement={"for some": "The vase falls for some reason."})
    return ask_question("Why did the vase falls?", [], create_clip(), models=models, graph=graph)


def test_why_question_traverses_multiple_upstream_links():
    outcome = ask_why(CHAIN)
    assert (outcome.answer, outcome.proof.verdict) == ("A dog hits the table.", Verdict.CONDITIONAL)
    assert outcome.proof.get_step((1,)).relation is Relation.BECAUSE
    assert [leaf.claim for leaf in outcome.proof.leaves] == [
        event.text for event in CHAIN.events[::-1]
    ]
    assert [item.link for item in outcome.proof.assumes] == [("0", "1"), ("1", "2")]


def test_stated_links_require_no_assumption():
    stated_links = tuple(replace(link, stated=True) for link in CHAIN.links)
    assert ask_why(replace(CHAIN, links=stated_links)).proof.verdict is Verdict.SUPPORTED


def test_why_question_without_cause_returns_no_answer():
    outcome = ask_why(replace(CHAIN, links=()))
    assert (outcome.answer, outcome.proof.rationale) == (None, "No cause of it was found.")


def summarize(graph, *sentences, clip=None):
    models = FakeModels(summary=list(sentences)) if sentences else FakeModels()
    prover = create_prover(clip or create_clip(), models=models, graph=graph)
    return run_to_completion(prover.answer_query(create_summary_query())).proof


def get_sentences(proof):
    return [step.claim for step in proof.children]


def test_summary_keeps_the_written_order_and_proves_each_sentence_from_events():
    proof = summarize(CHAIN, "The vase falls.", "A ball flies, a dog hits the table.")
    assert get_sentences(proof) == ["The vase falls.", "A ball flies, a dog hits the table."]
    assert proof.children[1].children == tuple(event.proof for event in CHAIN.events[:2])
    assert proof.verdict is Verdict.SUPPORTED


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The blue vase falls.", ["The vase falls."]),
        ("The vase falls and whales sing.", ["The vase falls."]),
        ("Whales sing.", []),
        ("A ball flies.", []),
    ],
    ids=["replaced by its event", "reduced to a clause", "dropped", "repeated"],
)
def test_failing_summary_sentence_is_rewritten_or_dropped(sentence, expected):
    assert get_sentences(summarize(CHAIN, "A ball flies.", sentence))[1:] == expected


def test_because_in_summary_needs_a_link():
    sentence = "The vase falls because a dog hits the table."
    (step,) = summarize(CHAIN, sentence).children
    assert (step.claim, step.verdict) == (sentence, Verdict.CONDITIONAL)
    assert get_sentences(summarize(replace(CHAIN, links=()), sentence)) == [
        "The vase falls.",
        "A dog hits the table.",
    ]


def test_summary_has_at_most_a_fifth_of_the_dialogue_words():
    graph = build_graph(*(f"Thing {number} moves." for number in range(20)))
    proof = summarize(graph, clip=create_clip("Bo: " + "word " * 125))
    assert len(" ".join(get_sentences(proof)).split()) == 24


def test_summary_of_chapters_starts_with_an_overview():
    chapters = Chapter(0, 2, "First"), Chapter(2, 3, "Second")
    proof = summarize(replace(CHAIN, chapters=chapters))
    assert split_paragraphs(proof, chapters) == [
        ("Overview", [0, 1, 2]),
        ("First", [3, 4]),
        ("Second", [5]),
    ]


def test_summary_prompt_lists_a_bounded_number_of_events():
    models = FakeModels()
    models.story_reasoner.summarize_events = Mock(return_value=[])
    graph = build_graph(
        *(f"Thing {number} moves." for number in range(500)), links=[(7, 8), (8, 9)]
    )
    prover = create_prover(create_clip(), models=models, graph=graph)
    proof = run_to_completion(prover.answer_query(create_summary_query())).proof
    assert len(models.story_reasoner.summarize_events.call_args.args[0]) == 24
    assert get_sentences(proof) == ["Thing 8 moves."]


def find_scope(claim):
    lines = Line("Cats climb.", 5, 7), Line("It rains.", 100, 102), Line("Bo leaves.", 110, 112)
    context = build_search_context(Clip("clip", "Clip", lines))
    outcome = run_to_completion(Prover(context).answer_query(Query(claim, is_claim=True)))
    return run_to_completion(find_graph_scope(context, outcome))


def test_because_claim_needs_only_the_dialogue_before_its_effect():
    assert find_scope("Bo leaves because it rains.") == GraphScope(
        Span(80, 112), ("Bo leaves.", "It rains."), uses_frames=False
    )


def test_because_claim_with_an_unproven_part_needs_no_graph():
    assert find_scope("Bo leaves because whales sing.") is None


def test_summary_question_uses_graph_instead_of_frames():
    models = FakeModels(
        listing=(Listing.SUMMARY, SearchQuery(SearchMode.ANYWHERE, "What happens?"))
    )
    assert (
        ask_question("What happens?", [], create_clip(), FakeFootage("dog room"), models).answer
        is None
    )
    answer = ask_question(
        "What happens?", [], create_clip(), FakeFootage("dog room"), models, graph=CHAIN
    ).answer
    assert (answer, models.viewed_times) == (" ".join(event.text for event in CHAIN.events), [])
