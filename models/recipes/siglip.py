"""SigLIP as two graphs, one for images and one for texts. Each gives unit vectors."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import SiglipModel

GRAPHS = ("image.onnx", "text.onnx")


class _Tower(nn.Module):
    def __init__(self, tower: nn.Module) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the unit-length embeddings of `inputs`."""
        return nn.functional.normalize(self.tower(inputs).pooler_output, dim=1)


@torch.no_grad()
def export_graphs(checkpoint_directory: Path, output_directory: Path) -> None:
    """Write the image and text encoders in `checkpoint_directory` to `output_directory`."""
    model = SiglipModel.from_pretrained(checkpoint_directory, attn_implementation="eager").eval()
    inputs = {"pixels": torch.rand(2, 3, 224, 224), "tokens": torch.randint(5, 1000, (2, 64))}
    towers = (model.vision_model, model.text_model)
    for graph, tower, (name, example) in zip(GRAPHS, towers, inputs.items(), strict=True):
        torch.onnx.export(
            _Tower(tower).eval(),
            (example,),
            str(output_directory / graph),
            input_names=[name],
            output_names=["vectors"],
            dynamic_axes={name: {0: "rows"}, "vectors": {0: "rows"}},
            do_constant_folding=False,
            opset_version=20,
            dynamo=False,
        )
