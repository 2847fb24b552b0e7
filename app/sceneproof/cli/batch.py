"""The `batch` command."""

from contextlib import closing
from pathlib import Path

import click

from sceneproof.cli import json_output
from sceneproof.cli.options import PATH_TYPE, open_workspace, preset_option, settings_option
from sceneproof.cli.terminal import print_json, print_note, wait_for_task
from sceneproof.domain.errors import SceneproofError
from sceneproof.domain.explanation import Explanation

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the rows on the workers of this Dask scheduler."
)


@click.command("batch")
@click.argument("file", type=PATH_TYPE, metavar="FILE.jsonl")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)  # Output is always JSON.
@preset_option
@settings_option
@scheduler_option
def run_batch(
    file: Path, preset: str | None, settings_file: Path | None, scheduler: str | None
) -> None:
    """Answer each row of a file, and print one line of JSON for each."""
    from sceneproof.service.batch import answer_rows
    from sceneproof.service.batch_file import read_rows
    from sceneproof.service.settings import load_settings

    settings, rows, has_failed = load_settings(preset, settings_file), read_rows(file), False
    with closing(
        answer_rows(open_workspace(), rows, settings, scheduler, print_note)
    ) as task_factories:
        for number, (row, start_task) in enumerate(zip(rows, task_factories, strict=True), 1):
            try:
                answer = wait_for_task(start_task(), f"Row {number} of {len(rows)}: ")
                if isinstance(answer, Explanation):
                    result = json_output.serialize_result(answer)
                else:
                    result = json_output.serialize_graph(*answer)
            except SceneproofError as error:
                result = {"error": str(error)}
            # An unexpected exception in one row must not abort the others.
            except Exception as error:
                result = {"error": f"Sceneproof failed on this row: {error!r}"}
            has_failed |= "error" in result
            print_json({"row": row.id} | result)
    click.get_current_context().exit(int(has_failed))
