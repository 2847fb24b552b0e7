"""The `eval` and `calibrate` commands."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import click

from sceneproof.cli.batch import scheduler_option
from sceneproof.cli.options import (
    PATH_TYPE,
    json_option,
    open_workspace,
    preset_option,
    settings_option,
)
from sceneproof.cli.terminal import print_json, print_line, print_note, wait_for_task
from sceneproof.domain.errors import InputError
from sceneproof.domain.evaluation import EvaluationReport, Metrics, Variant

limit_option = click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Use only a file's first N rows."
)


@click.command("eval")
@click.argument("file", type=PATH_TYPE, metavar="FILE.jsonl")
@limit_option
@click.option(
    "--compare",
    "variants",
    multiple=True,
    type=click.Choice([variant.value for variant in Variant]),
    help="Also run this variant. Rows with video get the two ablations unless one is named.",
)
@preset_option
@settings_option
@scheduler_option
@json_option
def evaluate_rows(
    file: Path,
    limit: int | None,
    variants: Sequence[str],
    preset: str | None,
    settings_file: Path | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Score the answers to a file's rows against their `gold`. Goes on after an interruption."""
    from sceneproof.service.evaluation import runs
    from sceneproof.service.settings import load_settings

    settings, selected_variants = load_settings(preset, settings_file), list(map(Variant, variants))
    engine = open_workspace().engine
    report = wait_for_task(
        runs.evaluate_file(engine, file, settings, limit, selected_variants, scheduler, print_note)
    )
    if as_json:
        print_json(asdict(report))
    else:
        _print_report(report)


@click.command("calibrate")
@click.argument("files", type=PATH_TYPE, nargs=-1, metavar="FILE.jsonl...")
@limit_option
@click.option("--output", type=PATH_TYPE, metavar="FILE", help="Write it there, and do not use it.")
@click.option("--reset", is_flag=True, help="Go back to the calibration that the pack came with.")
def calibrate_pack(
    files: Sequence[Path], limit: int | None, output: Path | None, reset: bool
) -> None:
    """Fit the pack's probabilities and thresholds to labelled rows, and use them from now on."""
    from sceneproof.service.evaluation import runs

    if reset == bool(files):
        raise InputError("Give either labelled files or --reset.")
    if reset:
        runs.reset_calibration()
        print_line("The pack's own calibration is in use.")
        return
    path, calibration = wait_for_task(
        runs.calibrate_pack(open_workspace().engine, files, limit, output)
    )
    for kind, scorer in asdict(calibration).items():
        print_line(f"{kind:7} bar {scorer['bar']:.2f}, fitted on {scorer['fitted_on']}")
    print_line(f"Written to {path}")


def _print_report(report: EvaluationReport) -> None:
    for form in dict.fromkeys(metrics.form for metrics in report.figures):
        group = [metrics for metrics in report.figures if metrics.form == form]
        _print_table(
            f"{form} ({report.pack})",
            {metrics.variant: _format_metrics(metrics) for metrics in group},
        )
        if group[0].quality:
            print_line(
                f"Judged by {group[0].judge}, which also checks the proofs: not independent."
            )
    if report.links:
        columns = {
            name: {row: "" if value is None else f"{value:.1%}" for row, value in metrics.items()}
            for name, metrics in report.links.items()
            if isinstance(metrics, dict)
        }
        _print_table(f"links ({report.links['pairs']} pairs)", columns)


def _format_metrics(metrics: Metrics) -> dict[str, str]:
    lower_bound, upper_bound = metrics.interval
    cells = {
        "rows": str(metrics.rows),
        "token F1" if metrics.form == "open" else "accuracy": f"{metrics.score:.1%}",
        "95% interval": f"{lower_bound:.1%}–{upper_bound:.1%}",
    }
    for group, fractions in metrics.verdicts.items():
        cells |= {
            f"{verdict}, of {group}": f"{fraction:.1%}" for verdict, fraction in fractions.items()
        }
    cells |= {
        f"right, of {verdict}": f"{score:.1%}" for verdict, score in metrics.precision.items()
    }
    cells |= {
        "calibration error": f"{metrics.calibration_error:.3f}",
        "lines cited": f"{metrics.lines:.1f}",
        "seconds a row": f"{metrics.seconds:.2f}",
    }
    cells |= {
        f"type: {kind}": f"{score:.1%} of {rows}" for kind, (rows, score) in metrics.by_kind.items()
    }
    return cells | {name: f"{value:.1%}" for name, value in metrics.quality.items()}


def _print_table(title: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    print_line(f"{title:30}" + "".join(f"{name:>16}" for name in columns))
    for row in dict.fromkeys(row for cells in columns.values() for row in cells):
        print_line(
            f"  {row:28}" + "".join(f"{cells.get(row, ''):>16}" for cells in columns.values())
        )
