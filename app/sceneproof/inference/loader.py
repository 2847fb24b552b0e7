"""The loaded models of a pack. Each is imported and loaded on first use."""

import shutil
from contextlib import ExitStack, closing
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sceneproof.inference.packs.backends import Backend, ChatBackend, create_backend
from sceneproof.inference.packs.catalog import Pack
from sceneproof.inference.packs.install import verify_model_directory
from sceneproof.inference.packs.readiness import require_role

if TYPE_CHECKING:
    from sceneproof.inference import roles
    from sceneproof.inference.cache import FrameCache
    from sceneproof.inference.chat_model import ChatModel
    from sceneproof.inference.onnx.text_models import OnnxEncoder
    from sceneproof.inference.pose_protocol import PoseEstimator

_PROMPT_STATES_NAME = "prompt-states"


@dataclass(frozen=True, slots=True)
class Placement:
    """The file and the device of the model in one role."""

    role: str
    name: str
    path: Path
    device: str
    detail: str = ""
    remark: str = ""  # Why a GPU that is present is not used.


def delete_cached_frames(clip_id: str, cache_dir: Path) -> None:
    """Delete the models' results for the clip `clip_id` from the cache in `cache_dir`."""
    with closing(_open_cache(cache_dir)) as cache:
        cache.delete_clip(clip_id)


def delete_prompt_states(cache_dir: Path) -> None:
    """Delete all stored states of chat models in `cache_dir`, since any may hold a clip's text."""
    shutil.rmtree(cache_dir / _PROMPT_STATES_NAME, ignore_errors=True)


def _open_cache(cache_dir: Path) -> "FrameCache":
    from sceneproof.inference.cache import FrameCache

    return FrameCache(cache_dir / "frames")


def _declare_role(role: str) -> Any:
    """Return a property of `LoadedModels` that loads the model in `role` on first access."""
    return cached_property(lambda models: models._get_backend(role).load_role(role, models))


class LoadedModels:
    """The `Models` of `pack`, with a frame cache under `cache_dir`.

    With `requires_validation`, loading a role that is not ready raises `MissingModelError`.
    """

    language: "cached_property[roles.Language]" = _declare_role("language")
    rewriter: "cached_property[roles.Rewriter]" = _declare_role("rewriter")
    vision: "cached_property[roles.Vision]" = _declare_role("vision")
    entailment: "cached_property[roles.Entailer]" = _declare_role("entailment")
    ranker: "cached_property[roles.Ranker]" = _declare_role("ranker")
    encoder: "cached_property[OnnxEncoder]" = _declare_role("encoder")
    detector: "cached_property[roles.Detector]" = _declare_role("detector")
    embedder: "cached_property[roles.Embedder]" = _declare_role("embedder")
    voice: "cached_property[roles.VoiceEncoder]" = _declare_role("voice")
    faces: "cached_property[roles.FaceFinder]" = _declare_role("faces")
    pose: "cached_property[PoseEstimator]" = _declare_role("pose")

    def __init__(self, pack: Pack, cache_dir: Path, requires_validation: bool = False) -> None:
        self.pack, self.resources = pack, ExitStack()
        self._cache_dir, self._requires_validation = cache_dir, requires_validation
        self.prompt_states_directory = cache_dir / _PROMPT_STATES_NAME
        self._backends = {model: create_backend(model) for model in pack.unique_models}

    @property
    def capable(self) -> bool:
        """Whether the pack's chat model can be given whole scenes and several frames."""
        return self.pack.capable

    def close(self) -> None:
        """Free the chat models and close the frame cache."""
        self.resources.close()

    def get_model_directory(self, role: str) -> Path:
        """Return the directory of the model in `role`, after verifying its files."""
        if self._requires_validation:
            require_role(self.pack, role)
        return verify_model_directory(self.pack.models[role])

    def load_role(self, role: str) -> Any:
        """Return the model in `role`, which its backend loads on the first call."""
        return getattr(self, role)

    def locate_models(self) -> list[Placement]:
        """Return where each model runs. If there is a GPU, this loads the models."""
        return [
            Placement(part, model.name, path, *astuple(device))
            for role, model in self.pack.models.items()
            for part, (path, device) in self._get_backend(role).locate_parts(role, self).items()
        ]

    @cached_property
    def chat(self) -> "ChatModel | None":
        """The language model as a `ChatModel`, or None if its backend is not one."""
        is_chat_model = isinstance(self._backends[self.pack.models["language"]], ChatBackend)
        return self._get_backend("language").load_role("chat", self) if is_chat_model else None

    @cached_property
    def ocr(self) -> "roles.Ocr":
        """The OCR model, which is part of a Python package and so in no catalog entry."""
        from sceneproof.inference.onnx.ocr import RapidOcr

        return RapidOcr()

    @cached_property
    def frame_cache(self) -> "FrameCache":
        """The disk cache of the models' results for frames."""
        return self.resources.enter_context(closing(_open_cache(self._cache_dir)))

    def _get_backend(self, role: str) -> Backend:
        if self.pack.models[role].files:
            self.get_model_directory(role)
        return self._backends[self.pack.models[role]]
