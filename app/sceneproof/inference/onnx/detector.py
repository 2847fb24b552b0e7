"""The detector role: DETR on ONNX Runtime."""

import json
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from sceneproof.domain.proof import Box
from sceneproof.domain.video import Picture
from sceneproof.inference.cache import FrameCache
from sceneproof.inference.onnx.session import Session
from sceneproof.inference.roles import Floats

_LONG_SIDE_PIXELS = 640
_MAX_BOXES = 10
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)


class OnnxDetector:
    """The `Detector` in `directory`, whose results are stored in `cache`."""

    def __init__(self, directory: Path, cache: FrameCache) -> None:
        self._directory, self._cache = directory, cache
        self._labels = json.loads((directory / "config.json").read_bytes())["id2label"]
        self.labels = frozenset(self._labels.values())

    @cached_property
    def session(self) -> Session:
        """The model's session, which is not loaded while results are cached."""
        return Session(self._directory / "model.onnx", use_arena=False)

    def detect(self, picture: Picture) -> list[Box]:
        """Return the ten most probable objects in `picture`, best first."""
        rows = self._cache.get_or_compute(
            f"{self._directory.name}/{picture.key}", lambda: self._compute_boxes(picture)
        )
        return [
            Box(self._labels[str(int(label))], *numbers)
            for label, *numbers in rows.reshape(-1, 6).tolist()
        ]

    def _compute_boxes(self, picture: Picture) -> Floats:
        image = picture.load()
        scale = _LONG_SIDE_PIXELS / max(image.shape)
        input_size = [max(32, round(side * scale)) for side in image.shape[1::-1]]
        pixels = (
            cv2.resize(image, input_size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        )
        pixels = (pixels - _IMAGENET_MEAN) / _IMAGENET_STD
        logits, boxes = self.session.run(
            ["logits", "pred_boxes"], {"pixel_values": pixels.transpose(2, 0, 1)[None]}
        )
        # The last class is "no object".
        probabilities = np.exp(logits[0] - np.logaddexp.reduce(logits[0], axis=1, keepdims=True))[
            :, :-1
        ]
        centres, half_sizes = boxes[0, :, :2], boxes[0, :, 2:] / 2
        corners = np.hstack([centres - half_sizes, centres + half_sizes]).clip(0, 1)
        rows = np.column_stack([probabilities.argmax(axis=1), probabilities.max(axis=1), corners])
        return rows[np.argsort(-rows[:, 1])[:_MAX_BOXES]].astype(np.float32)
