"""The backends, each of which installs and loads one kind of model, and their registry.

Each imports its runtime only when it builds or loads a model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from sceneproof.inference.hardware.device import Device
from sceneproof.inference.packs.model_spec import GGUF_BUILD, SERVER_BUILD, ModelSpec

if TYPE_CHECKING:
    from sceneproof.inference.cache import FrameCache
    from sceneproof.inference.chat_roles import BatchChatModel
    from sceneproof.inference.llama.chat_model import LlamaChatModel
    from sceneproof.inference.llama.model import Llama
    from sceneproof.inference.onnx.smolvlm import OnnxSmolVlm

SERVER_DEVICE_NAME = "Server"  # The name of the device on which a served model runs.
_PROJECTOR_PART = "vision_projector"
_MIN_CAPABLE_WEIGHT_BYTES = 2e9  # The weight size of about three billion parameters at four bits.


class ModelHost(Protocol):
    """What a backend may use of the pack into which it loads a model."""

    resources: ExitStack  # Closed with the pack.
    prompt_states_directory: Path

    @property
    def frame_cache(self) -> "FrameCache":
        """The disk cache of results for frames."""

    def load_role(self, role: str) -> Any:
        """Return the pack's model for `role`."""


class Backend(ABC):
    """Installs and runs `model`. Creating one reads no file."""

    is_calibrated: ClassVar = True  # If False, the self-check fits thresholds for the model's pack.
    disk_factor: ClassVar = 1.0  # The peak disk use of an install, relative to the download.

    def __init__(self, model: ModelSpec) -> None:
        self.model = model

    @property
    def is_capable(self) -> bool:
        """Whether the model can be given whole scenes, several frames and harder tasks."""
        return False

    @abstractmethod
    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Turn the downloaded files into those that are run, and return the names of these."""

    @abstractmethod
    def load_role(self, role: str, host: ModelHost) -> Any:
        """Return the implementation of `role`."""

    @abstractmethod
    def locate_parts(self, role: str, host: ModelHost) -> dict[str, tuple[Path, Device]]:
        """Return the file and the device of each part of the model in `role`, by part name."""


class OnnxBackend(Backend):
    """Binds a publisher's weights to a shipped graph, and runs it on ONNX Runtime."""

    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Bind and quantize the weights as the model's `build` specifies."""
        from sceneproof.inference.packs import onnx_build

        onnx_build.build_onnx_model(
            self.model.name, source_directory, output_directory, build_type=self.model.build
        )
        return _list_files(output_directory)

    def load_role(self, role: str, host: ModelHost) -> Any:
        """Return the ONNX model for `role`."""
        from sceneproof.inference.onnx import t5, text_models

        # Imported lazily, because both load OpenCV, which dialogue queries do not need.
        if role == "detector":
            from sceneproof.inference.onnx.detector import OnnxDetector

            return OnnxDetector(self.model.directory, host.frame_cache)
        if role == "embedder":
            from sceneproof.inference.onnx.embedder import OnnxEmbedder

            return OnnxEmbedder(self.model.directory)
        classes: dict[str, Callable[[Path], Any]] = {
            **dict.fromkeys(("language", "rewriter"), t5.T5),
            "entailment": text_models.OnnxEntailer,
            "ranker": text_models.OnnxRanker,
            "encoder": text_models.OnnxEncoder,
        }
        return classes[role](self.model.directory)

    def locate_parts(self, role: str, host: ModelHost) -> dict[str, tuple[Path, Device]]:
        """Return the model's graph and its device. Only CUDA needs a load."""
        from sceneproof.inference.onnx.session import has_cuda
        from sceneproof.inference.onnx.speech_decoder import WhisperDecoder
        from sceneproof.inference.onnx.webgpu import read_selected_device

        directory = self.model.directory
        graph_path = max(directory.glob("*.onnx"))
        device = read_selected_device(graph_path) or Device()
        if has_cuda():
            runner = WhisperDecoder(directory) if role == "speech" else host.load_role(role).session
            device = runner.device
        return {role: (graph_path, device)}


