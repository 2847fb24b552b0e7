"""Aggregating the results of evaluated rows into metrics."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean, pvariance

from sceneproof.domain.evaluation import QUALITY_METRICS, Metrics, RowResult
from sceneproof.domain.proof import Verdict

_Z_SCORE_95 = 1.96
_CALIBRATION_BIN_COUNT = 10


def summarize_results(variant: str, results: Sequence[RowResult]) -> list[Metrics]:
    """Return the metrics of `variant` for each form of row among `results`."""
    return [
        _compute_metrics(variant, form, group)
        for form, group in _group_results(results, lambda result: result.form)
    ]


def _compute_metrics(variant: str, form: str, results: Sequence[RowResult]) -> Metrics:
    scores = [result.score for result in results]
    groups = {"all": results}
    if form == "claims":
        groups = dict(_group_results(results, lambda result: "true" if result.true else "false"))
    return Metrics(
        variant=variant,
        form=form,
        rows=len(results),
        score=fmean(scores),
        interval=_compute_mean_interval(scores)
        if form == "open"
        else _compute_wilson_interval(fmean(scores), len(scores)),
        verdicts={
            name: {
                verdict: fmean(result.verdict is verdict for result in group) for verdict in Verdict
            }
            for name, group in groups.items()
        },
        precision={
            verdict: fmean(result.true for result in verdict_results)
            for verdict in (Verdict.SUPPORTED, Verdict.CONDITIONAL)
            if (verdict_results := [result for result in results if result.verdict is verdict])
        },
        calibration_error=_compute_calibration_error(results),
        seconds=fmean(result.seconds for result in results),
        lines=fmean(len(result.lines) for result in results),
        by_kind={
            kind: (len(group), fmean(result.score for result in group))
            for kind, group in _group_results(results, lambda result: result.kind)
        },
        quality={
            name: fmean(values)
            for name in QUALITY_METRICS
            if (
                values := [
                    result.quality[name]
                    for result in results
                    if result.verdict.holds and name in result.quality
                ]
            )
        },
        # The longest name includes the judge of frames.
        judge=max((result.judge for result in results), key=len),
    )


def _group_results(
    results: Sequence[RowResult], key: Callable[[RowResult], str]
) -> list[tuple[str, list[RowResult]]]:
    return [
        (name, [result for result in results if key(result) == name])
        for name in sorted(set(map(key, results)))
    ]


def _compute_wilson_interval(proportion: float, sample_count: int) -> tuple[float, float]:
    half_width = _Z_SCORE_95 * math.sqrt(
        proportion * (1 - proportion) / sample_count + _Z_SCORE_95**2 / (4 * sample_count**2)
    )
    centre, scale = (
        proportion + _Z_SCORE_95**2 / (2 * sample_count),
        1 + _Z_SCORE_95**2 / sample_count,
    )
    return (centre - half_width) / scale, (centre + half_width) / scale


def _compute_mean_interval(scores: Sequence[float]) -> tuple[float, float]:
    half_width = _Z_SCORE_95 * math.sqrt(pvariance(scores) / len(scores))
    return max(fmean(scores) - half_width, 0.0), min(fmean(scores) + half_width, 1.0)


def _compute_calibration_error(results: Sequence[RowResult]) -> float:
    bin_errors = [0.0] * _CALIBRATION_BIN_COUNT
    for result in results:
        bin_errors[
            min(int(result.probability * _CALIBRATION_BIN_COUNT), _CALIBRATION_BIN_COUNT - 1)
        ] += result.probability - result.true
    return sum(map(abs, bin_errors)) / len(results)
