"""Converting between settings and the overrides of a preset, which files and the library store."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path

import msgspec

from sceneproof.domain.errors import InputError
from sceneproof.domain.settings import PRESETS, Preset, Settings
from sceneproof.media.files import get_file_size, prefix_errors


def extract_overrides(settings: Settings) -> dict[str, object]:
    """Return the preset of `settings` and the values that differ from it.

    The other values are not stored, so they follow the preset when a release changes it.
    """
    preset_values = asdict(PRESETS[settings.preset])
    overrides = {
        name: value for name, value in asdict(settings).items() if value != preset_values[name]
    }
    return overrides | {"preset": settings.preset}


def apply_overrides(overrides: Mapping[str, object]) -> Settings:
    """Return the preset named in `overrides`, with the other values of `overrides` applied."""
    try:
        preset = msgspec.convert(
            {"preset": overrides.get("preset", Preset.DEFAULT)}, Settings
        ).preset
        return msgspec.convert(asdict(PRESETS[preset]) | dict(overrides), Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"{str(error).replace('$.', '')}.") from error


def load_settings(preset: str | None = None, file: Path | None = None) -> Settings:
    """Return the settings of the TOML `file` over `preset`, else the file's preset, else the
    default.
    """
    preset_override = {"preset": preset} if preset else {}
    if file is None:
        return apply_overrides(preset_override)
    with prefix_errors(str(file)):
        get_file_size(file)
        try:
            overrides = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"is not a TOML file in UTF-8: {error}.") from error
        setting_names = [field.name for field in fields(Settings)]
        for name, value in overrides.items():
            if name not in setting_names:
                raise InputError(
                    f"there is no setting {name!r}. There are: {', '.join(setting_names)}."
                )
            if isinstance(value, int | float) and not value >= 0:
                raise InputError(f"{name} is {value}, and cannot be below 0.")
        return apply_overrides(overrides | preset_override)
