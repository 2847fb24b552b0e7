"""Fitting the causal network: its attention by gradient descent, then its classifier exactly."""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from causal_examples import UNKNOWN_LABEL, ExampleKind, TrainingExample
from causal_model import POSITION_FEATURES, VECTOR_INPUT_SIZE, CrossAttention
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from sceneproof.inference.onnx.causal_network import build_inputs

TRAINING_STEPS = 300
SENTENCE_PAIRS = 4000  # The number of e-CARE pairs used to fit the classifier.
SENTENCE_WEIGHT = 0.08  # The sample weight of an e-CARE pair; a video pair has weight 1.
TRUNCATED_WEIGHT = 0.05
TRUE_CAUSE_WEIGHT = 4.0
INVERSE_L2_PENALTY = 0.2  # The inverse of the classifier's L2 penalty.


def build_input_tensors(examples: Sequence[TrainingExample]) -> dict[str, Tensor]:
    """Return the attention module's input tensors for `examples`, by name."""
    arrays = build_inputs([example.pair for example in examples])
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def fit_attention(
    examples: Sequence[TrainingExample], sentences: Sequence[Sequence[TrainingExample]]
) -> CrossAttention:
    """Train the attention on `examples` and `sentences`, with a temporary classifier."""
    torch.manual_seed(0)
    rng = Random(0)
    features = torch.stack([torch.from_numpy(example.pair.features) for example in examples])
    attention = CrossAttention(features)
    classifier = nn.Linear(VECTOR_INPUT_SIZE + features.shape[1] + 2, 2)
    optimiser = torch.optim.AdamW([*attention.parameters(), *classifier.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, TRAINING_STEPS)
    for _ in range(TRAINING_STEPS):
        minibatch = rng.sample(examples, 64)
        logits, labels = (
            classifier(attention(**build_input_tensors(minibatch))[0]),
            _build_labels(minibatch),
        )
        loss = binary_cross_entropy_with_logits(logits, labels, _build_weights(minibatch))
        minibatch = [
            example for example_pair in rng.sample(sentences, 48) for example in example_pair
        ]
        logits = classifier(attention(**build_input_tensors(minibatch))[0])
        loss -= SENTENCE_WEIGHT * logsigmoid(logits[::2] - logits[1::2]).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return attention.requires_grad_(False)


def compute_features(attention: CrossAttention, examples: Sequence[TrainingExample]) -> Tensor:
    """Return the classifier's input for each of `examples`, computed by `attention`."""
    minibatches = [examples[start : start + 32] for start in range(0, len(examples), 32)]
    return torch.cat([attention(**build_input_tensors(minibatch))[0] for minibatch in minibatches])


def fit_classifier(
    pairs: Tensor, examples: Sequence[TrainingExample], sentences: Tensor
) -> nn.Linear:
    """Fit both heads to the features `pairs` of `examples` by full-batch logistic regression.

    With so few labels, minibatch noise costs a point of AUC. `sentences` alternates a causal pair
    and its non-causal alternative. For a linear model, ranking the two equals classifying their
    difference, in which the bias cancels.
    """
    sentence_differences = nn.functional.pad(sentences[::2] - sentences[1::2], (0, 1))
    rows = torch.cat([nn.functional.pad(pairs, (0, 1), value=3), 2 * sentence_differences])
    labels = torch.cat([_build_labels(examples), torch.ones(len(sentence_differences), 2)])
    weights = torch.cat(
        [_build_weights(examples), torch.full((len(sentence_differences), 2), SENTENCE_WEIGHT)]
    )
    coefficients = []
    for head in range(2):
        mask = weights[:, head] > 0
        design_matrix = rows[mask]
        if head == 0:  # Adjacency is no evidence of belonging to one sequence.
            design_matrix[:, POSITION_FEATURES] = 0
        regression = LogisticRegression(
            C=INVERSE_L2_PENALTY, fit_intercept=False, max_iter=300, tol=3e-4
        )
        regression.fit(
            design_matrix.numpy(), labels[mask, head].numpy(), weights[mask, head].numpy()
        )
        coefficients.append(regression.coef_[0])
    parameters = torch.from_numpy(np.array(coefficients, np.float32))
    classifier = nn.Linear(pairs.shape[1], 2)
    classifier.load_state_dict({"weight": parameters[:, :-1], "bias": 3 * parameters[:, -1]})
    return classifier.requires_grad_(False)


def _build_labels(examples: Sequence[TrainingExample]) -> Tensor:
    return torch.tensor(
        [(example.related, example.causal) for example in examples], dtype=torch.float32
    )


def _build_weights(examples: Sequence[TrainingExample]) -> Tensor:
    causal_weight_by_kind = {ExampleKind.VIDEO: 1.0, ExampleKind.TRUNCATED: TRUNCATED_WEIGHT}
    return torch.tensor(
        [
            (_get_relatedness_weight(example), causal_weight_by_kind.get(example.kind, 0.0))
            for example in examples
        ]
    )


def _get_relatedness_weight(example: TrainingExample) -> float:
    """Return the relatedness head's weight, highest for a true cause in a video."""
    if example.kind == ExampleKind.VIDEO:
        return TRUE_CAUSE_WEIGHT * example.causal
    return float(example.causal == UNKNOWN_LABEL)
