"""The prompt templates, with a user's replacements."""

import tomllib
from collections.abc import Mapping
from string import Formatter

from sceneproof.assets import RESOURCES
from sceneproof.domain.errors import InputError


class Prompts:
    """The shipped templates and `replacements`, by name. Calling it fills one in."""

    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._templates: dict[str, str] = {}
        for path in sorted((RESOURCES / "prompts").glob("*.toml")):
            self._templates |= tomllib.loads(path.read_text(encoding="utf-8"))
        for name, text in replacements.items():
            if name not in self._templates:
                known_names = ", ".join(self._templates)
                raise InputError(
                    f"There is no prompt named {name!r}. The prompts are: {known_names}."
                )
            if _parse_fields(text) != (expected_fields := _parse_fields(self._templates[name])):
                field_list = (
                    " and ".join(f"{{{field}}}" for field in sorted(expected_fields or ()))
                    or "no field"
                )
                raise InputError(
                    f"The prompt {name!r} must hold {field_list}, and no other braces."
                )
            self._templates[name] = text

    def __call__(self, name: str, **values: str) -> str:
        return self._templates[name].format(**values)


def _parse_fields(text: str) -> set[str] | None:
    try:
        return {field for _, field, _, _ in Formatter().parse(text) if field is not None}
    except ValueError:
        return None
