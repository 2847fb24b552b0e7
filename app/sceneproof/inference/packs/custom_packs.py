"""Custom packs, made from a GGUF chat model in local files or on the hub, or from a served one."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PureWindowsPath

from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job, Progress
from sceneproof.inference.packs import catalog
from sceneproof.inference.packs.catalog import CHAT_ROLES, Pack
from sceneproof.inference.packs.gguf_listing import find_projector, find_weights, strip_shard_suffix
from sceneproof.inference.packs.model_spec import GGUF_BUILD, SERVER_BUILD, ModelSpec, SourceFile
from sceneproof.inference.packs.progress import ProgressTracker, compute_sha256
from sceneproof.inference.server.address import Server

_UNKNOWN_LICENCE = "Not stated"  # The licence label of a model with no licence metadata.
_NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
_REPOSITORY_PATTERN = re.compile(r"(?:https://(?:huggingface|hf)\.co/)?(\w[\w.-]*/\w[\w.-]*)/?")


@dataclass(frozen=True, slots=True)
class CustomModelRequest:
    """The user's description of a GGUF model to add."""

    source: str  # A GGUF file, a directory or a repository.
    name: str = ""  # The pack name.
    file: str = ""  # A pattern for the weights, where there are several.
    projector: str = ""  # A pattern, or for local files also a path.
    only_role: str = ""  # Restricts the model to this role.

    def resolve_paths(self) -> "CustomModelRequest":
        """Return a copy with absolute paths, for a process with another working directory."""
        return replace(
            self, source=_resolve_path(self.source), projector=_resolve_path(self.projector)
        )


def _resolve_path(text: str) -> str:
    path = Path(text).expanduser().absolute()
    return str(path) if text and path.exists() else text


def add_gguf_pack(request: CustomModelRequest) -> Job[Pack]:
    """Register and return a pack for the model in `request`. It still has to be installed."""
    validate_pack_options(request.name, request.only_role)
    path, repository_match = Path(request.source), _REPOSITORY_PATTERN.fullmatch(request.source)
    if path.is_absolute() and path.exists():
        model = yield from _describe_local_model(path, request)
    elif repository_match and path.suffix != ".gguf":
        yield Progress(f"Listing {repository_match[1]}")
        model = _describe_hub_model(repository_match[1], request)
    elif "://" in request.source:
        raise InputError("For a server, also name the model that it runs, as with --model NAME.")
    else:
        raise InputError(
            f"{request.source}: there is no such file or folder. A repository is OWNER/NAME."
        )
    return _register_pack(request.name or model.name, model)


def add_server_pack(server: Server, name: str, only_role: str) -> Job[Pack]:
    """Probe `server` and register it as the pack `name`, which replaces an earlier record of it."""
    from sceneproof.inference.server.capability_probe import probe_server

    yield Progress(f"Asking the server at {server.url}")
    probed_server, takes_frames = probe_server(server, only_role)
    # llama.cpp's server ignores the requested model name, and may report a file path.
    path = PureWindowsPath(probed_server.reported_model)
    model_name = path.name if path.root else probed_server.reported_model or probed_server.model
    model = ModelSpec(
        f"{model_name} at {probed_server.url}",
        _select_roles(takes_frames, only_role),
        "",
        _UNKNOWN_LICENCE,
        SERVER_BUILD,
        server=probed_server,
    )
    return _register_pack(name or _sanitize_name(server.model), model)


def validate_pack_options(name: str, only_role: str) -> None:
    """Raise `InputError` if `name` is not a valid pack name or `only_role` is not a chat role."""
    if name and not _NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"A pack's name has up to 80 letters, digits, dots, hyphens or underscores: {name!r}."
        )
    if only_role not in ("", *CHAT_ROLES):
        raise InputError(f"A chat model's roles are {' and '.join(CHAT_ROLES)}, not {only_role!r}.")


def _register_pack(name: str, model: ModelSpec) -> Pack:
    name = name.lower()  # The pack name must be a valid file name on every file system.
    existing_pack = (catalog.load_packs() | catalog.load_extras()).get(name)
    if existing_pack and _get_identity(existing_pack.custom_model) != _get_identity(model):
        raise InputError(f"There is a pack named {name!r} already. Choose another name.")
    catalog.save_record(name, model)
    return catalog.find_pack(name)


def _get_identity(model: ModelSpec | None) -> object:
    return (model.server.url, model.server.model) if model and model.server else model


def _describe_hub_model(repository: str, request: CustomModelRequest) -> ModelSpec:
    from sceneproof.inference.packs.download import list_remote_files

    files = {file.name: file for file in list_remote_files(repository)}
    shards = find_weights(files, request.file, repository)
    projectors = _select_projectors(list(files), request, repository)
    return replace(
        _create_model_spec(shards[0], bool(projectors), request),
        repository=repository,
        files=tuple(files[name] for name in shards + projectors),
        patterns=(strip_shard_suffix(shards[0]), *projectors),
    )


def _describe_local_model(source: Path, request: CustomModelRequest) -> Job[ModelSpec]:
    directory, pattern = (source, request.file) if source.is_dir() else (source.parent, source.name)
    if source.is_file():
        _require_gguf(source)
    names = [path.name for path in directory.iterdir()]
    shards = [directory / name for name in find_weights(names, pattern, str(directory))]
    if (projector_path := Path(request.projector)).is_file() and request.only_role != "language":
        projectors = [projector_path]
    else:
        projectors = [
            directory / name for name in _select_projectors(names, request, str(directory))
        ]
    model, paths = (
        _create_model_spec(shards[0].name, bool(projectors), request),
        shards + projectors,
    )
    for path in paths:
        _require_gguf(path)
    tracker, files = ProgressTracker(sum(path.stat().st_size for path in paths)), []
    for path in paths:
        digest = yield from tracker.run_operation(
            f"Reading {path.name}", partial(compute_sha256, path)
        )
        files.append(SourceFile(str(path), path.stat().st_size, digest))
    if model.name == "model":
        model = replace(model, name=_sanitize_name(directory.name))
    return replace(model, files=tuple(files))


def _select_projectors(names: list[str], request: CustomModelRequest, location: str) -> list[str]:
    projector = (
        None
        if request.only_role == "language"
        else find_projector(names, request.projector, location)
    )
    if request.only_role == "vision" and not projector:
        raise InputError(
            f"{location} has no projector (mmproj), which a model needs to see frames."
        )
    return [projector] if projector else []


def _create_model_spec(weights: str, takes_frames: bool, request: CustomModelRequest) -> ModelSpec:
    name = _sanitize_name(Path(strip_shard_suffix(weights)).stem)
    return ModelSpec(
        name, _select_roles(takes_frames, request.only_role), "", _UNKNOWN_LICENCE, GGUF_BUILD
    )


def _select_roles(takes_frames: bool, only_role: str) -> tuple[str, ...]:
    return (only_role,) if only_role else CHAT_ROLES if takes_frames else CHAT_ROLES[:1]


def _sanitize_name(name: str) -> str:
    return "-".join(_NAME_PATTERN.findall(name))[:80] or "model"


def _require_gguf(path: Path) -> None:
    with path.open("rb") as stream:
        if stream.read(4) != b"GGUF":
            raise InputError(f"{path} is not a GGUF file. Its download may be unfinished.")
