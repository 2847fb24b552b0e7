import json

import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.evaluation import Variant
from sceneproof.domain.proof import Verdict
from sceneproof.domain.settings import Settings
from sceneproof.reasoning.calibration import load_calibration
from sceneproof.service.batch_file import read_rows
from sceneproof.service.evaluation import runs
from sceneproof.service.evaluation.checkpoint import RowCheckpoint
from sceneproof.service.worker.evaluation_jobs import compute_token_f1


def write_rows(path, rows):
    path.write_text(
        "".join(json.dumps({"id": index} | row) + "\n" for index, row in enumerate(rows))
    )
    return path


def create_question_row(item_name, gold):
    dialogue = f"Ann: Lovely weather.\nBob: I sold the old wooden {item_name}."
    options = ["A purple tractor", f"The old wooden {item_name}"]
    return {
        "dialogue": dialogue,
        "question": "What did Bob sell?",
        "options": options,
        "gold": gold,
    }


def test_evaluation_scores_against_gold_without_storing_clips(workspace, tmp_path):
    rows = [
        create_question_row("boat", 1),
        create_question_row("piano", 1),
        create_question_row("chair", 1),
        create_question_row("desk", 0),
    ]
    path = write_rows(tmp_path / "rows.jsonl", rows)
    report = runs.evaluate_file(
        workspace.engine, path, Settings(), None, [Variant.VISION_ONLY]
    ).result()
    default_metrics, vision_only_metrics = report.figures
    assert (default_metrics.rows, default_metrics.score, default_metrics.by_kind) == (
        4,
        0.75,
        {"what": (4, 0.75)},
    )
    assert default_metrics.interval == pytest.approx((0.301, 0.954), abs=0.001)
    assert vision_only_metrics.verdicts["all"][Verdict.UNPROVEN] == 1
    assert not workspace.clips()


def test_row_with_invalid_gold_label_rejects_file(workspace, tmp_path):
    path = write_rows(
        tmp_path / "rows.jsonl", [create_question_row("boat", 1), create_question_row("boat", 2)]
    )
    with pytest.raises(InputError, match="row 1 needs an option's index"):
        runs.evaluate_file(workspace.engine, path, Settings(), None, [])


def test_checkpoint_reuses_rows_unless_settings_change(workspace, tmp_path):
    fingerprint = workspace.engine.prepare_models(None, Settings())
    (row,) = read_rows(write_rows(tmp_path / "rows.jsonl", [create_question_row("boat", 1)]))
    assert RowCheckpoint(tmp_path, fingerprint).get_or_compute(row, Settings(), int, lambda: 1) == 1
    checkpoint = RowCheckpoint(tmp_path, fingerprint)
    assert checkpoint.get_or_compute(row, Settings(), int, lambda: 2) == 1
    assert checkpoint.get_or_compute(row, Settings(depth=1), int, lambda: 3) == 3
    checkpoint.clear_results()
    assert RowCheckpoint(tmp_path, fingerprint).get_or_compute(row, Settings(), int, lambda: 4) == 4


def test_token_f1_returns_maximum_over_reference_answers():
    assert compute_token_f1("The red boat!", ["a car", "red boat"]) == 1
    assert compute_token_f1("red", "red boat") == pytest.approx(2 / 3)
    assert (compute_token_f1("", []), compute_token_f1("red", [])) == (1, 0)


def test_calibration_requires_minimum_row_count(workspace, tmp_path):
    path = write_rows(
        tmp_path / "rows.jsonl", [create_question_row(f"thing{index}", 1) for index in range(35)]
    )
    output_path = tmp_path / "fitted.json"
    with pytest.raises(InputError, match="too few"):
        runs.calibrate_pack(workspace.engine, [path], 5, output_path).result()
    assert not output_path.exists()
    runs.calibrate_pack(workspace.engine, [path], None, output_path).result()
    calibration = load_calibration(output_path).guess
    assert calibration.fitted_on.startswith("35 true and 35 false")
    assert calibration.weights["covered"] > 0
