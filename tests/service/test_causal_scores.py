import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.job import run_to_completion
from sceneproof.service.worker.causal_scores import evaluate_event_rows
from tests.causality.fake_models import OverlapNetwork
from tests.proving.fake_models import create_context
from tests.word_models import WordModels


def create_row(name, cause, effect, causal):
    events = [{"start": 0, "end": 1, "text": cause}, {"start": 1, "end": 2, "text": effect}]
    return {"id": name, "events": events, "gold": [{"cause": 0, "effect": 1, "causal": causal}]}


def compute_scores(rows):
    return run_to_completion(
        evaluate_event_rows(rows, create_context(WordModels()), OverlapNetwork())
    )


def test_metrics_match_manual_calculation():
    report = compute_scores(
        [
            create_row("x/0", "p q r s", "p q r s", True),  # 1
            create_row("x/1", "p q r s", "p q y z", False),  # 0.5
            create_row("y/0", "p q r s", "p q r z", False),  # 0.75
            create_row("y/1", "p q r s", "p q y z", True),  # 0.5
            create_row("z/0", "p q r s", "w x y z", False),  # 0
        ]
    )
    full_model = report.full
    assert (report.pairs, full_model.accuracy, full_model.linked, full_model.pair_accuracy) == (
        5,
        0.6,
        0.8,
        0.5,
    )
    assert (full_model.f1, full_model.auc) == pytest.approx((2 / 3, 4.5 / 6))
    assert full_model.recall_1 is None
    assert report.no_objects == full_model
    assert report.no_text.auc == report.position_only.auc == 0.5


def test_recall_is_perfect_with_text_and_at_chance_without_it():
    report = compute_scores(
        [create_row(index, f"word{index}", f"word{index}", True) for index in range(40)]
    )
    position_only = report.position_only
    assert report.full.recall_1 == 1
    assert [
        position_only.recall_1,
        position_only.recall_5,
        position_only.recall_10,
    ] == pytest.approx([1 / 31, 5 / 31, 10 / 31])


def test_dataset_without_causal_pairs_omits_undefined_metrics():
    full_model = compute_scores(
        [create_row("a", "p", "p", False), create_row("b", "p", "q", False)]
    ).full
    assert (full_model.linked, full_model.f1, full_model.auc, full_model.pair_accuracy) == (
        0.5,
        None,
        None,
        None,
    )


@pytest.mark.parametrize("gold", [None, "yes", [{"cause": 0, "effect": 7, "causal": True}]])
def test_invalid_gold_label_error_includes_row_id(gold):
    with pytest.raises(InputError, match="Row seven"):
        compute_scores([{**create_row("seven", "p", "q", True), "gold": gold}])
