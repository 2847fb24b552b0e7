"""Many claims on many frames, against llama-cpp-python's chat handler called once for each pair.

python tests/benchmarks/peers_handler.py [--frames 20] [--claims 30] [--handler-calls N] [VIDEO]
"""

import base64
import ctypes
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

import click
import cv2
import llama_cpp
import numpy as np
from llama_cpp import mtmd_cpp
from llama_cpp.llama_chat_format import MTMDChatHandler

from sceneproof.assets import RESOURCES
from sceneproof.domain.video import Picture
from sceneproof.inference.hardware.threads import get_thread_count
from sceneproof.inference.llama.devices import list_gpus
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.packs.backends import create_backend
from sceneproof.inference.packs.catalog import find_pack
from sceneproof.media.frames import FrameReader

SUBJECTS = ("a dog", "a woman", "a man", "a cat", "a child", "someone")
ACTIONS = ("sitting down", "near a table", "holding a ball", "running outside", "asleep on a sofa")
REPLIES = (("Yes", "yes"), ("No", "no"), ("Not", "not", "Unknown", "unknown"))


class SingleTileMtmd:
    """An mtmd proxy that drops the slice which duplicates the tile of the whole frame.

    The handler would otherwise encode two tiles where Sceneproof encodes one.
    """

    def __init__(self, prefix_tokens):
        self.prefix_tokens = (llama_cpp.llama_token * len(prefix_tokens))(*prefix_tokens)
        self.tile_count, self.first_chunk = 0, None

    def __getattr__(self, name):
        return getattr(mtmd_cpp, name)

    def mtmd_input_chunks_get(self, chunks, index):
        chunk = mtmd_cpp.mtmd_input_chunks_get(chunks, index)
        self.first_chunk = chunk if index == 0 else self.first_chunk
        return None if index in (1, 2) else chunk

    def mtmd_input_chunk_get_tokens_text(self, chunk, count):
        if chunk != self.first_chunk:
            return mtmd_cpp.mtmd_input_chunk_get_tokens_text(chunk, count)
        ctypes.cast(count, ctypes.POINTER(ctypes.c_size_t))[0] = len(self.prefix_tokens)
        return self.prefix_tokens

    def mtmd_helper_eval_chunk_single(self, *arguments):
        self.tile_count += 1
        return mtmd_cpp.mtmd_helper_eval_chunk_single(*arguments)


class BaselineHandler:
    def __init__(self, model):
        handler = MTMDChatHandler(str(create_backend(model).projector_path), verbose=False)
        self.llama = llama_cpp.Llama(
            str(create_backend(model).weights_path),
            chat_handler=handler,
            n_gpu_layers=-1,
            flash_attn=bool(list_gpus()),
            n_threads=get_thread_count(),
            n_threads_batch=get_thread_count(),
            verbose=False,
        )
        prefix_tokens = b"<|im_start|>User:<fake_token_around_image><global-img>"
        self.mtmd = handler._mtmd_cpp = SingleTileMtmd(
            self.llama.tokenize(prefix_tokens, False, True)
        )
        self.reply_tokens = [
            [self.llama.tokenize(f" {word}".encode(), False)[0] for word in words]
            for words in REPLIES
        ]

    def get_yes_probability(self, url, question):
        """Return P(yes) from the first token's logits, which is faster than log-probabilities."""
        reply_logits = []

        def record_logits(_, logits):
            reply_logits.append(
                [np.logaddexp.reduce(logits[tokens]) for tokens in self.reply_tokens]
            )
            return logits

        content = [{"type": "image_url", "image_url": url}, {"type": "text", "text": question}]
        self.llama.create_chat_completion(
            [{"role": "user", "content": content}],
            max_tokens=1,
            temperature=0,
            logits_processor=llama_cpp.LogitsProcessorList([record_logits]),
        )
        return float(np.exp(reply_logits[0][0] - np.logaddexp.reduce(reply_logits[0])))


def read_tiles(video, times):
    with FrameReader(video) as reader:
        images = [reader.get_frame_at(time_seconds).to_image() for time_seconds in times]
    return [cv2.resize(image, (512, 512), interpolation=cv2.INTER_AREA) for image in images]


