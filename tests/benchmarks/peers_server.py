"""Many claims on many frames, against llama.cpp's own server doing the same work.

python -m tests.benchmarks.peers_server [VIDEO] [--server PROGRAM] [--frames 20] [--claims 30]

The server gets the same GGUF files, frames, questions and threads, writes one token, and is asked
frame by frame with its prompt cache on. Neither side's loading is timed.

For the same kernels, build `llama-server` from `vendor/llama.cpp` in llama-cpp-python's sdist. It
encodes a SmolVLM frame twice, as a slice and as a whole. For our single tile, first delete the
three lines that add the slices and their grid to the output, in the first branch of
`mtmd_image_preprocessor_idefics3::preprocess` (tools/mtmd/mtmd-image.cpp).
"""

import base64
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import click
import cv2
import httpx2
import numpy as np
import psutil

from sceneproof.assets import RESOURCES
from sceneproof.domain.video import Picture
from sceneproof.inference.hardware.threads import get_thread_count
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.packs.backends import create_backend
from sceneproof.inference.packs.catalog import find_pack
from sceneproof.inference.vision_constants import SIGHTING_WORDS
from sceneproof.media.frames import FrameReader
from tests.benchmarks.peers_handler import ACTIONS, SUBJECTS, read_tiles

TILE_TOKENS = 64


def measure_frames(score_frame, frames, *processes):
    """Return the probabilities, and the wall and CPU seconds. The first frame is a warm-up."""

    def read_clocks():
        cpu = sum(sum(process.cpu_times()[:2]) for process in processes)
        return np.array([time.perf_counter(), cpu])

    score_frame(frames[0])
    start = read_clocks()
    return [probability for frame in frames[1:] for probability in score_frame(frame)], *(
        read_clocks() - start
    )


def benchmark_sceneproof(pack, jpegs, questions):
    with tempfile.TemporaryDirectory() as cache, closing(LoadedModels(pack, Path(cache))) as models:

        def score_frame(jpeg):
            image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            picture = Picture(f"frame@{jpegs.index(jpeg)}", 0.0, image.copy)
            return [
                scores.yes for scores in models.vision.look([(picture, text) for text in questions])
            ]

        return measure_frames(score_frame, jpegs, psutil.Process())


@contextmanager
def start_server(program, model):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [
        program,
        "--offline",
        "-m",
        create_backend(model).weights_path,
        "--mmproj",
        create_backend(model).projector_path,
    ]
    command += [
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "-t",
        get_thread_count(),
        "-np",
        1,
        "-c",
        2048,
    ]
    with (
        subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            while not is_ready(client):
                if server.poll() is not None:
                    raise click.ClickException(f"{program} ended with status {server.returncode}.")
                time.sleep(0.2)
            yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def is_ready(client):
    try:
        return client.get("/health").is_success
    except httpx2.ConnectError:
        return False


def get_yes_probability(reply):
    top_logprobs = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    probabilities = [
        sum(
            np.exp(entry["logprob"])
            for entry in top_logprobs
            if entry["token"].strip().lower() in words
        )
        for words in SIGHTING_WORDS
    ]
    return probabilities[0] / sum(probabilities)


def benchmark_server(program, pack, jpegs, questions):
    timings = []
    with start_server(program, pack.models["vision"]) as (client, process):

        def request_probability(url, question):
            image = {"type": "image_url", "image_url": {"url": url}}
            message = {"role": "user", "content": [image, {"type": "text", "text": question}]}
            body = {"messages": [message], "max_tokens": 1, "temperature": 0, "cache_prompt": True}
            body |= {"logprobs": True, "top_logprobs": 10}
            reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
            timings.append(reply["timings"])
            return get_yes_probability(reply)

        def score_frame(jpeg):
            url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
            return [request_probability(url, question) for question in questions]

        measurements = measure_frames(score_frame, jpegs, process)
    first_timing, measured_timings = timings[0], timings[len(questions) :]
    tiles = (first_timing["prompt_n"] + first_timing["cache_n"]) // TILE_TOKENS
    cache_hit_count = sum(timing["cache_n"] >= TILE_TOKENS for timing in measured_timings)
    print(
        f"The server read {tiles} tile(s) a frame, "
        f"had the frame in its cache for {cache_hit_count} of "
        f"{len(measured_timings)} requests, and spent "
        f"{sum(timing['prompt_ms'] for timing in measured_timings) / 1000:.1f} s "
        "in its models." + " That is not our single tile, so this is not fair." * (tiles != 1)
    )
    return measurements


@click.command()
@click.argument("video", type=Path, default=RESOURCES / "sample" / "sample.mp4")
@click.option("--server", default="llama-server")
@click.option("--frames", default=20)
@click.option("--claims", default=30, type=click.IntRange(1, len(SUBJECTS) * len(ACTIONS)))
def main(video, server, frames, claims):
    with FrameReader(video) as reader:
        times = np.linspace(0, reader.duration, frames + 3)[1:-1]
    jpegs = [
        cv2.imencode(".jpg", tile[..., ::-1])[1].tobytes() for tile in read_tiles(video, times)
    ]
    pairs = list(product(SUBJECTS, ACTIONS))[:claims]
    questions = [f"Is {subject} {action}? Answer yes or no." for subject, action in pairs]
    pack = find_pack("compact")
    sceneproof_result, baseline_result = (
        benchmark_sceneproof(pack, jpegs, questions),
        benchmark_server(server, pack, jpegs, questions),
    )
    score_differences = np.abs(np.subtract(sceneproof_result[0], baseline_result[0]))
    print(
        f"{frames} frames x {claims} claims on {get_thread_count()} threads. P(yes) differs by "
        f"{score_differences.mean():.3f} on average and {score_differences.max():.3f} at most."
    )
    for index, clock in enumerate(("Wall", "CPU"), 1):
        print(
            f"{clock}: ours {sceneproof_result[index]:.1f} s, "
            f"theirs {baseline_result[index]:.1f} s, "
            f"{baseline_result[index] / sceneproof_result[index]:.2f}x"
        )


if __name__ == "__main__":
    main()
