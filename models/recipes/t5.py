"""T5 as two graphs: one reads a batch of prompts, and one writes on from what it has kept."""

from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers import T5ForConditionalGeneration

ADAPTER = "adapter.safetensors"
_FARTHEST = 128  # Greater distances share its position bias.


def adapted_layers(model: nn.Module) -> list[tuple[str, nn.Linear]]:
    layers = model.named_modules()
    return [(name, it) for name, it in layers if isinstance(it, nn.Linear) and name != "lm_head"]


class _Adapted(nn.Module):
    """ONNX Runtime folds this sum when the model is installed."""

    def __init__(self, down: Tensor, up: Tensor) -> None:
        super().__init__()
        self.down, self.up = nn.Parameter(down.float()), nn.Parameter(up.float())

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


class _Half(nn.Module):
    def __init__(self, model: T5ForConditionalGeneration, stack: nn.Module) -> None:
        super().__init__()
        self.model, self.config = model, model.config
        self.attention = stack.block[0].layer[0].SelfAttention
        buckets = self.attention._relative_position_bucket(
            torch.arange(-_FARTHEST, _FARTHEST + 1), bidirectional=not stack.is_decoder
        )
        self.register_buffer("buckets", buckets)

    def bias(self, distances: Tensor) -> Tensor:
        buckets = self.buckets[distances.clamp(-_FARTHEST, _FARTHEST) + _FARTHEST]
        return self.attention.relative_attention_bias(buckets).permute(2, 0, 1)[None]

    def heads(self, states: Tensor) -> Tensor:
        shape = (states.shape[0], -1, self.config.num_heads, self.config.d_kv)
        return states.reshape(shape).transpose(1, 2)

    def attend(
        self, attention: nn.Module, states: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> Tensor:
        weights = (self.heads(attention.q(states)) @ keys.transpose(2, 3) + bias).softmax(3)
        return attention.o((weights @ values).transpose(1, 2).flatten(2))

    def feed_forward(self, layer: nn.Module, states: Tensor) -> Tensor:
        dense, normed = layer.DenseReluDense, layer.layer_norm(states)
        gate = nn.functional.gelu(dense.wi_0(normed), approximate="tanh")
        return states + dense.wo(gate * dense.wi_1(normed))


def _padding(mask: Tensor) -> Tensor:
    return (mask[:, None, None, :].float() - 1) * 1e9


class Reader(_Half):
    """Gives the keys and the values that each layer of the writer attends to."""

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        places, states = torch.arange(tokens.shape[1]), self.model.shared(tokens)
        bias = self.bias(places[None, :] - places[:, None]) + _padding(mask)
        for block in self.model.encoder.block:
            own, normed = block.layer[0].SelfAttention, block.layer[0].layer_norm(states)
            keys, values = self.heads(own.k(normed)), self.heads(own.v(normed))
            states = states + self.attend(own, normed, keys, values, bias)
            states = self.feed_forward(block.layer[1], states)
        states = self.model.encoder.final_layer_norm(states)
        crossing = (block.layer[1].EncDecAttention for block in self.model.decoder.block)
        return tuple(self.heads(part(states)) for it in crossing for part in (it.k, it.v))


class Writer(_Half):
    """One prompt's keys and values serve any number of rows."""

    def forward(self, tokens: Tensor, mask: Tensor, *kept: Tensor) -> tuple[Tensor, ...]:
        read, past = kept[: len(kept) // 2], kept[len(kept) // 2 :]
        places, states = torch.arange(past[0].shape[2] + tokens.shape[1]), self.model.shared(tokens)
        distances = places[None, :] - places[past[0].shape[2] :, None]
        bias, padding = self.bias(distances) - 1e9 * (distances > 0).float(), _padding(mask)
        present: list[Tensor] = []
        for at, block in enumerate(self.model.decoder.block):
            own, normed = block.layer[0].SelfAttention, block.layer[0].layer_norm(states)
            present.append(torch.cat([past[2 * at], self.heads(own.k(normed))], 2))
            present.append(torch.cat([past[2 * at + 1], self.heads(own.v(normed))], 2))
            states = states + self.attend(own, normed, present[-2], present[-1], bias)
            crossing, normed = block.layer[1].EncDecAttention, block.layer[1].layer_norm(states)
            states = states + self.attend(crossing, normed, read[2 * at], read[2 * at + 1], padding)
            states = self.feed_forward(block.layer[2], states)
        return self.model.lm_head(self.model.decoder.final_layer_norm(states)), *present


def _names(prefix: str, count: int) -> Iterator[str]:
    return (f"{prefix}.{at}" for at in range(count))


@torch.no_grad()
def export(checkout: Path, folder: Path, adapter: Path) -> None:
    model = T5ForConditionalGeneration.from_pretrained(checkout).eval()
    if adapter.exists():
        learnt = load_file(adapter)
        for name, layer in adapted_layers(model):
            change = _Adapted(learnt[f"{name}.down"], learnt[f"{name}.up"])
            parametrize.register_parametrization(layer, "weight", change)
    reader, writer = Reader(model, model.encoder).eval(), Writer(model, model.decoder).eval()
    prompt, reply = torch.randint(5, 1000, (2, 140)), torch.randint(5, 1000, (2, 3))
    mask = torch.ones_like(prompt)
    mask[1, 100:] = 0
    read = reader(prompt, mask)
    _, *past = writer(reply[:, :1], mask, *read, *(it[:, :, :0] for it in read))
    expected = model(prompt, mask, decoder_input_ids=reply).logits[:, 1:]
    found = writer(reply[:, 1:], mask, *read, *past)[0]
    torch.testing.assert_close(found, expected, atol=1e-2, rtol=0)

    reads, pasts, presents = (list(_names(it, len(read))) for it in ("read", "past", "present"))
    axes = {"tokens": {0: "rows", 1: "tokens"}, "mask": {0: "prompts", 1: "length"}}
    axes |= {name: {0: "prompts", 2: "length"} for name in reads}
    axes |= {name: {0: "rows", 2: "written"} for name in pasts}
    for half, name, arguments, inputs, outputs in (
        (reader, "encoder", (prompt, mask), [], reads),
        (writer, "decoder", (reply, mask, *read, *past), reads + pasts, ["logits", *presents]),
    ):
        names = ["tokens", "mask", *inputs]
        torch.onnx.export(
            half,
            arguments,
            str(folder / f"{name}.onnx"),
            input_names=names,
            output_names=outputs,
            dynamic_axes={name: axes[name] for name in names},
            do_constant_folding=False,
            opset_version=20,
            dynamo=False,
        )
