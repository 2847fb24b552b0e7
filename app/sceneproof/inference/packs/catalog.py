"""The catalog of packs and models, and the selection of the active pack."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from sceneproof import __version__
from sceneproof.assets import SHIPPED_MODELS
from sceneproof.atomic_write import write_atomically
from sceneproof.domain.errors import InputError
from sceneproof.inference.packs.backends import create_backend
from sceneproof.inference.packs.model_spec import (
    ModelSpec,
    SourceFile,
    compute_digest,
    get_models_directory,
)

DEFAULT_PACK = "compact"
SHIPPED_CALIBRATION = SHIPPED_MODELS / f"{DEFAULT_PACK}-calibration.json"
VOICE_MODEL = "resemblyzer"
CHAT_ROLES = ("language", "vision")  # The roles that a user's chat model can take.


@dataclass(frozen=True, slots=True)
class Pack:
    """A named set of models, with one for each role."""

    name: str
    description: str
    models: Mapping[str, ModelSpec]  # Models by role. One model may have two roles.
    min_gpu_bytes: int = 0  # The free GPU memory, in bytes, from which it is the default.
    is_custom: bool = False  # Added by the user.

    @property
    def unique_models(self) -> tuple[ModelSpec, ...]:
        """The pack's models, each listed once."""
        return tuple(dict.fromkeys(self.models.values()))

    @property
    def custom_model(self) -> ModelSpec | None:
        """The chat model that replaces the compact pack's language or vision model, if any."""
        models = (self.models[role] for role in CHAT_ROLES if role in self.models)
        return next((model for model in models if not create_backend(model).is_calibrated), None)

    @property
    def capable(self) -> bool:
        """Whether the language model is on a server, or it and the vision model are both large."""
        language, vision = (self.models[role] for role in CHAT_ROLES)
        return bool(language.server) or all(
            create_backend(model).is_capable for model in (language, vision)
        )

    @property
    def user_calibration_path(self) -> Path:
        """The file that `sceneproof calibrate` writes, which is specific to the chat models."""
        version = compute_digest(
            self.models[role].version for role in CHAT_ROLES if role in self.models
        )
        return get_models_directory() / f"{self.name}-{version}-calibration.json"

    @property
    def fitted_calibration_path(self) -> Path | None:
        """The file that the self-check writes, which is specific to the models and the release."""
        if not self.custom_model:
            return None
        models = (model.version for model in self.models.values())
        return (
            self.custom_model.directory
            / f"calibration-{compute_digest([__version__, *models])}.json"
        )

    @property
    def calibration_path(self) -> Path:
        """The calibration file in effect: the user's, the self-check's, or else the shipped one."""
        existing_paths = (
            path
            for path in (self.user_calibration_path, self.fitted_calibration_path)
            if path and path.exists()
        )
        return next(existing_paths, SHIPPED_CALIBRATION)


@cache
def _load_catalog() -> dict[str, Any]:
    return tomllib.loads((SHIPPED_MODELS / "packs.toml").read_text(encoding="utf-8"))


@cache
def _load_model_specs() -> dict[str, ModelSpec]:
    models = {}
    for name, entry in _load_catalog()["models"].items():
        model = msgspec.convert(entry | {"name": name}, ModelSpec)
        if not model.patterns:
            listing = json.loads((SHIPPED_MODELS / name / "files.json").read_bytes())
            files = tuple(SourceFile(file, **metadata) for file, metadata in listing.items())
            model = replace(model, files=files)
        models[name] = model
    return models


def get_record_path(pack_name: str) -> Path:
    """Return the path of the JSON record that describes the custom model of `pack_name`."""
    return get_models_directory() / "packs" / f"{pack_name}.json"


def save_record(pack_name: str, model: ModelSpec) -> None:
    """Store `model` as the custom model of the pack `pack_name`."""
    get_record_path(pack_name).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(get_record_path(pack_name), msgspec.json.format(msgspec.json.encode(model)))


def assign_model(pack: Pack, model: ModelSpec) -> Pack:
    """Return a copy of `pack` with `model` in each of its roles."""
    return replace(pack, models={**pack.models, **dict.fromkeys(model.roles, model)})


