"""The commands about packs, and where their models run."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sceneproof import __version__
from sceneproof.cli.options import PATH_TYPE, json_option, open_workspace
from sceneproof.cli.terminal import print_json, print_line, print_note, sanitize_line, wait_for_task

if TYPE_CHECKING:
    from sceneproof.service.packs import PackInfo, Packs
    from sceneproof.service.task import Task


@click.group("models")
def models_group() -> None:
    """List, install, add, remove and choose packs of models."""


@models_group.command("list")
@json_option
def list_packs(as_json: bool) -> None:
    """Show the packs, with their models' sizes and licences."""
    packs = open_workspace().packs
    wait_for_task(packs.find_default())
    available_packs, extra_models = packs.available(), packs.extras()
    if as_json:
        print_json(
            {"packs": list(map(asdict, available_packs)), "extras": list(map(asdict, extra_models))}
        )
        return
    for pack in (*available_packs, *extra_models):
        state = ", ".join(["in use"] * pack.active + [pack.state])
        download_size = f"; {pack.to_download / 1e9:.1f} GB to download" * (pack.to_download > 1e8)
        print_line(f"{pack.name} ({state}{download_size})")
        remote_notice = [f"Frames and dialogue go to {pack.sends_to}."] * bool(pack.sends_to)
        for line in (pack.description, *remote_notice, *pack.failure.splitlines()):
            print_line(f"  {line}")
        for model in pack.own_models:
            details = f"{model.size / 1e6:>6.0f} MB  {model.licence}" * (not pack.server)
            print_line(f"  {model.role:<12}{model.name:<26}{details}")
        if pack.own_models != pack.models:
            print_line("  The other models are the compact pack's.")
    if unused_models := packs.unused():
        print_line(
            f"Models that no pack has take {unused_models / 1e9:.1f} GB: sceneproof models prune"
        )


@models_group.command("install")
@click.argument("pack", required=False)
@click.option(
    "--from",
    "directory",
    type=PATH_TYPE,
    metavar="FOLDER",
    help="Take the files from a folder that `models fetch` made, and use no network.",
)
@click.option(
    "--compact-first",
    is_flag=True,
    help="Install no pack but compact. The window then gets the GPU's in the background.",
)
def install_pack(pack: str | None, directory: Path | None, compact_first: bool) -> None:
    """Download and check a pack, or repair it.

    By default, the one in use; the first time, the one that suits the GPU's free memory.
    """
    if compact_first and (pack or directory):
        raise click.UsageError("--compact-first takes no pack and no folder.")
    packs = open_workspace().packs
    if pack or directory:
        wait_for_task(packs.install(pack or packs.active().name, directory))
    elif notice := wait_for_task(packs.set_up(compact_first)):
        print_note(notice)
    if not compact_first or packs.active().installed:
        _print_pack_status(pack or packs.active().name, packs, "is installed")


@models_group.command("fetch")
@click.argument("pack", required=False)
@click.option(
    "--to", "directory", type=PATH_TYPE, metavar="FOLDER", required=True, help="Where to put it."
)
def fetch_pack(pack: str | None, directory: Path) -> None:
    """Download a pack into a folder, for a machine that is offline. By default, the one in use."""
    packs = open_workspace().packs
    name = pack or packs.active().name
    wait_for_task(packs.fetch(name, directory))
    command = shlex.join(["sceneproof", "models", "install", name, "--from", str(directory)])
    print_line(f"Copy the folder to the other machine, and there run: {command}")


@models_group.command("add")
@click.argument("source")
@click.option("--name", default="", metavar="NAME", help="Of the pack. By default, the model's.")
@click.option("--file", default="", metavar="PATTERN", help="Which model, such as '*Q8_0.gguf'.")
@click.option("--projector", default="", metavar="PATTERN", help="Which projector, or its path.")
@click.option("--only", type=click.Choice(["language", "vision"]), help="Give it just this role.")
@click.option(
    "--model", metavar="NAME", help="With a server's address: which model, by its name there."
)
@click.option(
    "--allow-remote", is_flag=True, help="Agree that frames and dialogue leave this machine."
)
def add_pack(
    source: str,
    name: str,
    file: str,
    projector: str,
    only: str | None,
    model: str | None,
    allow_remote: bool,
) -> None:
    """Make a pack of your own chat model, and check it.

    SOURCE is a GGUF file, a folder with one, or a repository on the hub (OWNER/NAME). With a
    projector beside it, the model also looks at the frames.

    With --model, SOURCE is the address of an OpenAI-compatible server, such as
    http://localhost:11434 for Ollama. A key is read from SCENEPROOF_SERVER_KEY.
    """
    if model is not None and (file or projector):
        raise click.UsageError("--file and --projector are not for a server.")
    packs = open_workspace().packs
    if model is None:
        pack = wait_for_task(packs.add(source, name, file, projector, only or ""))
    else:
        pack = wait_for_task(
            _add_with_consent(
                partial(packs.add_server, source, model, name, only or ""), allow_remote
            )
        )
        if [model_info.role for model_info in pack.own_models] == ["language"] and not only:
            print_note(
                "The server takes no images for this model, so it has only the language role."
            )
    _print_pack_status(pack.name, packs, "passed the self-check")


