"""Compares the NLI model and the frame embedder with transformers on the CPU, in alternating runs.

python -m tests.benchmarks.peers_transformers SCENE.mp4 RECIPES_PYTHON
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from sceneproof.domain.video import Picture
from sceneproof.inference.packs.catalog import find_pack
from sceneproof.media.frames import FrameReader
from sceneproof.service.worker.resources import Resources

BENCHMARK_DIRECTORY = Path(__file__).parent
BASELINE_SCRIPT = BENCHMARK_DIRECTORY.parents[1] / "models" / "recipes" / "time_transformers.py"
DTYPES = ("float32", "bfloat16")


def load_claim_pairs(count):
    rows = map(
        json.loads, (BENCHMARK_DIRECTORY / "sets" / "dialogue-test.jsonl").read_bytes().splitlines()
    )
    return [(row["dialogue"], row["claim"]) for row in rows if "claim" in row][:count]


def time_batches(function, items, batch_size):
    function(items[:batch_size])
    start_time = time.monotonic()
    for index in range(0, len(items), batch_size):
        function(items[index : index + batch_size])
    return time.monotonic() - start_time


def main(scene, python, directory):
    pairs, specs = load_claim_pairs(30), find_pack("compact").models
    with FrameReader(Path(scene)) as reader:
        frames = [
            cv2.resize(reader.get_frame_at(2 * index).to_image((448, 448)), (224, 224))
            for index in range(24)
        ]
    (directory / "pairs.json").write_text(json.dumps(pairs))
    np.save(directory / "frames.npy", np.stack(frames))
    pictures = [
        Picture(str(index), index, lambda image=image: image) for index, image in enumerate(frames)
    ]
    models = Resources(directory).load_pack()
    workloads = {
        "entailment": (models.entailment.entail, pairs, 5),
        "embedder": (models.embedder.embed_pictures, pictures, 6),
    }
    command = [python, BASELINE_SCRIPT, directory, *(specs[role].repository for role in workloads)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def time_baseline(role, dtype):
            print(role, dtype, file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        for role, workload in workloads.items():
            runs = [
                (time_batches(*workload), *(time_baseline(role, dtype) for dtype in DTYPES))
                for _ in range(3)
            ]
            median_seconds, *baseline_times = map(median, zip(*runs, strict=True))
            comparisons = (
                f"{dtype} {baseline_seconds:.2f} s ({baseline_seconds / median_seconds:.1f}×)"
                for dtype, baseline_seconds in zip(DTYPES, baseline_times, strict=True)
            )
            print(
                f"{role}, {len(workload[1])} inputs: {median_seconds:.2f} s; "
                f"transformers in {', '.join(comparisons)}"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(*sys.argv[1:], Path(temporary_directory))
