"""Decides whether an export may replace an existing file."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from sceneproof.domain.errors import InputError
from sceneproof.media.files import prefix_errors
from sceneproof.service.library.access import Library
from sceneproof.store import preferences, sources
from sceneproof.store.database import LibraryError


def check_replaceable(library: Library, output: Path, force: bool = False) -> None:
    """Raise InputError unless `output` is absent, empty, or an unmodified export of `library`.

    `force` allows any other file, except one that a clip was read from under any of its names.
    """
    with library.file.begin_read() as db:
        titles, exported_digest = (
            sources.load_source_titles(db),
            preferences.load_preference(db, _get_key(output)),
        )
    for source, title in titles.items():
        with suppress(OSError):  # One of the two files does not exist.
            if output.samefile(output.parent / source):
                raise InputError(f"{output}: {title} was read from this file. Choose another name.")
    with prefix_errors(str(output)):
        if force or not output.is_file() or not output.stat().st_size:
            return
    if exported_digest is None or exported_digest != _hash_file(output):
        cause = "has changed since its export" if exported_digest else "is not an export"
        raise InputError(
            f"{output}: exists and {cause} from this library. Choose another name, or replace it "
            "with --force."
        )


def record_export(library: Library, output: Path) -> None:
    """Store the SHA-256 of `output`, so that a later export may replace the unmodified file."""
    file_digest = _hash_file(output)
    with suppress(LibraryError):  # A read-only library can still be exported.
        library.file.run_transaction(
            lambda db: preferences.save_preference(db, _get_key(output), file_digest)
        )


def _get_key(output: Path) -> str:
    """Return the preference name for `output`. It is a hash, as a path may name a participant."""
    return "export:" + hashlib.sha256(os.fsencode(os.path.realpath(output))).hexdigest()


def _hash_file(path: Path) -> str:
    with prefix_errors(str(path)), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
