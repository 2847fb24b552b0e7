"""The names under which libraries and exports store data never change.

Unknown keys are ignored on reading, so renaming a field that has a default would silently discard
its stored values. `formats/stored_names.json` lists the released names; only add to it.
"""

import json
from pathlib import Path
from typing import get_args

import pytest

from sceneproof.domain.correction import Correction
from sceneproof.export import json_file

RELEASED_NAMES = json.loads((Path(__file__).parent / "formats/stored_names.json").read_bytes())


def collect_stored_names(schema):
    """Map each class name in `schema` to its field names, or to its values if it is an enum."""
    return {
        class_name: list(definition.get("properties") or definition.get("enum", ()))
        for class_name, definition in schema["$defs"].items()
    }


@pytest.fixture(scope="module")
def current_names():
    return collect_stored_names(json.loads(json_file.build_schema()))


@pytest.mark.parametrize("class_name", RELEASED_NAMES["classes"])
def test_stored_class_and_field_names_are_stable(class_name, current_names):
    assert set(RELEASED_NAMES["classes"][class_name].split()) <= set(current_names[class_name])


def test_correction_tags_are_stable():
    tags = {kind.__name__: kind.__struct_config__.tag for kind in get_args(Correction)}
    assert RELEASED_NAMES["correction_tags"].items() <= tags.items()
