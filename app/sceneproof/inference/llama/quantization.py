"""Quantization of a GGUF file by llama.cpp."""

import ctypes
from pathlib import Path
from typing import Any

import llama_cpp

from sceneproof.domain.errors import ModelError
from sceneproof.inference.hardware.threads import get_thread_count
from sceneproof.inference.llama import devices


def quantize_to_q4(input_path: Path, output_path: Path) -> None:
    """Write the model at `input_path` to `output_path` as Q4_0, the fastest 4-bit type on a CPU."""
    devices.initialize_backend()
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype, options.nthread = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0, get_thread_count()
    pointer: Any = ctypes.byref(options)
    if llama_cpp.llama_model_quantize(bytes(input_path), bytes(output_path), pointer):
        raise ModelError(
            f"llama.cpp could not quantize {input_path}. Check the free disk space and memory."
        )
