"""A DeBERTa-v3 classifier, written so that its exported graph does little work.

transformers' own graph scores every token against all 512 relative positions in each layer, and
computes the whole last layer. This one uses only the positions that a text has, and in the last
layer only the token that is classified. Its logits are the same.
"""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification

_MAX_TOKENS = 512


class Classifier(nn.Module):
    def __init__(self, checkpoint_directory: Path) -> None:
        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(
            checkpoint_directory, dtype=torch.float32
        ).eval()
        self.head_count = self.model.config.num_attention_heads
        half_bucket_count = self.model.config.position_buckets // 2
        # The position table row for each distance from -511 to 511; large distances share a row.
        distance = torch.arange(1 - _MAX_TOKENS, _MAX_TOKENS)
        log_distance_fraction = torch.log(distance.abs() / half_bucket_count) / math.log(
            (_MAX_TOKENS - 1) / half_bucket_count
        )
        log_bucket = (
            torch.ceil(log_distance_fraction * (half_bucket_count - 1)) + half_bucket_count
        ) * distance.sign()
        bucket = torch.where(distance.abs() <= half_bucket_count, distance, log_bucket).long()
        self.register_buffer(
            "rows", (bucket + 2 * half_bucket_count).clamp(0, 4 * half_bucket_count - 1)
        )

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return the classification logits for `input_ids` under `attention_mask`."""
        backbone = self.model.deberta
        states = backbone.embeddings.LayerNorm(backbone.embeddings.word_embeddings(input_ids))
        token_indexes = torch.arange(input_ids.shape[1])
        rows = self.rows[token_indexes[:, None] - token_indexes[None, :] + _MAX_TOKENS - 1]
        min_row, max_row = rows.min(), rows.max()
        padding = (attention_mask[:, None, None, :].float() - 1) * 1e4
        positions = backbone.encoder.LayerNorm(backbone.encoder.rel_embeddings.weight)[None]
        expanded_shape = (input_ids.shape[0], self.head_count, -1, -1)
        by_query, by_key = (
            (rows - min_row).expand(expanded_shape),
            (rows - min_row).t().expand(expanded_shape),
        )
        for layer in backbone.encoder.layer:
            self_attention = layer.attention.self
            query_states = states
            if layer is backbone.encoder.layer[-1]:
                query_states, by_query, by_key = states[:, :1], by_query[:, :, :1], by_key[..., :1]
            query, key = (
                self._split_heads(self_attention.query_proj(query_states)),
                self._split_heads(self_attention.key_proj(states)),
            )
            position_keys, position_queries = (
                self._split_heads(project(positions)).transpose(2, 3)[..., min_row : max_row + 1]
                for project in (self_attention.key_proj, self_attention.query_proj)
            )
            scores = (
                query @ key.transpose(2, 3)
                + (query @ position_keys).gather(3, by_query)
                + (key @ position_queries).gather(3, by_key).transpose(2, 3)
            )
            weights = (
                scores / math.sqrt(3 * self_attention.attention_head_size) + padding
            ).softmax(3)
            context = (
                (weights @ self._split_heads(self_attention.value_proj(states)))
                .transpose(1, 2)
                .flatten(2)
            )
            states = layer.attention.output(context, query_states)
            states = layer.output(layer.intermediate(states), states)
        return self.model.classifier(functional.gelu(self.model.pooler.dense(states[:, 0])))

    def _split_heads(self, states: Tensor) -> Tensor:
        width = self.model.config.hidden_size // self.head_count
        return states.reshape(states.shape[0], -1, self.head_count, width).transpose(1, 2)


def export_graph(checkpoint_directory: Path, output_path: Path) -> None:
    """Check the model in `checkpoint_directory` against transformers, and write it as ONNX."""
    classifier = Classifier(checkpoint_directory).eval()
    ids = torch.randint(5, 1000, (2, 200))
    mask = torch.ones_like(ids)
    mask[1, 150:] = 0
    with torch.no_grad():
        expected = classifier.model(input_ids=ids, attention_mask=mask).logits
        torch.testing.assert_close(classifier(ids, mask), expected, atol=1e-3, rtol=0)
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        classifier,
        (ids[:, :20], mask[:, :20]),
        output_path,
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
        do_constant_folding=False,
        opset_version=18,
        dynamo=False,
    )
