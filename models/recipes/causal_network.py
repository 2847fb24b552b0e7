"""Train the causal network and write it as ONNX, with its cross-validated figures beside it.

It reads text with the installed compact pack's models, exactly as the program does. Run it in
the program's own environment, with torch and scikit-learn added:

    python models/recipes/causal_network.py mecd-train.jsonl ecare-train.jsonl
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from causal_examples import (
    ExampleKind,
    TrainingExample,
    generate_sentence_examples,
    generate_video_examples,
    load_sequences,
)
from causal_model import CausalNetwork, CrossAttention, compute_probability
from causal_training import (
    SENTENCE_PAIRS,
    build_input_tensors,
    compute_features,
    fit_attention,
    fit_classifier,
)
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from sceneproof.causality.options import LINKS
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.onnx.causal_network import NETWORK_PATH
from sceneproof.inference.packs.catalog import find_pack
from sceneproof.inference.roles import Models

FOLD_COUNT = 4
HELD_OUT_PAIRS = 2000
# The maximum fraction of pairs from unrelated videos that may be linked.
MAX_FALSE_LINK_RATES = {"unrelated_linked_alone": 0.05, "unrelated_linked_among_others": 0.09}


def fit_network(
    examples: Sequence[TrainingExample], sentences: Sequence[Sequence[TrainingExample]]
) -> tuple[CrossAttention, nn.Linear]:
    """Fit the attention and the classifier to `examples` and the e-CARE pairs in `sentences`."""
    attention = fit_attention(examples, sentences)
    sentence_features = compute_features(
        attention,
        [example for example_pair in sentences[:SENTENCE_PAIRS] for example in example_pair],
    )
    return attention, fit_classifier(
        compute_features(attention, examples), examples, sentence_features
    )


def compute_metrics(
    logits: Tensor, examples: Sequence[TrainingExample], margin: float
) -> dict[str, float]:
    """Return accuracy, AUC and false-link rates of `logits` on `examples` at `margin`."""
    scores = compute_probability(logits, margin).numpy()
    kinds, labels = np.array([(example.kind, example.causal) for example in examples]).T
    is_linked, is_video = scores >= LINKS.threshold, kinds == ExampleKind.VIDEO
    positive_scores, negative_scores = scores[kinds == ExampleKind.COMMON_SENSE].reshape(-1, 2).T
    return {
        "mecd_accuracy": float((is_linked == labels)[is_video].mean()),
        "mecd_auc": float(roc_auc_score(labels[is_video], scores[is_video])),
        "unrelated_linked_alone": float(is_linked[kinds == ExampleKind.UNRELATED_PAIR].mean()),
        "unrelated_linked_among_others": float(is_linked[kinds == ExampleKind.UNRELATED].mean()),
        "ecare_pair_accuracy": float((positive_scores > negative_scores).mean()),
    }


def train_network(videos_path: Path, pairs_path: Path, models: Models, output_path: Path) -> None:
    """Cross-validate and train the network, and write it and its metrics to `output_path`."""
    encoder = models.encoder
    torch.set_num_threads(1)  # The batches are too small to benefit from more threads.
    rng = Random(0)
    sequences = load_sequences(videos_path, encoder)
    # Each fold samples unrelated events from its own videos to prevent leakage across folds.
    folds = [
        list(generate_video_examples(sequences[fold::FOLD_COUNT], rng))
        for fold in range(FOLD_COUNT)
    ]
    sentences = list(
        generate_sentence_examples(load_sequences(pairs_path, encoder), sequences, rng)
    )
    examples, logits = [], []
    for fold, held_out in enumerate(folds):
        training_examples = [
            example
            for fold_examples in folds
            if fold_examples is not held_out
            for example in fold_examples
        ]
        attention, classifier = fit_network(training_examples, sentences[:-HELD_OUT_PAIRS])
        test_examples = held_out + [
            example
            for example_pair in sentences[-HELD_OUT_PAIRS:][fold::FOLD_COUNT]
            for example in example_pair
        ]
        examples += test_examples
        logits.append(classifier(compute_features(attention, test_examples)))
    base_logits = torch.cat(logits)
    margin = find_max_margin(base_logits, examples)
    all_examples = [example for fold in folds for example in fold]
    network = CausalNetwork(*fit_network(all_examples, sentences), margin)
    export_network(network, build_input_tensors(examples[:4]), output_path)
    report = compute_metrics(base_logits, examples, margin)
    output_path.with_suffix(".json").write_text(json.dumps(report, indent=2) + "\n")


def find_max_margin(logits: Tensor, examples: Sequence[TrainingExample]) -> float:
    """Return the largest margin at which `examples` stay within `MAX_FALSE_LINK_RATES`."""
    metrics_by_margin = {
        step / 20: compute_metrics(logits, examples, step / 20) for step in range(-80, 41)
    }
    return max(
        margin
        for margin, metrics in metrics_by_margin.items()
        if all(metrics[name] <= max_rate for name, max_rate in MAX_FALSE_LINK_RATES.items())
    )


def export_network(
    network: CausalNetwork, example_inputs: dict[str, Tensor], output_path: Path
) -> None:
    """Write `network` as ONNX to `output_path`, traced on `example_inputs`."""
    axes = {name: {0: "pairs"} for name in example_inputs}
    for name in ("cause", "effect", "objects"):
        axes[name][1] = f"{name}_rows"
    torch.onnx.export(
        network.eval(),
        tuple(example_inputs.values()),
        output_path,
        input_names=list(example_inputs),
        output_names=["probability", "on_cause", "on_effect", "on_objects"],
        dynamic_axes=axes,
        dynamo=False,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the causal network.")
    parser.add_argument("videos", type=Path, help="MECD's training split, as batch rows")
    parser.add_argument("pairs", type=Path, help="e-CARE's training split, as batch rows")
    parser.add_argument("--output", type=Path, default=NETWORK_PATH)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        models = LoadedModels(find_pack("compact"), Path(cache))
        train_network(arguments.videos, arguments.pairs, models, arguments.output)
