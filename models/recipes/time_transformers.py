"""The peer of `tests/benchmarks/peers_transformers.py`, which runs it in the recipes' environment.

For each line on standard input, a role and how to run it, it prints the seconds that it took.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, SiglipVisionModel


@torch.inference_mode()
def serve_requests(directory: Path, nli_model: str, embedding_model: str) -> None:
    """For each "ROLE DTYPE" line on stdin, run that model on the inputs in `directory`.

    Prints the elapsed seconds.
    """
    pairs = json.loads((directory / "pairs.json").read_bytes())
    pixels = torch.from_numpy(np.load(directory / "frames.npy")).permute(0, 3, 1, 2) / 127.5 - 1
    tokenizer = AutoTokenizer.from_pretrained(nli_model)
    for line in sys.stdin:
        role, dtype_name = line.split()
        dtype = getattr(torch, dtype_name)
        if role == "entailment":
            model = AutoModelForSequenceClassification.from_pretrained(nli_model, dtype=dtype)
            batches = [
                tokenizer(pairs[start : start + 5], padding=True, return_tensors="pt")
                for start in range(0, len(pairs), 5)
            ]
        else:
            model = SiglipVisionModel.from_pretrained(embedding_model, dtype=dtype)
            batches = [{"pixel_values": chunk} for chunk in pixels.to(dtype).split(6)]
        model(**batches[0])
        start_time = time.monotonic()
        for batch in batches:
            model(**batch)
        print(time.monotonic() - start_time, flush=True)


if __name__ == "__main__":
    serve_requests(Path(sys.argv[1]), *sys.argv[2:])
