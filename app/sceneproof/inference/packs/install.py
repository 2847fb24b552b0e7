"""Installation of packs. A model's directory is created atomically."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from sceneproof.domain.errors import InputError, ModelError
from sceneproof.domain.job import Job, Progress
from sceneproof.inference.packs import catalog, validation_status
from sceneproof.inference.packs.backends import create_backend
from sceneproof.inference.packs.catalog import CHAT_ROLES, Pack
from sceneproof.inference.packs.gguf_listing import find_projector, find_weights
from sceneproof.inference.packs.model_spec import ModelSpec, get_models_directory
from sceneproof.inference.packs.offline import OfflineSource
from sceneproof.inference.packs.progress import ProgressCallback, ProgressTracker, compute_sha256

MANIFEST_NAME = "installed.json"
PARTIAL_SUFFIX = ".partial"


def list_missing_models(pack: Pack) -> list[ModelSpec]:
    """Return the models of `pack` that are not installed."""
    return [model for model in pack.unique_models if not (model.directory / MANIFEST_NAME).exists()]


def is_installed(pack: Pack) -> bool:
    """Return whether the models of `pack` are installed and validated."""
    return not list_missing_models(pack) and validation_status.is_validated(pack)


def get_installed_voice_model() -> ModelSpec | None:
    """Return the speaker encoder if it is installed, alone or with a pack."""
    pack = catalog.find_pack(catalog.VOICE_MODEL)
    return pack.models["voice"] if is_installed(pack) else None


def resolve_patterns(pack: Pack, source: OfflineSource | None = None) -> Pack:
    """Return `pack` with the files that its custom model's patterns match in `source` or on the
    hub.
    """
    from sceneproof.inference.packs.download import list_remote_files

    model = pack.custom_model
    if not model or not model.patterns:
        return pack
    files = {
        file.name: file
        for file in (source.read_listing(model) if source else list_remote_files(model.repository))
    }
    try:
        names = [
            *find_weights(files, model.patterns[0], model.repository),
            *(find_projector(files, pattern, model.repository) for pattern in model.patterns[1:]),
        ]
    # The patterns come from the catalog, so this is not an input error.
    except InputError as error:
        raise ModelError(f"{error} `sceneproof models add` takes any of its files.") from error
    return catalog.assign_model(
        pack, replace(model, files=tuple(files[name] for name in names if name))
    )


def install_pack(pack: Pack, directory: Path | None = None) -> Job[Pack | None]:
    """Install the missing or corrupt models of `pack`, from `directory` if given or else the hub.

    Returns the pack with its resolved files, or None if nothing was missing.
    """
    missing_models = [model for model in pack.unique_models if not _is_intact(model)]
    if not missing_models:
        return None
    yield Progress(f"Installing the {pack.name} pack")
    with _convert_os_errors():
        source = OfflineSource(directory) if directory else None
        if (old_model := pack.custom_model) and old_model in missing_models:
            pack = resolve_patterns(pack, source)
            if (
                new_model := pack.custom_model
            ) and new_model != old_model:  # Its publisher may have replaced the files.
                shutil.rmtree(get_staging_directory(old_model), ignore_errors=True)
                catalog.save_record(pack.name, new_model)
                missing_models[missing_models.index(old_model)] = new_model
        if source:
            for model in missing_models:
                if model.repository:
                    source.require_model(model)
        for model in missing_models:
            _clear_unresumable_files(model)
        _require_space(missing_models)
        total_bytes = sum(model.size for model in missing_models)
        tracker, title = (
            ProgressTracker(total_bytes),
            f"Installing the {pack.name} pack ({format_size(total_bytes)})",
        )
        for index, model in enumerate(missing_models):
            try:
                operation = partial(_install_model, model, source)
                yield from tracker.run_operation(f"{title}: {model.name}", operation)
            except ModelError as error:
                raise type(error)(
                    f"{error}\n{_describe_missing(pack, missing_models[index:])}"
                ) from error
    return pack


def install_model(model: ModelSpec, progress: Progress) -> Job[None]:
    """Install `model` from the hub unless it is intact, adding its bytes to `progress`."""
    if _is_intact(model):
        return
    with _convert_os_errors():
        _clear_unresumable_files(model)
        _require_space([model])
        resumed_bytes = progress.done + _count_downloaded_bytes(model)
        tracker = ProgressTracker(progress.total, progress.done)
        operation = partial(_install_model, model, None)
        with closing(tracker.run_operation(progress.message, operation)) as reports:
            # A jump to the resumed bytes would distort the estimate of the remaining time.
            for report in reports:
                yield replace(report, done=max(report.done, resumed_bytes))


@contextmanager
def _convert_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(
            f"Could not install models in {get_models_directory()}: {error}"
        ) from error


def _describe_missing(pack: Pack, models: list[ModelSpec]) -> str:
    names, size_bytes = (
        ", ".join(model.name for model in models),
        sum(model.size for model in models),
    )
    return f"The {pack.name} pack still lacks {names} ({format_size(size_bytes)})."


def format_size(size_bytes: int) -> str:
    """Return `size_bytes` as text in MB or GB."""
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e8 else f"{size_bytes / 1e6:.0f} MB"


def verify_model_directory(model: ModelSpec) -> Path:
    """Return the directory of `model`, or raise `ModelError` if its files are missing or corrupt.

    Corrupt weights often still load, and would then give wrong verdicts.
    """
    if _is_intact(model):
        return model.directory
    if not model.repository:
        raise _create_changed_error(model)
    raise ModelError(
        f"The model {model.name} in {model.directory} is missing or damaged. "
        "Run `sceneproof models "
        f"install{f' {model.name}' * (model.name in catalog.load_extras())}` to "
        "repair it."
    )


def _create_changed_error(model: ModelSpec) -> ModelError:
    return ModelError(
        f"{' or '.join(file.name for file in model.files)} is missing, or has changed since it was "
        "added. Put it back, or remove its pack and add it again."
    )


def get_staging_directory(model: ModelSpec) -> Path:
    """Return the directory in which `model` is downloaded and converted."""
    return model.directory.with_name(model.directory.name + PARTIAL_SUFFIX)


def _count_downloaded_bytes(model: ModelSpec) -> int:
    source = get_staging_directory(model) / "source"
    paths = [
        path for file in model.files for path in (source / file.name, file.get_partial_path(source))
    ]
    return sum(path.stat().st_size for path in paths if path.exists())


def create_lock(directory: Path) -> FileLock:
    """Return the lock of one model's `directory`, so that no model waits for another's download."""
    return FileLock(get_models_directory() / "locks" / directory.name.removesuffix(PARTIAL_SUFFIX))


def _clear_unresumable_files(model: ModelSpec) -> None:
    """Delete what an interrupted install of `model` cannot resume: its build and the client's
    cache.
    """
    with suppress(Timeout), create_lock(model.directory).acquire(blocking=False):
        for name in ("built", "source/.cache"):
            shutil.rmtree(get_staging_directory(model) / name, ignore_errors=True)


def _require_space(models: list[ModelSpec]) -> None:
    """Raise `ModelError` unless the largest of `models` fits.

    The others shrink as they are built.
    """
    get_models_directory().mkdir(parents=True, exist_ok=True)
    required_sizes = [
        model.size * create_backend(model).disk_factor - _count_downloaded_bytes(model)
        for model in models
        if model.repository
    ]
    required_bytes, free_bytes = (
        max(required_sizes, default=0),
        shutil.disk_usage(get_models_directory()).free,
    )
    if required_bytes > free_bytes:
        raise ModelError(
            f"{get_models_directory()} has {free_bytes / 1e9:.1f} GB free, "
            "and one model alone needs "
            f"{required_bytes / 1e9:.1f} GB. Free some space, "
            "or name another folder in SCENEPROOF_MODELS."
        )


def _install_model(
    model: ModelSpec, offline_source: OfflineSource | None, report_progress: ProgressCallback
) -> None:
    from sceneproof.inference.packs.download import download_model

    source_directory, build_directory = (
        get_staging_directory(model) / "source",
        get_staging_directory(model) / "built",
    )
    with create_lock(model.directory):
        if _is_intact(model):  # Another process installed it while this one waited.
            return
        if model.repository:
            (offline_source.copy_model if offline_source else download_model)(
                model, source_directory, report_progress
            )
        elif not all(
            Path(file.name).is_file()
            and compute_sha256(Path(file.name), report_progress) == file.sha256
            for file in model.files
        ):
            raise _create_changed_error(model)
        shutil.rmtree(build_directory, ignore_errors=True)
        build_directory.mkdir(parents=True)
        backend = create_backend(model)
        names = backend.build_files(source_directory, build_directory)
        manifest = {name: _compute_signature(build_directory / name) for name in names}
        (build_directory / MANIFEST_NAME).write_text(json.dumps(manifest), encoding="utf-8")
        # The same files may be added again in other roles, which must not escape the self-check.
        validation_status.set_hold(
            build_directory, model.roles if backend.is_calibrated else CHAT_ROLES + model.roles
        )
        shutil.rmtree(model.directory, ignore_errors=True)
        build_directory.rename(model.directory)
        shutil.rmtree(get_staging_directory(model))


def _compute_signature(path: Path) -> dict[str, int]:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return {"crc32": checksum, "modified": path.stat().st_mtime_ns}


def _is_intact(model: ModelSpec) -> bool:
    """Return whether `model` matches its manifest. Only files with a new timestamp are read."""
    try:
        manifest = json.loads((model.directory / MANIFEST_NAME).read_bytes())
        return all(
            (model.directory / name).stat().st_mtime_ns == signature["modified"]
            or _compute_signature(model.directory / name)["crc32"] == signature["crc32"]
            for name, signature in manifest.items()
        )
    except (OSError, ValueError, KeyError):
        return False
