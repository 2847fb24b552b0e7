"""SmolVLM on ONNX Runtime, whose 8-bit kernels are the faster ones on a CPU."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from sceneproof.domain.video import Image
from sceneproof.inference.llama.decoding import Prompt, group_prompt_elements
from sceneproof.inference.llama.model import Tile
from sceneproof.inference.llama.sampling import Sampler, SamplingOptions
from sceneproof.inference.llama.vocabulary import Vocabulary
from sceneproof.inference.onnx.session import Session
from sceneproof.inference.roles import Floats

_MAX_TREE_TOKENS = 400  # Beyond this, attention costs more than evaluating a frame again.
_ROOT = -1


class OnnxSmolVlm:
    """The vision encoder and the `Decoder` of the SmolVLM graphs in `directory`."""

    def __init__(self, directory: Path, vocabulary: Vocabulary) -> None:
        self._directory, self._vocabulary = directory, vocabulary
        self._embeddings = np.load(directory / "embeddings.npy", mmap_mode="r")

    @cached_property
    def _encoder(self) -> Session:
        return Session(self._directory / "encoder.onnx", on_gpu=False)

    @cached_property
    def _decoder(self) -> Session:
        return Session(self._directory / "decoder.onnx", on_gpu=False)

    def encode_image(self, image: Image) -> Floats:
        """Return the embeddings of `image`, with one row for each token."""
        return np.asarray(self._encoder.run(None, {"pixels": image.astype(np.float32) / 255})[0])

    def compute_logits(self, prompts: Sequence[Prompt], tokens: Sequence[int]) -> Floats:
        """Return the logits of `tokens`, with one row for each of `prompts`."""
        logits = np.empty((len(prompts), len(tokens)), np.float32)
        for tree, end_nodes in self._build_trees(prompts):
            logits[list(end_nodes)] = tree.decode_pending(list(end_nodes.values()))[:, tokens]
        return logits

    def generate_replies(self, prompts: Sequence[Prompt], options: SamplingOptions) -> list[str]:
        """Return the reply to each of `prompts`, within the grammar and limits of `options`."""
        samplers = [Sampler(self._vocabulary, options, prompt.rank) for prompt in prompts]
        for tree, active_nodes in self._build_trees(prompts):
            while active_nodes:
                steps = list(
                    zip(
                        active_nodes.items(),
                        tree.decode_pending(list(active_nodes.values())),
                        strict=True,
                    )
                )
                active_nodes.clear()
                for (index, end_node), logits in steps:
                    if samplers[index].sample_token(logits):
                        active_nodes[index] = tree.append_part(
                            end_node, samplers[index].tokens[-1:]
                        )
        return [sampler.text for sampler in samplers]

    def _build_trees(
        self, prompts: Sequence[Prompt]
    ) -> Iterator[tuple["_PrefixTree", dict[int, int]]]:
        """Yield prefix trees of `prompts`, each with the last node of its prompts by their
        index.
        """
        prefixes = list(dict.fromkeys(prompt.prefix for prompt in prompts))
        order = sorted(
            (prefixes.index(prompt.prefix), list(prompt.suffix), index)
            for index, prompt in enumerate(prompts)
        )
        tree, end_nodes = _PrefixTree(self._decoder, self._embeddings), dict[int, int]()
        for *_, index in order:
            if len(tree) > _MAX_TREE_TOKENS:
                yield tree, end_nodes
                tree, end_nodes = _PrefixTree(self._decoder, self._embeddings), {}
            end_nodes[index] = _ROOT
            for part in (*group_prompt_elements(prompts[index].prefix), prompts[index].suffix):
                end_nodes[index] = tree.append_part(end_nodes[index], part)
        if end_nodes:
            yield tree, end_nodes


class _PrefixTree:
    """A trie of prompts, in which a node is a token or one row of a tile."""

    def __init__(self, decoder: Session, embeddings: Floats) -> None:
        self._decoder, self._embeddings = decoder, embeddings
        self._children: dict[tuple[int, object], int] = {}
        self._paths: dict[int, list[int]] = {_ROOT: []}  # Each node's ancestors, and itself.
        self._pending_rows: list[Floats] = []
        self._kv_cache = {
            name: np.empty((*shape[:2], 0, shape[3]), np.float32)
            for name, shape in decoder.inputs.items()
            if name.startswith("past")
        }

    def __len__(self) -> int:
        return len(self._children)

    def append_part(self, node: int, part: Sequence[int] | Tile) -> int:
        """Append `part` after `node`, and return the last node of `part`."""
        rows = part.values if isinstance(part, Tile) else self._embeddings[list(part)]
        keys = [part] * len(part) if isinstance(part, Tile) else part
        for key, row in zip(keys, rows, strict=True):
            parent, node = node, self._children.setdefault((node, key), len(self))
            if node not in self._paths:
                self._paths[node] = [*self._paths[parent], node]
                self._pending_rows.append(row)
        return node

    def decode_pending(self, end_nodes: Sequence[int]) -> Floats:
        """Evaluate the nodes added since the last call, and return the logits after `end_nodes`."""
        first_pending = len(self) - len(self._pending_rows)
        paths = [self._paths[node] for node in range(first_pending, len(self))]
        mask = np.full((len(paths), len(self)), -1e9, np.float32)
        for row, path in zip(mask, paths, strict=True):
            row[path] = 0
        feed = {
            "rows": np.array(self._pending_rows, np.float32),
            "positions": np.array([[len(path) - 1 for path in paths]], np.int64),
            "mask": mask,
            "ends": np.array(end_nodes, np.int64) - first_pending,
        }
        logits, *kv_cache = self._decoder.run(None, feed | self._kv_cache)
        self._kv_cache, self._pending_rows = dict(zip(self._kv_cache, kv_cache, strict=True)), []
        return np.asarray(logits)
