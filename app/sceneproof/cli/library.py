"""The commands about what the library holds."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sceneproof.cli import json_output
from sceneproof.cli.options import PATH_TYPE, force_option, json_option, open_workspace
from sceneproof.cli.questions import print_result
from sceneproof.cli.terminal import print_json, print_line, print_note, wait_for_task
from sceneproof.domain.export_bundle import EXPORT_FORMATS, FigureKind, ImportConflict
from sceneproof.domain.formatting import VERDICT_SYMBOLS, describe_outcome


@click.command("history")
@click.argument("identifier", metavar="[ID]", required=False)
@json_option
def show_history(identifier: str | None, as_json: bool) -> None:
    """List the clips, or a clip's explanations, or show one explanation again."""
    workspace = open_workspace()
    if identifier is None:
        clips = workspace.clips()
        if as_json:
            print_json({"clips": [json_output.serialize_clip_entry(entry) for entry in clips]})
            return
        for entry in clips:
            print_line(
                f"{entry.id}  {entry.opened[:10]}  {entry.explanations:>3} asked  {entry.title}"
            )
        return
    session = workspace.reopen(identifier)
    if identifier != session.id:
        print_result(session.explanation(identifier), as_json)
        return
    unmatched_messages = workspace.list_unmatched_work(session.id)
    if as_json:
        explanations = list(map(json_output.serialize_explanation, session.explanations()))
        print_json({"explanations": explanations, "unmatched": unmatched_messages})
    else:
        for message in unmatched_messages:
            print_note(message)
        for explanation in session.explanations():
            outcome, tags = explanation.outcome, " (stale)" * explanation.stale
            tags += " (example)" * explanation.provenance.example
            symbol = VERDICT_SYMBOLS[outcome.proof.verdict]
            print_line(
                f"{explanation.id}  {symbol} {outcome.query.text}  "
                f"{describe_outcome(outcome)}{tags}"
            )


@click.command("carry-over")
@click.argument("source_id", metavar="FROM_ID")
@click.argument("target_id", metavar="TO_ID")
@json_option
def transfer_work(source_id: str, target_id: str, as_json: bool) -> None:
    """Copy a clip's corrections and codings to a re-muxed, trimmed or edited copy of it."""
    unmatched_messages = wait_for_task(open_workspace().transfer_work(source_id, target_id))
    if as_json:
        print_json({"id": target_id, "unmatched": unmatched_messages})
        return
    print_line(
        f"Carried the work on {source_id} over to {target_id}. Left out: {len(unmatched_messages)}."
    )
    for message in unmatched_messages:
        print_line(message)


@click.command("export", epilog=f"Formats: {' '.join(EXPORT_FORMATS)}")
@click.argument("identifier", metavar="ID")
@click.option(
    "-o", "--output", type=PATH_TYPE, metavar="FILE", required=True, help="The file to write."
)
@click.option("--excerpts", is_flag=True, help="Put playable excerpts of the evidence in a page.")
@click.option(
    "--figure",
    type=click.Choice([figure.value for figure in FigureKind]),
    help="What a figure or a graph file shows.",
)
@click.option("--link-media", is_flag=True, help="Refer to a .qdpx's recordings, and copy none.")
@force_option
@click.option(
    "--history/--no-history",
    default=True,
    help="Whether a .json is a full archive, with every earlier transcript, name and wording.",
)
def export_file(identifier: str, output: Path, **options: Any) -> None:
    """Export an explanation, or a clip with all that it has, in the format of FILE's extension.

    For a .qdpx project, ID may also be @NAME or a folder.
    """
    print_line(
        str(wait_for_task(open_workspace().export(identifier, output, tell=print_note, **options)))
    )


@click.command("import")
@click.argument("file", type=PATH_TYPE)
@json_option
def import_file(file: Path, as_json: bool) -> None:
    """Add an exported .json file to the library."""
    conflicts: list[ImportConflict] = []
    session = open_workspace().import_file(file, conflicts.append)
    explanations = [explanation.id for explanation in session.explanations()]
    if as_json:
        conflict_fields = list(map(asdict, conflicts))
        print_json({"id": session.id, "explanations": explanations, "conflicts": conflict_fields})
    else:
        print_line(
            f"Imported {session.clip.title} as {session.id}. Explanations: {len(explanations)}."
        )
        for conflict in conflicts:
            print_line(f"Conflict. {conflict}")
