"""A chat model's vision encoder on llama.cpp, and the layout of a frame in its prompts."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from llama_cpp import mtmd_cpp

from sceneproof.domain.errors import ModelError
from sceneproof.domain.video import Image
from sceneproof.inference.hardware.device import OUT_OF_MEMORY, Device
from sceneproof.inference.hardware.threads import get_thread_count
from sceneproof.inference.llama.model import Llama, Tile, select_flash_attention
from sceneproof.inference.roles import Floats

Size: TypeAlias = tuple[int, int]  # Width and height.


class Projector:
    """The vision encoder at `path` for the model `llama`. It is loaded on first use."""

    def __init__(self, llama: Llama, path: Path) -> None:
        self._llama, self.path = llama, path
        self._context: Any = None
        self._is_out_of_gpu_memory = False
        self._layouts: dict[Size, list[int | Tile]] = {}

    @property
    def device(self) -> Device:
        """The device on which the encoder runs. Reading it loads the encoder."""
        self._load_context()
        model = self._llama.device
        if self._is_on_gpu:
            return Device(model.backend, model.detail.rpartition(",")[0].partition(" and ")[0])
        return Device(remark=OUT_OF_MEMORY if self._is_out_of_gpu_memory else model.remark)

    def get_layout(self, size: Size) -> list[int | Tile]:
        """Return the tokens and empty tiles that represent an image of `size` pixels."""
        if size not in self._layouts:
            with self._tokenize_image(size, None) as chunks:
                self._layouts[size] = [
                    element for chunk in chunks for element in self._convert_chunk(chunk)
                ]
        return self._layouts[size]

    def fill_layout(self, key: str, size: Size, encoding: Floats) -> list[int | Tile]:
        """Return the layout for `size`, with the rows of `encoding` in tiles named after `key`."""
        elements, rows = (
            list(self.get_layout(size)),
            encoding.reshape(-1, self._llama.embedding_width),
        )
        for index, element in enumerate(elements):
            if isinstance(element, Tile):
                elements[index] = replace(
                    element, key=f"{key}/{index}", values=rows[: len(element)]
                )
                rows = rows[len(element) :]
        return elements

    def encode_image(self, image: Image) -> Floats:
        """Return the embeddings of all tiles of `image`."""
        rows = []
        with self._tokenize_image((image.shape[1], image.shape[0]), image) as chunks:
            for tile in filter(_is_tile, chunks):
                if mtmd_cpp.mtmd_encode_chunk(self._context, tile):
                    break
                shape = (mtmd_cpp.mtmd_input_chunk_get_n_tokens(tile), self._llama.embedding_width)
                output: Any = mtmd_cpp.mtmd_get_output_embd(self._context)
                rows.append(np.ctypeslib.as_array(output, shape).copy())
            else:
                return np.concatenate(rows)
        self._fall_back_to_cpu(f"There is too little memory to run {self.path}.")
        return self.encode_image(image)

    @property
    def _is_on_gpu(self) -> bool:
        return self._llama.memory_config.gpu_fraction > 0 and not self._is_out_of_gpu_memory

    def _load_context(self) -> None:
        while not self._context:
            options = mtmd_cpp.mtmd_context_params_default()
            options.use_gpu, options.n_threads = self._is_on_gpu, get_thread_count()
            options.flash_attn_type = select_flash_attention(self._is_on_gpu)
            options.warmup = options.print_timings = False
            model = self._llama.run_with_fallback(lambda: self._llama.model)
            self._context = mtmd_cpp.mtmd_init_from_file(bytes(self.path), model, options)
            self._llama.register_unload_callback(self._free_context)
            if not self._context or not mtmd_cpp.mtmd_support_vision(self._context):
                self._fall_back_to_cpu(
                    f"{self.path} is not the vision projector of {self._llama.path.name}, or there "
                    "is too little memory for it."
                )

    def _free_context(self) -> None:
        if self._context:
            mtmd_cpp.mtmd_free(self._context)
        self._context = None

    def _fall_back_to_cpu(self, error_message: str) -> None:
        self._free_context()
        if not self._is_on_gpu:
            raise ModelError(error_message)
        self._is_out_of_gpu_memory = True

    @contextmanager
    def _tokenize_image(self, size: Size, image: "Image | None") -> Iterator[list[Any]]:
        self._load_context()
        pixels: Any = None
        if image is not None:
            pixels = np.ascontiguousarray(image).ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
        bitmap: Any = mtmd_cpp.mtmd_bitmap_init(*size, pixels)
        chunks: Any = mtmd_cpp.mtmd_input_chunks_init()
        try:
            marker = mtmd_cpp.mtmd_default_marker()
            text: Any = ctypes.byref(mtmd_cpp.mtmd_input_text(marker, len(marker), False, True))
            bitmaps = (mtmd_cpp.mtmd_bitmap_p_ctypes * 1)(bitmap)
            if mtmd_cpp.mtmd_tokenize(self._context, chunks, text, bitmaps, 1):
                raise ModelError(f"{self.path} cannot take an image of {size[0]} by {size[1]}.")
            chunk_count = mtmd_cpp.mtmd_input_chunks_size(chunks)
            parts = [mtmd_cpp.mtmd_input_chunks_get(chunks, index) for index in range(chunk_count)]
            # For small images, SmolVLM's slices are upscaled crops of its last tile.
            yield parts[-3:] if self._is_sliced(parts) else parts
        finally:
            mtmd_cpp.mtmd_input_chunks_free(chunks)
            mtmd_cpp.mtmd_bitmap_free(bitmap)

    def _is_sliced(self, chunks: list[Any]) -> bool:
        previous_tokens = (
            _get_chunk_tokens(chunks[-3]) if len(chunks) > 3 and not _is_tile(chunks[-3]) else [-1]
        )
        return self._llama.vocabulary.get_token_text(previous_tokens[-1]) == "<global-img>"

    def _convert_chunk(self, chunk: Any) -> list[int] | list[Tile]:
        if not _is_tile(chunk):
            tokens = _get_chunk_tokens(chunk)
            after_slices = self._llama.vocabulary.get_token_text(tokens[-1]) == "<global-img>"
            return tokens[-2:] if after_slices else tokens
        token_count = mtmd_cpp.mtmd_input_chunk_get_n_tokens(chunk)
        positions = np.add.outer([[0], [1]], np.arange(token_count))
        if mtmd_cpp.mtmd_decode_use_mrope(self._context):
            image: Any = mtmd_cpp.mtmd_input_chunk_get_tokens_image(chunk)
            get_position: Any = mtmd_cpp.mtmd_image_tokens_get_decoder_pos
            coordinates = [
                [get_position(image, start, index) for index in range(token_count)]
                for start in (0, 1)
            ]
            positions = np.array(
                [[(point.t, point.y, point.x, point.z) for point in row] for row in coordinates]
            ).mT
        span = mtmd_cpp.mtmd_input_chunk_get_n_pos(chunk)
        causal = not mtmd_cpp.mtmd_decode_use_non_causal(self._context, chunk)
        return [Tile("", np.empty((token_count, 0), np.float32), positions, span, causal)]


def _is_tile(chunk: Any) -> bool:
    return bool(mtmd_cpp.mtmd_input_chunk_get_type(chunk) == mtmd_cpp.MTMD_INPUT_CHUNK_TYPE_IMAGE)


def _get_chunk_tokens(chunk: Any) -> list[int]:
    token_count: Any = ctypes.c_size_t()
    tokens: Any = mtmd_cpp.mtmd_input_chunk_get_tokens_text(chunk, ctypes.pointer(token_count))
    return list(tokens[: token_count.value])
