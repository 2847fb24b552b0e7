"""The commands about named collections, and questions to a collection or a folder."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sceneproof.cli import json_output
from sceneproof.cli.options import json_option, open_workspace
from sceneproof.cli.terminal import print_json, print_line, print_status, wait_for_task
from sceneproof.domain.collection import COLLECTION_PREFIX, Failure, Row
from sceneproof.domain.explanation import Query
from sceneproof.domain.formatting import VERDICT_SYMBOLS, describe_outcome, format_verdict
from sceneproof.domain.settings import Settings

if TYPE_CHECKING:
    from sceneproof.service.collections.collection import Collection


@click.group("collection")
def collection_group() -> None:
    """Group clips, to ask them together as @NAME."""


@collection_group.command("add")
@click.argument("name")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@json_option
def add_to_collection(name: str, sources: tuple[str, ...], as_json: bool) -> None:
    """Add files, folders or clips' IDs to a collection, which is made if it is new."""
    collections = open_workspace().collections
    added_members = wait_for_task(collections.add(name, *sources))
    print_failures(added_members.failures)
    print_skipped_files(added_members.skipped)
    name = collections.normalize_name(name)
    if as_json:
        clips = [member.id for member in added_members.clips]
        failed_entries, skipped_entries = map(
            json_output.serialize_failures, (added_members.failures, added_members.skipped)
        )
        print_json(
            {"name": name, "added": clips, "failed": failed_entries, "skipped": skipped_entries}
        )
    else:
        print_line(
            f"{COLLECTION_PREFIX}{name} has {_format_clip_count(collections.sizes()[name])}."
        )
    click.get_current_context().exit(bool(added_members.failures))


@collection_group.command("list")
@click.argument("name", required=False)
@json_option
def list_collections(name: str | None, as_json: bool) -> None:
    """List the collections, or the clips of one."""
    workspace = open_workspace()
    if name is None:
        sizes = workspace.collections.sizes()
        if as_json:
            print_json(
                {
                    "collections": [
                        {"name": collection_name, "clips": size}
                        for collection_name, size in sizes.items()
                    ]
                }
            )
            return
        for collection_name, size in sizes.items():
            print_line(f"{COLLECTION_PREFIX}{collection_name}  {_format_clip_count(size)}")
        return
    selected_collection = workspace.collection(
        COLLECTION_PREFIX + name.removeprefix(COLLECTION_PREFIX)
    )
    if as_json:
        print_json(
            {
                "name": selected_collection.name,
                "clips": list(map(json_output.serialize_clip_entry, selected_collection.clips())),
            }
        )
        return
    for entry in selected_collection.clips():
        print_line(f"{entry.id}  {entry.title}")


@collection_group.command("remove")
@click.argument("name")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
def remove_from_collection(name: str, sources: tuple[str, ...]) -> None:
    """Take clips out of a collection, or else remove it. The clips stay in the library."""
    collections = open_workspace().collections
    name = collections.normalize_name(name)
    collections.remove(name, *sources)
    remaining_count = collections.sizes().get(name)
    print_line(
        f"Removed {COLLECTION_PREFIX}{name}."
        if remaining_count is None
        else f"{COLLECTION_PREFIX}{name} has {_format_clip_count(remaining_count)}."
    )


def ask_each(
    clips: "Collection",
    query: Query,
    settings: Settings,
    output: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Run `query` on each of `clips`, print each row as it completes, and exit.

    The table is written to `output` even after Ctrl+C, with the rows completed so far.
    """
    if output:
        clips.validate_table_path(output, force)
    rows: list[Row] = []

    def on_row(row: Row) -> None:
        rows.append(row)
        if as_json:
            print_json(json_output.serialize_row(row))
        else:
            print_line(_format_row(row))

    try:
        wait_for_task(clips.ask_each(query, settings=settings, on_row=on_row))
    finally:
        if output and rows:
            print_status(f"Wrote {clips.export_table(tuple(rows), output, force)}")
    click.get_current_context().exit(any(row.error for row in rows))


def print_failures(failures: tuple[Failure, ...]) -> None:
    """Print the title and error of each of `failures` to stderr."""
    for failure in failures:
        print_status(f"Left out {failure.title}: {failure.error}")


def print_skipped_files(skipped_files: tuple[Failure, ...]) -> None:
    """Print each directory entry in `skipped_files`, with its reason, to standard error."""
    for entry in skipped_files:
        print_status(f"Skipped {entry.title}: {entry.error}")


def _format_row(row: Row) -> str:
    if not row.explanation:
        return f"{'failed':<10}  ! {row.title}: {row.error}"
    outcome = row.explanation.outcome
    verdict_text = format_verdict(outcome.proof, outcome.probability)
    symbol = VERDICT_SYMBOLS[outcome.proof.verdict]
    return (
        f"{row.explanation.id}  {symbol} {row.title}: {describe_outcome(outcome)}  [{verdict_text}]"
    )


def _format_clip_count(count: int) -> str:
    return f"{count:,} clip{'s' * (count != 1)}"