def _add_with_consent(
    add: "Callable[[bool], Task[PackInfo]]", allow_remote: bool
) -> "Task[PackInfo]":
    from sceneproof.service.packs import NeedsConsent

    try:
        return add(allow_remote)
    except NeedsConsent as warning:
        if not sys.stdin.isatty():
            raise NeedsConsent(f"{warning} To agree, add --allow-remote.") from None
        click.confirm(sanitize_line(f"{warning} Go on?"), abort=True, err=True)
        return add(True)


@models_group.command("check")
@click.argument("pack", required=False)
def check_pack(pack: str | None) -> None:
    """Run the self-check again, as after a new driver. By default, on the pack in use."""
    packs = open_workspace().packs
    name = pack or packs.active().name
    wait_for_task(packs.check(name))
    _print_pack_status(name, packs, "passed the self-check")


@models_group.command("remove")
@click.argument("pack")
def remove_pack(pack: str) -> None:
    """Delete a pack's models, but not those that another pack uses, nor your own files."""
    packs = open_workspace().packs
    packs.remove(pack)
    active_pack = packs.active()
    print_line(
        f"The {pack} pack is removed."
        + f" The {active_pack.name} pack is in use." * active_pack.installed
    )


@models_group.command("prune")
def prune_models() -> None:
    """Delete the models that no pack has, such as those of earlier releases."""
    deleted_sizes = open_workspace().packs.prune()
    for name, size in deleted_sizes.items():
        print_line(f"Deleted {name} ({size / 1e6:.0f} MB).")
    if not deleted_sizes:
        print_line("There is nothing to delete.")


@models_group.command("use")
@click.argument("pack")
def select_pack(pack: str) -> None:
    """Choose the pack that answers from now on."""
    open_workspace().packs.use(pack)
    print_line(f"The {pack} pack is in use.")


def _print_pack_status(name: str, packs: "Packs", outcome: str) -> None:
    if any(extra.name == name for extra in packs.extras()):
        print_line(f"The {name} model {outcome}.")
        return
    hint = f" To use it, run: sceneproof models use {name}" * (name != packs.active().name)
    print_line(f"The {name} pack {outcome}.{hint}")


@click.command("doctor")
@json_option
def run_diagnostics(as_json: bool) -> None:
    """Check the library and the models, and show where each model runs."""
    workspace = open_workspace()
    workspace.check_library()
    packs = workspace.packs
    model_devices, pack = wait_for_task(packs.devices()), packs.active()
    if as_json:
        loaded_models = [
            asdict(model_device) | {"path": str(model_device.path)}
            for model_device in model_devices
        ]
        unloaded_models = [
            {"role": model.role, "name": model.name, "path": None, "device": None}
            for model in pack.models
        ]
        details = {"version": __version__, "library": str(workspace.home), "pack": pack.name}
        state = {"installed": pack.installed, "failure": pack.failure, "remarks": packs.remarks}
        print_json(details | state | {"models": loaded_models or unloaded_models})
        return
    print_line(f"Sceneproof {__version__}")
    print_line(f"Library: {workspace.home}")
    install_hint = f" ({pack.state}: run `sceneproof models install`)" * (not pack.installed)
    print_line(f"Pack: {pack.name}{install_hint}")
    if pack.sends_to:
        print_line(f"Frames and dialogue go to {pack.sends_to}.")
    for model_device in model_devices:
        device = (
            f"{model_device.device} ({model_device.detail})"
            if model_device.detail
            else model_device.device
        )
        print_line(
            f"  {model_device.role:<18}{model_device.name:<25} {device}  {model_device.path}"
        )
    for notice in (*pack.failure.splitlines(), *packs.remarks):
        print_line(notice)
    for other_pack in packs.available():
        if other_pack.suits_gpu and pack.own_models == pack.models:
            print_line(
                f"The GPU has room for a larger model: sceneproof models install {other_pack.name}"
            )
