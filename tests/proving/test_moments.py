from dataclasses import replace

import pytest

from sceneproof.domain.clip import Span
from sceneproof.domain.explanation import Query
from sceneproof.domain.proof import EvidenceKind, Listing, Verdict
from sceneproof.domain.settings import Settings
from sceneproof.proving.propagation import replace_step
from sceneproof.reasoning.reasoner import SearchMode, SearchQuery
from tests.proving.fake_models import (
    FakeFootage,
    IndexingModels,
    ask_question,
    create_clip,
    create_prover,
    find_moments,
)

FOOTAGE = FakeFootage(
    "room", "dog runs", "dog sits", "street", "tree|Beware of the dog", "sky", "dog"
)
DIALOGUE = create_clip("Ann: Nice day.", "Bob: Whose dogs are those?", "Ann: Mine.")


def get_spans(outcome, kind):
    return [(moment.start, moment.end) for moment in outcome.moments if moment.kind is kind]


def create_listing_models(listing, mode, text):
    return IndexingModels(listing=(Listing(listing), SearchQuery(SearchMode(mode), text)))


def test_search_returns_line_frame_and_ocr_matches_in_time_order():
    footage = FakeFootage(*FOOTAGE.frames[:4], "tree|No dogs", *FOOTAGE.frames[5:])
    outcome = find_moments("a dog", DIALOGUE, footage, IndexingModels())
    assert get_spans(outcome, EvidenceKind.LINE) == [(10, 18)]
    assert get_spans(outcome, EvidenceKind.WRITING) == [(40, 50)]
    assert (10, 30) in get_spans(outcome, EvidenceKind.FRAME)
    assert [moment.start for moment in outcome.moments] == sorted(
        moment.start for moment in outcome.moments
    )


def test_search_without_matches_returns_no_moments_and_reports_coverage():
    outcome = find_moments("a whale", DIALOGUE, FOOTAGE, IndexingModels())
    assert (outcome.moments, outcome.answer, outcome.proof.verdict) == ((), None, Verdict.UNPROVEN)
    assert "all 3 lines" in outcome.proof.rationale
    assert "all of the video" in outcome.proof.rationale


def test_candidates_are_previewed_before_verification():
    models = IndexingModels()
    search = create_prover(create_clip(), FOOTAGE, models).answer_query(
        Query("a dog", listing=Listing.EVERY)
    )
    preview = next(
        moment.candidates[0].proof for moment in search if moment.message == "Ranking the moments"
    )
    assert preview.children[0].pending
    assert "dog" in FOOTAGE.get_picture(preview.children[0].evidence[0].frame_time).key
    assert models.viewed_times == []


def test_search_is_restricted_to_span():
    outcome = find_moments("a dog", DIALOGUE, FOOTAGE, IndexingModels(), span=Span(55, 70))
    assert [(moment.start, moment.kind) for moment in outcome.moments] == [(60, EvidenceKind.FRAME)]


def test_name_search_skips_frames():
    models = IndexingModels()
    outcome = find_moments("Bob", DIALOGUE, FakeFootage("bob person"), models)
    assert models.viewed_times == []
    assert "cannot show who someone is" in outcome.proof.rationale


def test_truncated_search_reports_incomplete_results():
    footage = FakeFootage(*["dog", "sky"] * 20)
    outcome = find_moments(
        "a dog", create_clip(), footage, IndexingModels(), Settings(frame_budget=2)
    )
    assert len(outcome.moments) == 8
    assert "may be more" in outcome.proof.rationale


@pytest.mark.parametrize(
    ("listing_name", "answer", "verdict"),
    [
        ("when", "0:10, 0:50", Verdict.SUPPORTED),
        ("first", "0:10", Verdict.CONDITIONAL),
        ("last", "0:50", Verdict.CONDITIONAL),
        ("count", "2 times", Verdict.CONDITIONAL),
        ("length", "About 30 seconds", Verdict.CONDITIONAL),
    ],
)
def test_temporal_question_is_answered_from_moments(listing_name, answer, verdict):
    footage = FakeFootage("room", "dog runs", "dog sits", "street", "sky", "dog")
    outcome = ask_question(
        "About a dog?", [], DIALOGUE, footage, create_listing_models(listing_name, "seen", "a dog")
    )
    assert (outcome.answer, outcome.proof.verdict, len(outcome.moments)) == (answer, verdict, 2)


def test_rejecting_moment_updates_count():
    outcome = ask_question(
        "A dog?",
        [],
        create_clip(),
        FakeFootage("dog", "sky", "dog"),
        create_listing_models("count", "seen", "a dog"),
    )
    rejected_step = replace(outcome.proof.children[0], verdict=Verdict.CONTRADICTED, by_user=True)
    revised_outcome = replace_step(outcome, 0, (0,), rejected_step)
    assert (outcome.answer, revised_outcome.answer) == ("2 times", "Once")
    assert [moment.start for moment in revised_outcome.moments] == [20]


def test_search_rewrite_that_changes_subject_is_rejected():
    outcome = ask_question(
        "When does a cat run?",
        [],
        create_clip(),
        FOOTAGE,
        create_listing_models("when", "seen", "a dog"),
    )
    assert (outcome.answer, outcome.moments) == (None, ())


def test_untimed_transcript_answer_uses_line_numbers():
    dialogue = create_clip("Ann: Hello.", "Bob: The boat sank.", timed=False)
    outcome = ask_question(
        "When is the boat mentioned?",
        [],
        dialogue,
        models=create_listing_models("when", "topic", "the boat"),
    )
    assert (outcome.answer, outcome.moments[0].start) == ("line 2", None)
