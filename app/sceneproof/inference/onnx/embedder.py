"""The embedder role: SigLIP on ONNX Runtime."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from tokenizers import Tokenizer

from sceneproof.domain.video import Picture
from sceneproof.inference.onnx.session import Session
from sceneproof.inference.roles import Floats

_SIDE_PIXELS = 224
_TEXT_TOKENS, _EOS_TOKEN = 64, 1  # It was trained on texts padded to this length with EOS.


class OnnxEmbedder:
    """The `Embedder` in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory, self.version = directory, directory.name
        self.session = Session(directory / "text.onnx")
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json")).compile()

    @cached_property
    def _image_session(self) -> Session:
        return Session(self._directory / "image.onnx")

    def embed_pictures(self, pictures: Sequence[Picture]) -> Floats:
        """Return a unit vector for each of `pictures`."""
        input_size = (_SIDE_PIXELS, _SIDE_PIXELS)
        images = [
            cv2.resize(picture.load(), input_size, interpolation=cv2.INTER_AREA)
            for picture in pictures
        ]
        pixels = np.stack(images).transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1
        return np.asarray(self._image_session.run_batch({"pixels": pixels}))

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each of `texts`, which are truncated to 63 tokens."""
        tokens = np.full((len(texts), _TEXT_TOKENS), _EOS_TOKEN, np.int64)
        for row, text in zip(tokens, texts, strict=True):
            # Every control token begins with "<".
            ids = self._tokenizer.encode(text.replace("<", " "), padding=None, truncation=None).ids
            row[: len(ids[: _TEXT_TOKENS - 1])] = ids[: _TEXT_TOKENS - 1]
        return np.asarray(self.session.run_batch({"tokens": tokens}))
