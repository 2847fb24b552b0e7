"""Options and setup that several commands share.

The service is imported only when a command runs, so that `--help` is fast.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sceneproof.cli.terminal import print_note, wait_for_task
from sceneproof.domain.errors import InputError, ModelError
from sceneproof.domain.settings import Preset
from sceneproof.domain.source import describe_dialogue

if TYPE_CHECKING:
    from sceneproof.service.session import ClipSession
    from sceneproof.service.workspace import Workspace

PATH_TYPE = click.Path(path_type=Path, readable=False)

subtitles_option = click.option(
    "-s",
    "--subtitles",
    type=PATH_TYPE,
    metavar="FILE",
    help="Use these subtitles, and not a file beside the video or a track in it.",
)
translate_option = click.option(
    "--translate", is_flag=True, help="Use a machine translation of the speech into English."
)
force_option = click.option(
    "--force", is_flag=True, help="Replace a file that is not an unmodified export."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
preset_option = click.option(
    "--preset",
    type=click.Choice([preset.value for preset in Preset]),
    help="`paper` is TV-TREES exactly as published.",
)
settings_option = click.option(
    "--settings",
    "settings_file",
    type=PATH_TYPE,
    metavar="FILE",
    help="A TOML file of settings that replace the preset's.",
)


def open_workspace() -> "Workspace":
    """Open the default workspace, and close it when the current command ends."""
    from sceneproof.service.workspace import Workspace

    return click.get_current_context().with_resource(Workspace())


def open_clip(
    workspace: "Workspace",
    source: Path,
    subtitles: Path | None,
    translate: bool,
    align: bool = True,
) -> "ClipSession":
    """Open `source` with `subtitles` in `workspace`, and print its warnings to stderr.

    `translate` switches to an English transcription; otherwise `align` times untimed lines.
    """
    session = workspace.open(source, subtitles)
    for warning in session.warnings:
        print_note(warning)
    if session.clip.lines:
        print_note(describe_dialogue(session.clip, session.origin))
    if predecessor := workspace.find_predecessor(session.id):
        print_note(
            f"this seems to be an edited copy of “{predecessor.title}”. To copy its corrections "
            f"and codings, run: sceneproof carry-over {predecessor.id} {session.id}"
        )
    if translate:
        wait_for_task(session.transcribe(translate=True, remember=False))
    elif align and session.needs_alignment:
        try:
            wait_for_task(session.align())
        except (InputError, ModelError) as error:
            print_note(f"the lines stay untimed. {error}")
    return session
