"""Frames as pieces of a prompt. The vision encoder runs once for each, and its output is cached."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from sceneproof.domain.video import Image, Picture
from sceneproof.inference.cache import FrameCache
from sceneproof.inference.llama.model import Tile
from sceneproof.inference.llama.prefix_cache import PromptElement
from sceneproof.inference.llama.projector import Projector, Size
from sceneproof.inference.roles import Floats
from sceneproof.inference.vision_constants import FRAME_SIDE_PIXELS

_SIZE_STEP = 32  # Pixels.


class FrameEncoder:
    """Resizes frames, runs `encode_image` on them, and caches the output under `version`."""

    def __init__(
        self,
        projector: Projector,
        encode_image: Callable[[Image], Floats],
        cache: FrameCache,
        version: str,
    ) -> None:
        self.projector, self.encode_image = projector, encode_image
        self._cache, self._version = cache, version

    def embed_frame(self, picture: Picture) -> list[PromptElement]:
        """Return the tokens and tiles that represent `picture` in a prompt."""

        def compute_encoding() -> Floats:
            image = picture.load()
            image_size = self._select_size(image.shape[1] / image.shape[0])
            resized_image = cv2.resize(image, image_size, interpolation=cv2.INTER_AREA).astype(
                np.uint8
            )
            return np.append(np.array(image_size, np.float32), self.encode_image(resized_image))

        entry = self._cache.get_or_compute(f"{self._version}/sized/{picture.key}", compute_encoding)
        return self.projector.fill_layout(picture.key, (int(entry[0]), int(entry[1])), entry[2:])

    def _select_size(self, aspect_ratio: float) -> Size:
        factor = np.clip(aspect_ratio, 1 / 4, 4) ** 0.5 if self._keeps_aspect_ratio else 1
        width, height = FRAME_SIDE_PIXELS * factor, FRAME_SIDE_PIXELS / factor
        return round(width / _SIZE_STEP) * _SIZE_STEP, round(height / _SIZE_STEP) * _SIZE_STEP

    @cached_property
    def _keeps_aspect_ratio(self) -> bool:
        """False for a projector that stretches every image to a square."""
        half_count, full_count = (
            sum(
                len(element)
                for element in self.projector.get_layout(image_size)
                if isinstance(element, Tile)
            )
            for image_size in (
                (FRAME_SIDE_PIXELS, FRAME_SIDE_PIXELS // 2),
                (FRAME_SIDE_PIXELS, FRAME_SIDE_PIXELS),
            )
        )
        return half_count < full_count