def select_model(pack: Pack, role: str) -> Pack:
    """Return a copy of `pack` with only the model that has `role`, in all of its roles."""
    models = {name: model for name, model in pack.models.items() if model == pack.models[role]}
    return replace(pack, models=models)


def load_packs() -> dict[str, Pack]:
    """Return the shipped packs and the user's, by name."""
    by_name: dict[str, Pack] = {}
    for name, entry in _load_catalog()["packs"].items():
        base_models = by_name[DEFAULT_PACK].models if by_name else {}
        by_name[name] = Pack(name, entry["description"], base_models, entry.get("memory", 0))
        for model in entry["models"]:
            by_name[name] = assign_model(by_name[name], _load_model_specs()[model])
    for path in sorted(get_record_path("").parent.glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):  # One corrupt record must not hide the others.
            model = msgspec.json.decode(path.read_bytes(), type=ModelSpec)
            origin = (
                model.server.url
                if model.server
                else model.repository or Path(model.files[0].name).parent
            )
            custom_pack = Pack(
                path.stem, f"Your own, from {origin}", by_name[DEFAULT_PACK].models, is_custom=True
            )
            by_name[path.stem] = assign_model(by_name.get(path.stem, custom_pack), model)
    return by_name


def load_extras() -> dict[str, Pack]:
    """Return the optional models that are in no pack, each as a pack of one, by name."""
    return {
        name: assign_model(Pack(name, description, {}), _load_model_specs()[name])
        for name, description in _load_catalog().get("extras", {}).items()
    }


def list_speech_models() -> list[str]:
    """Return the names of the speech models, with that of the active pack first."""
    speech_pack_names = (name for name, extra in load_extras().items() if "speech" in extra.models)
    return [get_active_pack().models["speech"].name, *speech_pack_names]


def get_speech_model(name: str | None = None) -> ModelSpec:
    """Return the speech model called `name`, or else that of the active pack."""
    return replace_models(get_active_pack(), {"speech": name} if name else {}).models["speech"]


def find_pack(name: str) -> Pack:
    """Return the pack or optional model called `name`, or raise `InputError`."""
    known_packs = load_packs() | load_extras()
    if name not in known_packs:
        raise InputError(
            f"There is no pack named {name!r}. The packs are: {', '.join(known_packs)}."
        )
    return known_packs[name]


def replace_models(pack: Pack, replacements: Mapping[str, str]) -> Pack:
    """Return a copy of `pack` with the catalog's models that `replacements` names by role."""
    for role, name in replacements.items():
        candidates = {
            model.name: model for model in _load_model_specs().values() if model.roles == (role,)
        }
        if name not in candidates:
            raise InputError(
                f"There is no {role} model named {name!r}. "
                f"There are: {', '.join(candidates) or 'none, since that is not a role'}."
            )
        pack = assign_model(pack, candidates[name])
    return pack


def get_selected_pack() -> Pack | None:
    """Return the selected pack, or None if there is no selection or that pack was removed."""
    return _read_pack_name("active-pack")


def get_pending_pack() -> Pack | None:
    """Return the pack that replaces the compact pack once it is installed, if any."""
    return _read_pack_name("awaited-pack")


def _read_pack_name(file: str) -> Pack | None:
    try:
        return load_packs().get((get_models_directory() / file).read_text(encoding="utf-8").strip())
    except (FileNotFoundError, NotADirectoryError):
        return None


def get_active_pack() -> Pack:
    """Return the selected pack, or else the default one."""
    return get_selected_pack() or find_pack(DEFAULT_PACK)


def select_pack(name: str, pending_name: str = "") -> None:
    """Store `name` as the selected pack, and `pending_name` as the one that will replace it."""
    if name in load_extras():
        raise InputError(f"{name} is a single model, and cannot answer as a pack.")
    find_pack(name)
    get_models_directory().mkdir(parents=True, exist_ok=True)
    write_atomically(get_models_directory() / "awaited-pack", pending_name.encode())
    write_atomically(get_models_directory() / "active-pack", name.encode())
