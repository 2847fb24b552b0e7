"""The causal network of iReason's sections 4.2 to 4.4."""

import torch
from torch import Tensor, nn

EMBEDDING_SIZE = 384  # The size of the encoder's vectors.
HIDDEN_SIZE = 32
VECTOR_INPUT_SIZE = 6 * EMBEDDING_SIZE  # The classifier inputs that precede the scalar features.
POSITION_FEATURES = slice(VECTOR_INPUT_SIZE, VECTOR_INPUT_SIZE + 7)  # Position and timing.


class Attention(nn.Module):
    """Equations 2 and 3: a two-layer network scores each row against a query."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(EMBEDDING_SIZE, HIDDEN_SIZE)
        self.row = nn.Linear(EMBEDDING_SIZE, HIDDEN_SIZE, bias=False)
        self.score = nn.Linear(HIDDEN_SIZE, 1, bias=False)
        # A fixed prior for rows similar to the query; the training set is too small to learn it.
        self.similarity_scale = nn.Parameter(torch.tensor(1.0))

    def forward(self, query: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the normalized weighted sum of `rows` for `query`, and the attention weights."""
        hidden_activations = torch.tanh(4 * (self.query(query)[:, None] + self.row(rows)))
        scores = (
            self.score(hidden_activations)[..., 0]
            + self.similarity_scale * (rows @ query[..., None])[..., 0]
        )
        mask = rows[..., 0] != 0
        weights = torch.softmax(scores - 1e4 * ~mask, -1) * mask
        return normalize_vectors((weights[:, None] @ rows)[:, 0]), weights


class CrossAttention(nn.Module):
    """Section 4.3: each event attends to the objects, and the result attends to its words."""

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", features.mean(0))
        self.register_buffer("spread", features.std(0))
        self.object_attention, self.word_attention = Attention(), Attention()

    def forward(
        self,
        cause: Tensor,
        effect: Tensor,
        objects: Tensor,
        competing_causes: Tensor,
        features: Tensor,
    ) -> tuple[Tensor, ...]:
        """Return the classifier's input, and the attention weights of both events' words and
        objects.
        """
        cause_embedding = normalize_vectors(cause.sum(1))
        cause_context, cause_object_weights = self.object_attention(cause_embedding, objects)
        effect_context, effect_object_weights = self.object_attention(
            normalize_vectors(effect.sum(1)), objects
        )
        cause_vector, cause_word_weights = self.word_attention(cause_context, cause)
        effect_vector, effect_word_weights = self.word_attention(effect_context, effect)
        vector_product, context_product = (
            cause_vector * effect_vector,
            cause_context * effect_context,
        )
        classifier_inputs = [
            part / 2 for part in (cause_vector, effect_vector, cause_context, effect_context)
        ]
        classifier_inputs += [cause_embedding - competing_causes, 4 * vector_product]
        classifier_inputs += [
            torch.where(features.isnan(), 0, (features - self.mean) / self.spread)
        ]
        for product, typical_cosine in ((vector_product, 0.4), (context_product, 0.9)):
            cosine = product.sum(1, keepdim=True)
            classifier_inputs += [4 * (cosine - typical_cosine) * (cosine != 0)]
        return (
            torch.cat(classifier_inputs, 1),
            cause_word_weights,
            effect_word_weights,
            (cause_object_weights + effect_object_weights) / 2,
        )


class CausalNetwork(nn.Module):
    """Section 4.4's classifier, with two heads: same sequence, and causal within one."""

    def __init__(self, attention: CrossAttention, classifier: nn.Linear, margin: float) -> None:
        super().__init__()
        self.attention, self.classifier, self.margin = attention, classifier, margin

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """Return the link probabilities and the attention weights for a batch of `inputs`."""
        pairs, *attention_weights = self.attention(*inputs)
        # Events without text provide no evidence of being unrelated.
        has_no_words = (attention_weights[0].sum(1) * attention_weights[1].sum(1)) == 0
        probability = compute_probability(self.classifier(pairs), self.margin + 10 * has_no_words)
        return probability, *attention_weights


def compute_probability(logits: Tensor, margin: Tensor | float) -> Tensor:
    """Convert `logits` to link probabilities, with `margin` added to the relatedness logit.

    Unrelated events stay below 0.5 and keep their relative order.
    """
    related_logits, causal_logits = logits.unbind(1)
    causal_probability, unrelated_probability = (
        torch.sigmoid(causal_logits),
        torch.sigmoid(-3 * (related_logits + margin)),
    )
    return causal_probability - 0.85 * unrelated_probability * torch.relu(causal_probability - 0.4)


def normalize_vectors(vectors: Tensor) -> Tensor:
    """Scale `vectors` to unit length along the last axis."""
    return vectors / torch.sqrt((vectors * vectors).sum(-1, keepdim=True) + 1e-8)
