"""Removal of packs, and of the models that no pack uses."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from sceneproof.inference.packs import catalog
from sceneproof.inference.packs.catalog import Pack
from sceneproof.inference.packs.install import (
    MANIFEST_NAME,
    PARTIAL_SUFFIX,
    create_lock,
    get_staging_directory,
    list_missing_models,
)
from sceneproof.inference.packs.model_spec import get_models_directory

_MODEL_DIRECTORY_PATTERN = re.compile(rf".+-[0-9a-f]{{12}}({re.escape(PARTIAL_SUFFIX)})?")


def remove_pack(pack: Pack) -> None:
    """Delete the models of `pack`, except those that another installed pack or the user's files
    need.
    """
    other_packs = [
        other_pack for other_pack in catalog.load_packs().values() if other_pack.name != pack.name
    ]
    retained_directories = {
        model.directory
        for other_pack in other_packs
        if not list_missing_models(other_pack)
        for model in other_pack.unique_models
    }
    retained_directories |= _list_user_file_directories()
    for model in pack.unique_models:
        if model.directory not in retained_directories:
            for directory in (model.directory, get_staging_directory(model)):
                shutil.rmtree(directory, ignore_errors=True)
    catalog.get_record_path(pack.name).unlink(missing_ok=True)


def find_unused_models() -> dict[Path, int]:
    """Return the size in bytes of each model directory that no pack uses.

    They are deleted only on request, since another release may share the directory and need them.
    """
    known_packs = (catalog.load_packs() | catalog.load_extras()).values()
    retained_directories = {model.directory for pack in known_packs for model in pack.unique_models}
    retained_directories |= {
        directory.with_name(directory.name + PARTIAL_SUFFIX) for directory in retained_directories
    } | _list_user_file_directories()
    sizes = {}
    for directory in sorted(set(get_models_directory().glob("*")) - retained_directories):
        is_model_directory = (
            directory / MANIFEST_NAME
        ).exists() or directory.suffix == PARTIAL_SUFFIX
        if (
            is_model_directory
            and _MODEL_DIRECTORY_PATTERN.fullmatch(directory.name)
            and not directory.is_symlink()
        ):
            with suppress(OSError):  # Another process may be modifying it.
                sizes[directory] = sum(
                    path.stat().st_size for path in directory.rglob("*") if path.is_file()
                )
    return sizes


def delete_unused_models() -> dict[Path, int]:
    """Delete the unused models that are not being installed, and return the size in bytes of
    each.
    """
    sizes = find_unused_models()
    for directory in sizes:
        with suppress(Timeout), create_lock(directory).acquire(blocking=False):
            shutil.rmtree(directory, ignore_errors=True)
    return {
        directory: size_bytes for directory, size_bytes in sizes.items() if not directory.exists()
    }


def _list_user_file_directories() -> set[Path]:
    custom_models = (
        pack.custom_model
        for pack in catalog.load_packs().values()
        if pack.custom_model and not pack.custom_model.repository
    )
    return {
        parent
        for model in custom_models
        for file in model.files
        for parent in Path(file.name).parents
    }
