import msgspec
import numpy as np
import pytest

from sceneproof.domain.errors import ModelError
from sceneproof.proving.calibration_fitting import Example, fit_calibration
from sceneproof.reasoning.calibration import load_calibration, sigmoid
from tests.proving.fake_models import CALIBRATION


def generate_examples(count):
    random = np.random.default_rng(0)
    return [
        Example(
            "claim",
            {"entailed": entailment_signal, "reader": reader_signal},
            bool(random.random() < sigmoid(2 * entailment_signal + 0.5 * reader_signal - 1)),
            f"clip {index % 20}",
        )
        for index, (entailment_signal, reader_signal) in enumerate(
            random.normal(size=(count, 2)).tolist()
        )
    ]


def test_fitting_recovers_weights_and_limits_false_positive_rate():
    labelled_examples = generate_examples(3000)
    scorer = fit_calibration(labelled_examples, CALIBRATION, "a test").claim
    assert [*scorer.weights.values(), scorer.bias] == pytest.approx([2, 0.5, -1], abs=0.2)
    false_positive_flags = [
        scorer.compute_probability(example.signals) >= scorer.bar
        for example in labelled_examples
        if not example.label
    ]
    assert 0.005 < np.mean(false_positive_flags) < 0.012


def test_calibration_with_unknown_signal_is_rejected_with_refit_command(tmp_path):
    document = msgspec.to_builtins(CALIBRATION)
    document["claim"]["weights"]["covered"] = 1.0
    (tmp_path / "mine.json").write_bytes(msgspec.json.encode(document))
    with pytest.raises(ModelError, match=r"`claim` weighs other signals.*sceneproof calibrate"):
        load_calibration(tmp_path / "mine.json")


def test_insufficient_examples_leave_calibration_unchanged():
    assert fit_calibration(generate_examples(20), CALIBRATION, "a test") == CALIBRATION
