"""The index stage that describes a person by their clothes or head, never by their gender."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from sceneproof.domain.job import Job, Progress
from sceneproof.domain.people import expand_face_box
from sceneproof.domain.video import VideoSource, crop_picture
from sceneproof.indexing.people.appearance import CLOTHES_INDEX
from sceneproof.indexing.people.faces import FaceObservation
from sceneproof.indexing.people.grouping import PersonGroup
from sceneproof.indexing.stage import open_stage_cache
from sceneproof.inference.prompts import Prompts
from sceneproof.inference.roles import Embedder, Floats

_LOGIT_SCALE = 117.0  # SigLIP's learned temperature.
_MIN_PROBABILITY = 0.5
_MIN_VISIBLE_CLOTHES = 0.4  # The fraction of the chest that a description of clothes needs.


class DescriptionStage:
    """The `IndexStage` in which the embedder chooses among fixed descriptions."""

    name: ClassVar[str] = "descriptions"
    role: ClassVar[str] = "embedder"
    dependencies: ClassVar[tuple[str, ...]] = ("shots",)

    def __init__(
        self, embedder: Embedder, directory: Path | None, video_source: VideoSource
    ) -> None:
        self._embedder, self._video_source, self.version = embedder, video_source, embedder.version
        self._cache, self._prompts = open_stage_cache(self, directory), Prompts({})
        # The options' embeddings cost as much as seven people's, so all clips share them.
        self._text_cache = open_stage_cache(
            self, directory and directory.parent.with_name("prompts")
        )

    def build(self, group: PersonGroup) -> Job[str]:
        """Return a phrase such as "in the red jacket" for `group`, or "" if none is certain."""
        face = max(group.faces, key=_rate_view)
        if face.track.key not in self._cache.values:
            yield Progress("Describing the people")
            self._cache.add_entries({face.track.key: self._describe_face(face).encode()})
        return self._cache.values[face.track.key].decode()

    def _describe_face(self, face: FaceObservation) -> str:
        time, box = face.track.middle_sample
        picture = self._video_source.get_picture(time)
        shows_clothes = face.histograms[CLOTHES_INDEX].sum() >= _MIN_VISIBLE_CLOTHES
        crop = crop_picture(picture, expand_face_box(box, 0.55, 0.5, 2.0 if shows_clothes else 0.3))
        (vector,) = self._embedder.embed_pictures([crop])
        if shows_clothes and (
            colour := self._choose_option(vector, "clothing_colours", "wearing", "{} clothes")
        ):
            garment = self._choose_option(vector, "garments", "wearing", "a {}")
            return f"in the {colour} {garment}" if garment else f"in {colour}"
        feature = self._choose_option(vector, "head_features", "having", "{}")
        return feature and f"with {feature}"

    def _choose_option(self, vector: Floats, list_name: str, prompt: str, pattern: str) -> str:
        """Return the line of `list_name` that fits `vector` with `_MIN_PROBABILITY`, or ""."""
        options = self._prompts(list_name).splitlines()
        texts = [self._prompts(prompt, phrase=pattern.format(option)) for option in options]
        probabilities = softmax(_LOGIT_SCALE * self._embed_texts(texts) @ vector)
        return options[np.argmax(probabilities)] if probabilities.max() >= _MIN_PROBABILITY else ""

    def _embed_texts(self, texts: list[str]) -> Floats:
        if uncached_texts := [text for text in texts if text not in self._text_cache.values]:
            vectors = map(np.ndarray.tobytes, self._embedder.embed_texts(uncached_texts))
            self._text_cache.add_entries(dict(zip(uncached_texts, vectors, strict=True)))
        return np.stack(
            [np.frombuffer(self._text_cache.values[text], np.float32) for text in texts]
        )


def _rate_view(face: FaceObservation) -> float:
    """Prefer a long track that shows the clothes."""
    return float(face.histograms[CLOTHES_INDEX].sum() + 0.1) * min(face.track.seconds, 3.0)