class SpeakerEncoderBackend(OnnxBackend):
    """Writes the graph of the speaker encoder, which has no shipped one."""

    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Write the graph, with its weights, into `output_directory`."""
        from sceneproof.inference.packs import voice_build

        voice_build.build_speaker_encoder(self.model.name, source_directory, output_directory)
        return _list_files(output_directory)

    def load_role(self, role: str, host: ModelHost) -> Any:
        """Return the speaker encoder."""
        from sceneproof.inference.onnx.speaker_encoder import OnnxVoiceEncoder

        return OnnxVoiceEncoder(self.model.directory)


class TfliteBackend(Backend):
    """Runs MediaPipe's published TFLite files, unchanged, on LiteRT."""

    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Move the downloaded files into `output_directory`, without their parent directories."""
        for file in self.model.files:
            (source_directory / file.name).rename(output_directory / Path(file.name).name)
        return _list_files(output_directory)

    def load_role(self, role: str, host: ModelHost) -> Any:
        """Return the networks for `role`."""
        from sceneproof.inference.tflite.faces import MediaPipeFaces
        from sceneproof.inference.tflite.pose import MediaPipePose

        classes: dict[str, Callable[[Path], Any]] = {"faces": MediaPipeFaces, "pose": MediaPipePose}
        return classes[role](self.model.directory)

    def locate_parts(self, role: str, host: ModelHost) -> dict[str, tuple[Path, Device]]:
        """Return the landmark network of `role`, which always runs on the CPU."""
        pattern = f"{role.removesuffix('s')}_landmark*.tflite"
        return {
            role: (max(self.model.directory.rglob(pattern), default=self.model.directory), Device())
        }


class ChatBackend(Backend):
    """The base of backends whose `ChatModel` also takes the language and vision roles."""

    is_calibrated = False
    _chat_model: "BatchChatModel | None" = None

    @abstractmethod
    def create_chat_model(self, host: ModelHost) -> "BatchChatModel":
        """Load the model, and register what must be closed with the `resources` of `host`."""

    def load_role(self, role: str, host: ModelHost) -> Any:
        """Return the chat model, or an adapter over it. All roles share one loaded model."""
        from sceneproof.inference.chat_roles import ChatLanguage, ChatVision

        self._chat_model = self._chat_model or self.create_chat_model(host)
        adapter = {"language": ChatLanguage, "vision": ChatVision}.get(role)
        return adapter(self._chat_model) if adapter else self._chat_model


class ServerBackend(ChatBackend):
    """Sends prompts to an OpenAI-compatible server."""

    @property
    def is_capable(self) -> bool:
        """True, since a server does not report the size of its model."""
        return True

    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Return no names, since the model's files are on the server."""
        return []

    def create_chat_model(self, host: ModelHost) -> "BatchChatModel":
        """Create the client, which sends nothing before the first prompt."""
        from sceneproof.inference.server.chat_model import ServerChatModel

        assert self.model.server
        chat_model = ServerChatModel(
            self.model.server,
            lambda: host.load_role("rewriter"),
            self.model.directory / "fingerprint",
            takes_frames="vision" in self.model.roles,
        )
        return host.resources.enter_context(closing(chat_model))

    def locate_parts(self, role: str, host: ModelHost) -> dict[str, tuple[Path, Device]]:
        """Return the server's host as the device of `role`."""
        assert self.model.server
        return {role: (self.model.directory, Device(SERVER_DEVICE_NAME, self.model.server.host))}


