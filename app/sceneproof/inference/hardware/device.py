"""The device on which a model runs."""

from dataclasses import dataclass

OUT_OF_MEMORY = "The GPU has too little free memory for all of this model."


@dataclass(frozen=True, slots=True)
class Device:
    """A compute backend, with details and any reason why a GPU is not fully used."""

    backend: str = "CPU"  # Or a GPU backend, such as CUDA, Metal or Vulkan.
    detail: str = ""
    remark: str = ""  # Why a GPU that the runtime can use is not used, or only in part.
