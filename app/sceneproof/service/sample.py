"""The bundled sample clip, its suggested queries and their stored results."""

import json
from dataclasses import dataclass
from pathlib import Path

from sceneproof.assets import RESOURCES
from sceneproof.domain.explanation import Explanation, Query

# One explanation for each query, written by models/recipes/sample_examples.py.
EXAMPLES_PATH = RESOURCES / "sample" / "examples.jsonl"


@dataclass(frozen=True, slots=True)
class Sample:
    """The path of the sample video, and queries that suit it."""

    video: Path
    queries: tuple[Query, ...]


def load_sample() -> Sample:
    """Read the sample clip's path and queries from the resources."""
    directory = RESOURCES / "sample"
    queries = (
        Query(
            entry.get("claim") or entry["question"],
            tuple(entry.get("options", ())),
            "claim" in entry,
        )
        for entry in json.loads((directory / "questions.json").read_bytes())
    )
    return Sample(directory / "sample.mp4", tuple(queries))


def load_examples() -> list[Explanation]:
    """Read the stored results of the sample's queries, in the order of the queries."""
    import msgspec  # The start page imports this module before the window is shown.

    return msgspec.json.Decoder(Explanation).decode_lines(EXAMPLES_PATH.read_bytes())