class LlamaBackend(ChatBackend):
    """Runs published GGUF files, unchanged, on llama.cpp."""

    context_tokens: ClassVar = 8192

    @property
    def is_capable(self) -> bool:
        """Whether the weights, without the projector, are those of a large model."""
        shards = self.model.files[:-1] if self.projector_path else self.model.files
        return sum(file.size for file in shards) >= _MIN_CAPABLE_WEIGHT_BYTES

    @cached_property
    def weights_path(self) -> Path:
        """The GGUF file, or its first shard."""
        return self.model.directory / self._get_file_names()[0]

    @cached_property
    def projector_path(self) -> Path | None:
        """The GGUF file of the vision encoder, if the model has the vision role."""
        has_vision = "vision" in self.model.roles
        return self.model.directory / self._get_file_names()[-1] if has_vision else None

    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Move the downloaded files into `output_directory`. The user's own stay where they are."""
        for file in self.model.files if self.model.repository else ():
            (output_directory / file.name).parent.mkdir(parents=True, exist_ok=True)
            (source_directory / file.name).rename(output_directory / file.name)
        return self._get_file_names()

    def create_chat_model(self, host: ModelHost) -> "LlamaChatModel":
        """Load the weights, leaving GPU memory for the projector."""
        from sceneproof.inference.llama.chat_model import LlamaChatModel
        from sceneproof.inference.llama.frame_encoder import FrameEncoder
        from sceneproof.inference.llama.model import Llama
        from sceneproof.inference.llama.projector import Projector
        from sceneproof.inference.llama.state_store import StateStore

        reserved_bytes = self.projector_path.stat().st_size if self.projector_path else 0
        llama = Llama(self.weights_path, self.context_tokens, reserved_bytes)
        host.resources.callback(llama.close)
        state_store = StateStore(host.prompt_states_directory, self.model.version)
        if not self.projector_path:
            return LlamaChatModel(llama, None, state_store=state_store)
        projector, runtime = Projector(llama, self.projector_path), self._create_runtime(llama)
        encode_image = runtime.encode_image if runtime else projector.encode_image
        encoder = FrameEncoder(projector, encode_image, host.frame_cache, self.model.directory.name)
        return LlamaChatModel(llama, encoder, runtime, state_store)

    def locate_parts(self, role: str, host: ModelHost) -> dict[str, tuple[Path, Device]]:
        """Return the weights and, for the vision role, the projector. Only a GPU needs a load."""
        from sceneproof.inference.llama import devices

        chat: Any = self.load_role("chat", host) if devices.list_gpus() else None
        parts = {role: (self.weights_path, chat.llama.device if chat else Device())}
        if role == "vision" and self.projector_path:
            device = chat.frame_encoder.projector.device if chat else Device()
            parts[_PROJECTOR_PART] = self.projector_path, device
        return parts

    def _get_file_names(self) -> list[str]:
        return [file.name for file in self.model.files]

    def _create_runtime(self, llama: "Llama") -> "OnnxSmolVlm | None":
        """Return a faster runtime for the same weights, or None to use llama.cpp's."""
        return None


class SmolLm3Backend(LlamaBackend):
    """Converts SmolLM3's safetensors to a 4-bit GGUF file."""

    is_calibrated = True
    disk_factor = 2.3  # The download, its unquantized GGUF, and the result.

    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Write the GGUF file into `output_directory`."""
        from sceneproof.inference.packs import gguf_build

        gguf_build.build_smollm3(source_directory, output_directory)
        return _list_files(output_directory)

    def _get_file_names(self) -> list[str]:
        return ["model.gguf"]


class SmolVlmBackend(LlamaBackend):
    """Converts SmolVLM's safetensors to GGUF files for a GPU, and to ONNX graphs for a CPU."""

    is_calibrated, context_tokens = True, 2048

    def build_files(self, source_directory: Path, output_directory: Path) -> list[str]:
        """Write the files of both runtimes into `output_directory`."""
        from sceneproof.inference.packs import gguf_build

        gguf_build.build_smolvlm(source_directory, output_directory)
        return _list_files(output_directory)

    def _get_file_names(self) -> list[str]:
        return ["model.gguf", "projector.gguf"]

    def _create_runtime(self, llama: "Llama") -> "OnnxSmolVlm | None":
        from sceneproof.inference.onnx.smolvlm import OnnxSmolVlm

        return (
            None
            if llama.memory_config.gpu_fraction
            else OnnxSmolVlm(self.model.directory, llama.vocabulary)
        )


# By the `build` of a catalog entry, which is part of the hash in the model's directory name.
BACKENDS: dict[str, type[Backend]] = {
    "onnx": OnnxBackend,
    "onnx-8bit": OnnxBackend,
    "onnx-int8": OnnxBackend,
    "onnx-voice": SpeakerEncoderBackend,
    "tflite": TfliteBackend,
    GGUF_BUILD: LlamaBackend,
    "smollm3-gguf-q4": SmolLm3Backend,
    "smolvlm-onnx-gguf": SmolVlmBackend,
    SERVER_BUILD: ServerBackend,
}


def create_backend(model: ModelSpec) -> Backend:
    """Return the registered backend for `model`."""
    return BACKENDS[model.build](model)


def _list_files(directory: Path) -> list[str]:
    return [path.name for path in directory.iterdir()]