def encode_data_url(tile):
    """As BMP, which is lossless and the quickest to read."""
    bitmap = cv2.imencode(".bmp", tile[..., ::-1])[1]
    return f"data:image/bmp;base64,{base64.b64encode(bitmap).decode()}"


def time_call(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def benchmark_sceneproof(pack, tiles, questions):
    """Return the probabilities, the seconds with and without encoding, and the device."""
    pictures = [Picture(f"frame@{index}", index, tile.copy) for index, tile in enumerate(tiles)]
    with tempfile.TemporaryDirectory() as cache, closing(LoadedModels(pack, Path(cache))) as models:
        vision = models.vision

        def score_frames(frames):
            step = vision.frames_at_once
            calls = [
                product(frames[index : index + step], questions)
                for index in range(0, len(frames), step)
            ]
            return [
                vision_result.yes for call in calls for vision_result in vision.look(list(call))
            ]

        warm_up = [replace(pictures[0], key="warm-up")]
        score_frames(warm_up)
        probabilities, cold_seconds = time_call(lambda: score_frames(pictures))
        vision.look([(warm_up[0], questions[0])])  # Evicts all frames from the model context.
        _, cached_seconds = time_call(lambda: score_frames(pictures))
        return (
            probabilities,
            cold_seconds,
            cached_seconds,
            vision.model.frame_encoder.projector.device,
        )


def compare_backends(video, frames, claims, handler_calls=None):
    """Return rows of a description, Sceneproof's seconds and the baseline's seconds."""
    with FrameReader(video) as reader:
        times = np.linspace(0, reader.duration, frames + 2)[1:-1]
    pack, tiles = find_pack("compact"), read_tiles(video, times)
    pairs = list(product(SUBJECTS, ACTIONS))[:claims]
    questions = [f"Is {subject} {action}? Answer yes or no." for subject, action in pairs]
    probabilities, cold_seconds, cached_seconds, device = benchmark_sceneproof(
        pack, tiles, questions
    )

    handler = BaselineHandler(pack.models["vision"])
    calls = list(product(map(encode_data_url, tiles), questions))
    call_indexes = np.unique(
        np.linspace(0, len(calls) - 1, handler_calls or len(calls)).round()
    ).astype(int)
    handler.get_yes_probability(*calls[0])
    baseline, elapsed_seconds = time_call(
        lambda: [handler.get_yes_probability(*calls[index]) for index in call_indexes]
    )
    assert handler.mtmd.tile_count == len(call_indexes) + 1, (
        "The handler must encode one tile a call."
    )
    probability_differences = np.abs(np.array(probabilities)[call_indexes] - baseline)
    print(
        f"On {device.detail or device.backend}, {get_thread_count()} threads. The handler made "
        f"{len(call_indexes)} of {len(calls)} calls, "
        f"at {elapsed_seconds / len(call_indexes):.3f} s each. Its P(yes) "
        f"differs from ours by {probability_differences.mean():.4f} on average "
        f"and {probability_differences.max():.4f} at most."
    )
    baseline_seconds, description = (
        elapsed_seconds * len(calls) / len(call_indexes),
        f"{frames} frames x {len(questions)} claims",
    )
    return [
        (description, cold_seconds, baseline_seconds),
        (f"{description}, encodings cached", cached_seconds, baseline_seconds),
    ]


def print_table(rows):
    print(f"{'Work':46}{'Ours':>9}{'Against':>11}{'Ratio':>9}")
    for description, elapsed_seconds, baseline_seconds in rows:
        print(
            f"{description:46}{elapsed_seconds:7.2f} s{baseline_seconds:9.2f} s"
            f"{baseline_seconds / elapsed_seconds:8.1f}x"
        )


@click.command()
@click.argument("video", type=Path, default=RESOURCES / "sample" / "sample.mp4")
@click.option("--frames", default=20)
@click.option("--claims", default=30, type=click.IntRange(1, len(SUBJECTS) * len(ACTIONS)))
@click.option("--handler-calls", type=int, help="Make only so many, and scale their time.")
def main(**arguments):
    print_table(compare_backends(**arguments))


if __name__ == "__main__":
    main()
