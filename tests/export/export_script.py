"""Exports the sample bundle to each path in the arguments, for tests that need a fresh process."""

import sys
from pathlib import Path

from sceneproof.domain.job import run_to_completion
from sceneproof.export.writer import write_export
from tests.export.sample_bundles import create_bundle

if __name__ == "__main__":
    for name in sys.argv[1:]:
        run_to_completion(write_export(create_bundle(), Path(name)))
