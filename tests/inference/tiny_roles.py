"""A pack with a tiny chat model, and frames to test it with."""

from contextlib import closing, contextmanager

import numpy as np

from sceneproof.domain.video import Picture
from sceneproof.inference.llama import devices
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.packs.catalog import Pack
from sceneproof.inference.packs.model_spec import ModelSpec, SourceFile
from tests.inference.tiny_models import write_chat_model

QUESTIONS = ["Is there a dog?", "Is there a door ajar?", "Is it night?", "Is it night?", "Why?"]


class TinyModels(LoadedModels):
    def get_model_directory(self, role):
        return self.pack.models[role].directory


@contextmanager
def load_tiny_models(directory, **options):
    """Yield the loaded models of a pack whose files are written into `directory`."""
    files = tuple(SourceFile(str(path), 0, "") for path in write_chat_model(directory, **options))
    model = ModelSpec("tiny", ("language", "vision"), "", "", "gguf", files)
    pack = Pack("tiny", "", {"language": model, "vision": model})
    with closing(TinyModels(pack, directory / "cache")) as models:
        yield models


def create_picture(seed, shape=(288, 512)):
    """Return a frame of random colour blocks, with `shape` as its height and width."""
    blocks = np.random.default_rng(seed).integers(256, size=(3, 4, 3), dtype=np.uint8)
    image = blocks.repeat(shape[0] // 3, axis=0).repeat(shape[1] // 4, axis=1)
    return Picture(f"clip@{seed}", seed, lambda: image)


def simulate_gpu(monkeypatch, free_bytes):
    """Report a GPU with `free_bytes`, so that work is batched as for one but runs on the CPU."""
    gpu = devices.Gpu("Vulkan", "Test GPU", int(free_bytes), 24 << 30)
    monkeypatch.setattr(devices, "list_gpus", lambda: [gpu])
