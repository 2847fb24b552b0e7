"""A directory of publishers' files, made on a connected machine for one that is offline."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import msgspec

from sceneproof.atomic_write import write_atomically
from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job
from sceneproof.inference.packs.catalog import Pack
from sceneproof.inference.packs.model_spec import ModelSpec, SourceFile
from sceneproof.inference.packs.progress import ProgressCallback, ProgressTracker, compute_sha256


def fetch_pack(pack: Pack, directory: Path) -> Job[None]:
    """Download the publishers' files of `pack` into `directory`."""
    from sceneproof.inference.packs.download import download_model

    models = [model for model in pack.unique_models if model.repository]
    tracker = ProgressTracker(sum(model.size for model in models))
    for model in models:
        output_directory = directory / model.name
        output_directory.mkdir(parents=True, exist_ok=True)
        yield from tracker.run_operation(
            f"Downloading {model.name}", partial(download_model, model, output_directory)
        )
        if model.patterns:  # The catalog has no hashes for it.
            write_atomically(
                output_directory / f"{model.name}.json", msgspec.json.encode(model.files)
            )


class OfflineSource:
    """The files under `directory`, which are identified by name and hash at any depth."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._paths: dict[str, list[Path]] = defaultdict(list)
        for path in directory.rglob("*"):
            self._paths[path.name].append(path)

    def read_listing(self, model: ModelSpec) -> list[SourceFile]:
        """Return the files of `model` that the hub listed when the directory was made."""
        for path in self._paths[f"{model.name}.json"]:
            try:
                return msgspec.json.decode(path.read_bytes(), type=list[SourceFile])
            except msgspec.DecodeError as error:
                raise InputError(f"{path} is damaged: {error}.") from error
        raise self._create_missing_error(f"{model.name}.json, the list of that model's files")

    def has_model(self, model: ModelSpec) -> bool:
        """Return whether there is a file of the right name and size for each file of `model`."""
        return all(map(self._find_candidates, model.files))

    def require_model(self, model: ModelSpec) -> None:
        """Raise `InputError` if a file of `model` is missing."""
        for file in model.files:
            if not self._find_candidates(file):
                raise self._create_missing_error(
                    f"{file.name} of {model.repository} ({file.size:,} bytes)"
                )

    def copy_model(
        self, model: ModelSpec, output_directory: Path, report_progress: ProgressCallback
    ) -> None:
        """Copy the files of `model` into `output_directory`, and verify their hashes."""
        for file in model.files:
            (output_directory / file.name).parent.mkdir(parents=True, exist_ok=True)
            for path in self._find_candidates(file):
                with (output_directory / file.name).open("wb") as copy_stream:
                    if compute_sha256(path, report_progress, copy_stream) == file.sha256:
                        break
            else:
                (output_directory / file.name).unlink(missing_ok=True)
                raise InputError(
                    f"{self._directory}: {file.name} of {model.repository} does not have the "
                    "expected hash. Copy or download it again."
                )

    def _find_candidates(self, file: SourceFile) -> list[Path]:
        paths = self._paths[Path(file.name).name]
        return [path for path in paths if path.is_file() and path.stat().st_size == file.size]

    def _create_missing_error(self, description: str) -> InputError:
        return InputError(
            f"{self._directory} lacks {description}. Make the folder on a connected machine with "
            "`sceneproof models fetch PACK --to FOLDER`."
        )
