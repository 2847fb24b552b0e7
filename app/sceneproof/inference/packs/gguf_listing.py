"""Selection of a chat model's GGUF files from the listing of a repository or a directory."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePath

from sceneproof.domain.errors import InputError

_SHARD_SUFFIX = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)", re.I)
_PROJECTOR_PATTERN = re.compile(r"mmproj|projector", re.I)
# Auxiliary files with similar names, used for speculative decoding and quantization.
_AUXILIARY_PATTERN = re.compile(r"(^|[-_.])(mtp|draft|dflash|eagle\d*|imatrix)[-_.]", re.I)
_DEFAULT_WEIGHTS = "*Q4_K_M.gguf"
_DEFAULT_PROJECTOR = "*[-_.]F16.gguf"


def strip_shard_suffix(name: str) -> str:
    """Return `name` without its shard number, which is the same for all shards of a model."""
    return _SHARD_SUFFIX.sub("", name)


def find_weights(names: Iterable[str], pattern: str, location: str) -> list[str]:
    """Return the shards, in order, of the model among `names` that matches `pattern`.

    An empty `pattern` selects the only model, or else the default quantization. `location` names
    the listing in an error message.
    """
    models: dict[str, list[str]] = {}
    for name in sorted(_filter_gguf_names(names)):
        models.setdefault(strip_shard_suffix(name), []).append(name)
    exact_matches = [name for name in models if PurePath(name).name == strip_shard_suffix(pattern)]
    main_models = [
        name
        for name in models
        if not any(
            excluded_pattern.search(PurePath(name).name)
            for excluded_pattern in (_PROJECTOR_PATTERN, _AUXILIARY_PATTERN)
        )
    ]
    shards = models[
        _select_file(
            exact_matches or main_models,
            "" if exact_matches else pattern,
            _DEFAULT_WEIGHTS,
            "model",
            location,
        )
    ]
    if (shard_match := _SHARD_SUFFIX.search(shards[0])) and int(shard_match[1]) != len(shards):
        raise InputError(
            f"{location} has {len(shards)} of the {int(shard_match[1])} parts of {shards[0]}."
        )
    return shards


def find_projector(names: Iterable[str], pattern: str, location: str) -> str | None:
    """Return the projector among `names` that matches `pattern`, or None if both are absent."""
    projectors = [
        name for name in _filter_gguf_names(names) if _PROJECTOR_PATTERN.search(PurePath(name).name)
    ]
    if not projectors and not pattern:
        return None
    return _select_file(projectors, pattern, _DEFAULT_PROJECTOR, "projector", location)


def _filter_gguf_names(names: Iterable[str]) -> list[str]:
    """Return the GGUF files among `names`, without any that could escape their directory."""
    return [
        name
        for name in names
        if name.lower().endswith(".gguf")
        # Also skip hidden files, such as macOS `._` files.
        and not re.search(r"^/|[\\:]|(^|/)\.", name)
    ]


def _select_file(
    names: list[str], pattern: str, default_pattern: str, kind: str, location: str
) -> str:
    matches = [name for name in names if _matches_pattern(name, pattern or "*")]
    if not matches:
        criterion = f" that matches {pattern}" if pattern else " in GGUF format"
        available_note = f" It has: {', '.join(names)}." if names else ""
        raise InputError(f"{location} has no {kind}{criterion}.{available_note}")
    preferred_names = [
        name for name in matches if _matches_pattern(name, default_pattern)
    ] or matches
    preferred_names = [
        name for name in preferred_names if "-UD-" not in name
    ] or preferred_names  # Unsloth's dynamic variants.
    if len(preferred_names) > 1:
        raise InputError(
            f"{location} has several {kind}s. Name one of: {', '.join(sorted(preferred_names))}."
        )
    return preferred_names[0]


def _matches_pattern(name: str, pattern: str) -> bool:
    name_forms = (name.lower(), PurePath(name).name.lower())
    return pattern.lower() in name_forms or any(
        fnmatchcase(text, pattern.lower()) for text in name_forms
    )
