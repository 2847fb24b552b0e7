"""The index stage of line embeddings, which are keyed by text and so survive corrections."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from sceneproof.domain.job import Job, Progress, run_to_completion
from sceneproof.indexing.stage import open_stage_cache
from sceneproof.inference.roles import Encoder, Floats

_BATCH_SIZE = 200


class LineStage:
    """The `IndexStage` that embeds the dialogue."""

    name: ClassVar[str] = "lines"
    role: ClassVar[str] = "encoder"
    dependencies: ClassVar[tuple[str, ...]] = ()

    def __init__(self, encoder: Encoder, directory: Path | None) -> None:
        self._encoder = encoder
        self.version: str = getattr(encoder, "version", "")  # A custom encoder may have no version.
        self._cache = open_stage_cache(self, directory)

    def build(self, texts: Sequence[str]) -> Job[None]:
        """Embed and cache those of `texts` that are not cached."""
        uncached_texts = [text for text in dict.fromkeys(texts) if text not in self._cache.values]
        for start in range(0, len(uncached_texts), _BATCH_SIZE):
            yield Progress("Indexing the dialogue", start, len(uncached_texts))
            batch = uncached_texts[start : start + _BATCH_SIZE]
            vectors = self._encoder.embed(batch).astype(np.float32)
            self._cache.add_entries(
                {text: vector.tobytes() for text, vector in zip(batch, vectors, strict=True)}
            )

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each of `texts`, from the cache where possible."""
        run_to_completion(self.build(texts))
        data = b"".join(self._cache.values[text] for text in texts)
        return np.frombuffer(data, np.float32).reshape(len(texts), -1)
