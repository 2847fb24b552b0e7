"""Evaluating and calibrating the prover on labelled batch files."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from sceneproof.atomic_write import write_atomically
from sceneproof.domain.errors import InputError, ModelError
from sceneproof.domain.evaluation import EvaluationReport, Metrics, RowResult, Variant
from sceneproof.domain.job import Progress
from sceneproof.domain.proof import Verdict
from sceneproof.domain.settings import PRESETS, Preset, Settings
from sceneproof.inference.packs.catalog import SHIPPED_CALIBRATION, get_active_pack
from sceneproof.proving.calibration_fitting import MIN_EXAMPLES, Example, fit_calibration
from sceneproof.reasoning.calibration import Calibration, load_calibration
from sceneproof.service import cluster
from sceneproof.service.batch_file import EventsRow, QueryRow, get_clip_key
from sceneproof.service.evaluation.checkpoint import RowCheckpoint
from sceneproof.service.evaluation.labelled_rows import read_labelled_rows
from sceneproof.service.evaluation.metrics import summarize_results
from sceneproof.service.runtime.engine import Engine, ModelFingerprint
from sceneproof.service.runtime.scheduler import TaskPriority
from sceneproof.service.task import Task
from sceneproof.service.worker import evaluation_jobs
from sceneproof.service.worker.rows import open_row


@dataclass(frozen=True, slots=True)
class _EvaluationStep:
    clip: Hashable
    progress: Progress
    function: Callable[[Engine], Any]


_StepRunner: TypeAlias = Callable[
    [Sequence[_EvaluationStep]], list[Any]
]  # Runs steps locally or on a cluster.


def evaluate_file(
    engine: Engine,
    path: Path,
    settings: Settings,
    limit: int | None,
    variants: Sequence[Variant],
    scheduler: str | None = None,
    notify: Callable[[str], object] = lambda _: None,
) -> Task[EvaluationReport]:
    """Start evaluating the first `limit` rows of `path` with `settings` and each of `variants`.

    `scheduler` is the address of a Dask scheduler, and `notify` is told of lost and excluded
    workers.
    """
    labelled_rows = read_labelled_rows(path, limit)
    rows = [row for row in labelled_rows if isinstance(row, QueryRow)]
    event_rows = [row for row in labelled_rows if isinstance(row, EventsRow)]
    if not variants and any(row.video for row in rows):
        variants = (Variant.DIALOGUE_ONLY, Variant.VISION_ONLY)
    if Variant.OTHER_CLIP in variants and len(set(map(_get_source, rows))) < 2:
        raise InputError(f"{path}: `other-clip` needs rows on at least two clips.")

    def build_report(
        task: Task[EvaluationReport], fingerprint: ModelFingerprint, run_steps: _StepRunner
    ) -> EvaluationReport:
        checkpoint = RowCheckpoint(engine.cache_dir, fingerprint)

        def evaluate_row(
            row: QueryRow, arguments: Sequence[Any], progress: Progress, row_engine: Engine
        ) -> RowResult:
            def compute_result() -> RowResult:
                clip = open_row(row).clip
                return row_engine.run_job(
                    task,
                    evaluation_jobs.run_with_progress,
                    progress,
                    evaluation_jobs.evaluate_row,
                    row,
                    clip,
                    *arguments,
                )

            return checkpoint.get_or_compute(row, arguments, RowResult, compute_result)

        def run_variant(name: str, plan: Sequence[tuple[Any, ...]]) -> list[RowResult]:
            steps = []
            for index, (row, *arguments) in enumerate(plan):
                progress = Progress(f"{name}: row {index + 1} of {len(plan)}", index, len(plan))
                steps.append(
                    _EvaluationStep(
                        get_clip_key(row), progress, partial(evaluate_row, row, arguments, progress)
                    )
                )
            return run_steps(steps)

        baseline_results = run_variant(settings.preset, [(row, settings) for row in rows])
        metrics: list[Metrics] = summarize_results(settings.preset, baseline_results)
        for variant in variants:
            metrics += summarize_results(
                variant,
                run_variant(variant, _plan_variant(variant, rows, baseline_results, settings)),
            )
        link_step = _EvaluationStep(
            None,
            Progress("Scoring links"),
            lambda row_engine: row_engine.run_job(task, evaluation_jobs.evaluate_links, event_rows),
        )
        link_metrics = run_steps([link_step])[0] if event_rows else None
        checkpoint.clear_results()
        return EvaluationReport(
            fingerprint.pack.name, tuple(metrics), msgspec.to_builtins(link_metrics)
        )

    def run_task(task: Task[EvaluationReport]) -> EvaluationReport:
        if scheduler is None:
            fingerprint = engine.prepare_models(task, settings)
            return build_report(
                task, fingerprint, lambda steps: [step.function(engine) for step in steps]
            )
        with cluster.connect_to_cluster(scheduler, engine, settings, notify) as pool:

            def run_steps(steps: Sequence[_EvaluationStep]) -> list[Any]:
                results = zip(
                    pool.submit_rows((step.clip, step.function) for step in steps),
                    steps,
                    strict=True,
                )
                return [
                    pool.wait_for_result(task, future, step.progress) for future, step in results
                ]

            return build_report(task, pool.wait_for_fingerprint(task), run_steps)

    return engine.submit_task(TaskPriority.QUESTION, "Evaluating", run_task)


def _plan_variant(
    variant: Variant,
    rows: Sequence[QueryRow],
    baseline_results: Sequence[RowResult],
    settings: Settings,
) -> list[tuple[Any, ...]]:
    """Return the arguments of `evaluate_row`, except the clip, for each row of `variant`."""
    if variant is Variant.OTHER_CLIP:
        return [(_swap_clip(index, rows), settings) for index in range(len(rows))]
    if variant in (Variant.CITED_ONLY, Variant.CITED_REMOVED):
        return [
            (row, settings, result.lines, variant is Variant.CITED_ONLY)
            for row, result in zip(rows, baseline_results, strict=True)
            if result.verdict is Verdict.SUPPORTED and result.lines
        ]
    variant_settings = {
        Variant.DIALOGUE_ONLY: replace(settings, use_vision=False),
        Variant.VISION_ONLY: replace(settings, use_dialogue=False),
        Variant.PAPER: replace(
            settings, preset=Preset.PAPER, depth=PRESETS[Preset.PAPER].depth, fitted=False
        ),
    }[variant]
    return [(row, variant_settings) for row in rows]


def _get_source(row: QueryRow) -> tuple[object, ...]:
    return row.video, row.subtitles, row.dialogue


def _swap_clip(index: int, rows: Sequence[QueryRow]) -> QueryRow:
    """Return the row at `index` with a clip from half the file away, since neighbours share
    scenes.
    """
    row, start = rows[index], index + len(rows) // 2
    candidate_rows = (rows[(start + offset) % len(rows)] for offset in range(len(rows)))
    other_row = next(
        other_row for other_row in candidate_rows if _get_source(other_row) != _get_source(row)
    )
    return replace(other_row, id=row.id, query=row.query, fields=row.fields)


def calibrate_pack(
    engine: Engine, paths: Sequence[Path], limit: int | None, output: Path | None
) -> Task[tuple[Path, Calibration]]:
    """Start fitting a calibration to `limit` rows of each of `paths`.

    It is written to `output`, or else becomes the active pack's calibration.
    """
    rows = [
        row
        for path in paths
        for row in read_labelled_rows(path, limit)
        if isinstance(row, QueryRow)
    ]
    if output and not output.parent.is_dir():
        raise InputError(f"{output}: its folder does not exist.")

    def run_task(task: Task[tuple[Path, Calibration]]) -> tuple[Path, Calibration]:
        checkpoint, examples = (
            RowCheckpoint(engine.cache_dir, engine.prepare_models(task, Settings())),
            [],
        )
        for index, row in enumerate(rows):
            progress = Progress(f"Row {index + 1} of {len(rows)}", index, len(rows))
            collect_examples = partial(
                engine.run_job,
                task,
                evaluation_jobs.run_with_progress,
                progress,
                evaluation_jobs.collect_examples,
                row,
            )
            examples += checkpoint.get_or_compute(row, "examples", list[Example], collect_examples)
        current_calibration, names = _load_current_calibration(), [path.name for path in paths]
        fitted_calibration = fit_calibration(examples, current_calibration, ", ".join(names))
        checkpoint.clear_results()
        if not examples or (fitted_calibration == current_calibration and len(rows) < MIN_EXAMPLES):
            raise InputError(
                f"{', '.join(names)}: too few rows. Fitting needs {MIN_EXAMPLES} true and "
                f"{MIN_EXAMPLES} false examples of one kind. Nothing was changed."
            )
        output_path = output or get_active_pack().user_calibration_path
        write_atomically(
            output_path, msgspec.json.format(msgspec.json.encode(fitted_calibration)) + b"\n"
        )
        return output_path, fitted_calibration

    return engine.submit_task(TaskPriority.QUESTION, "Calibrating", run_task)


def _load_current_calibration() -> Calibration:
    """Return the active calibration, or the shipped one if that is invalid and must be refitted."""
    try:
        return load_calibration(get_active_pack().calibration_path)
    except ModelError:
        return load_calibration(SHIPPED_CALIBRATION)


def reset_calibration() -> None:
    """Delete the user's calibration of the active pack, so that the shipped one applies."""
    get_active_pack().user_calibration_path.unlink(missing_ok=True)
