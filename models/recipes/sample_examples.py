"""Answers the sample clip's queries with the compact pack, and stores the results as its examples.

Run it in the app's own environment, after a change to the sample, the models or the search.
"""

from dataclasses import replace
from tempfile import TemporaryDirectory

import msgspec

from sceneproof.domain.explanation import Explanation
from sceneproof.inference.packs.catalog import DEFAULT_PACK, get_active_pack
from sceneproof.service.sample import EXAMPLES_PATH
from sceneproof.service.workspace import Workspace


def generate_examples(workspace: Workspace) -> list[Explanation]:
    """Run every query of the sample in `workspace`, and return the results marked as examples."""
    sample = workspace.sample()
    session = workspace.open(sample.video)
    results = [session.ask(query).result() for query in sample.queries]
    # The duration is dropped, because it describes this machine and not the user's.
    return [
        replace(result, provenance=replace(result.provenance, example=True, seconds=0.0))
        for result in results
    ]


if __name__ == "__main__":
    if get_active_pack().name != DEFAULT_PACK:
        raise SystemExit(f"The active pack is {get_active_pack().name}; expected {DEFAULT_PACK}.")
    with TemporaryDirectory() as home_directory, Workspace(home_directory) as empty_workspace:
        examples = generate_examples(empty_workspace)
    EXAMPLES_PATH.write_bytes(b"".join(msgspec.json.encode(item) + b"\n" for item in examples))
