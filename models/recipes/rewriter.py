"""Train the rewriter: a low-rank adapter on flan-t5-base. Then run `export_graphs.py rewriter`.

python models/recipes/rewriter.py ECARE_EXPLANATIONS.jsonl CIRCA.tsv STEPS

It goes on from the shipped adapter. Delete that to start afresh.
"""

import sys
from pathlib import Path

import torch
from rewriter_examples import Examples
from safetensors.torch import load_file, save_file
from t5 import ADAPTER, adapted_layers
from torch import Tensor, nn
from transformers import AutoTokenizer, T5ForConditionalGeneration

BASE = "google/flan-t5-base"
TARGET = Path(__file__).resolve().parents[1] / "shipped" / "rewriter" / ADAPTER
RANK, BATCH, RATE = 8, 12, 1.5e-3


class LowRank(nn.Module):
    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen, self.weight = frozen, frozen.weight
        self.down = nn.Parameter(torch.randn(RANK, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, RANK))

    def forward(self, states: Tensor) -> Tensor:
        return self.frozen(states) + states @ self.down.t() @ self.up.t()


def train(examples: Examples, steps: int) -> None:
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    model = T5ForConditionalGeneration.from_pretrained(BASE, dtype=torch.bfloat16).eval()
    model.requires_grad_(False)
    layers = {name: LowRank(layer) for name, layer in adapted_layers(model)}
    for name, layer in layers.items():
        model.set_submodule(name, layer)
    learnt = {
        f"{n}.{part}": getattr(it, part) for n, it in layers.items() for part in ("down", "up")
    }
    for name, values in load_file(TARGET).items() if TARGET.exists() else ():
        learnt[name].data = values.float()
    optimizer = torch.optim.AdamW(learnt.values(), RATE, weight_decay=0.0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 30, 1 - step / steps)
    )
    losses = []
    for step in range(1, steps + 1):
        prompts, replies = zip(*examples.batch(BATCH), strict=True)
        inputs = tokenizer(prompts, text_target=replies, padding=True, return_tensors="pt")
        inputs["labels"][inputs["labels"] == tokenizer.pad_token_id] = -100
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(**inputs, use_cache=False).loss
        loss.backward()
        nn.utils.clip_grad_norm_(learnt.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 50 == 0:
            print(f"step {step}: loss {sum(losses[-50:]) / 50:.3f}", flush=True)
    TARGET.parent.mkdir(exist_ok=True)
    save_file({name: values.detach().half() for name, values in learnt.items()}, TARGET)


if __name__ == "__main__":
    ecare, circa, steps = sys.argv[1:]
    train(Examples(Path(ecare), Path(circa), seed=int(steps)), int(steps))
