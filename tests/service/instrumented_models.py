"""Models that record which Dask worker uses them, for the cluster tests."""

import os
import time

from tests.word_models import WordModels


class InstrumentedModels(WordModels):
    """Models that block on any text about a whale until `directory` has a file named `go`."""

    def __init__(self, directory):
        super().__init__()
        self._directory = directory
        self._record_use("loaded")

    def entail(self, pairs):
        input_text = " ".join(text for pair in pairs for text in pair)
        for name in ("boat", "piano", "chair", "whale"):
            if name in input_text:
                self._record_use(name)
        while "whale" in input_text and not (self._directory / "go").exists():
            time.sleep(0.01)
        return super().entail(pairs)

    def _record_use(self, keyword):
        with (self._directory / keyword).open("a") as file:
            print(os.getppid(), file=file)  # The models' process is the Dask worker's child.


def get_worker_pids(directory, keyword):
    path = directory / keyword
    return list(map(int, path.read_text().split())) if path.exists() else []
