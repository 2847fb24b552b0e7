import math
from dataclasses import replace
from types import SimpleNamespace

import pytest

from sceneproof.domain.errors import ModelError
from sceneproof.domain.job import run_to_completion
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.onnx.text_models import OnnxEntailer
from sceneproof.inference.packs import catalog, custom_packs
from sceneproof.inference.packs.install import install_pack
from sceneproof.service.worker.self_check.known_answers import run_self_check
from sceneproof.service.workspace import Workspace
from tests.inference.tiny_models import write_chat_model


@pytest.mark.parametrize("role", custom_packs.CHAT_ROLES)
@pytest.mark.parametrize("architecture", ["qwen35", "qwen3vl"])
def test_random_weights_fail_self_check(models_directory, tmp_path, architecture, role):
    weights, _ = write_chat_model(tmp_path / "random", architecture)
    pack = run_to_completion(
        custom_packs.add_gguf_pack(custom_packs.CustomModelRequest(str(weights)))
    )
    pack = replace(pack, models=dict.fromkeys(custom_packs.CHAT_ROLES, pack.custom_model))
    run_to_completion(install_pack(pack))
    with pytest.raises(ModelError, match="got only"):
        run_to_completion(run_self_check(pack, role))


def test_nan_scores_fail_self_check(monkeypatch):
    overflowing_model = SimpleNamespace(choose=lambda _, replies: [math.nan] * len(replies))
    monkeypatch.setattr(LoadedModels, "language", overflowing_model)
    with pytest.raises(ModelError, match="got only 0"):
        run_to_completion(run_self_check(catalog.find_pack("compact"), "language"))


@pytest.mark.models
def test_batch_dependent_scores_fail_self_check(monkeypatch):
    pack, entail = catalog.find_pack("compact"), OnnxEntailer.entail
    run_to_completion(install_pack(pack))
    run_to_completion(run_self_check(pack, "entailment"))

    def entail_with_batch_error(self, pairs):
        results = entail(self, pairs)
        return results if len(pairs) > 1 else [replace(results[0], entails=-0.7)]

    monkeypatch.setattr(OnnxEntailer, "entail", entail_with_batch_error)
    with pytest.raises(ModelError, match="in a batch differ"):
        run_to_completion(run_self_check(pack, "entailment"))


@pytest.mark.models
def test_compact_pack_passes_self_check_in_every_role(home):
    with Workspace(home) as workspace:
        workspace.packs.install("compact").result()
    pack = catalog.find_pack("compact")
    for role in pack.models:
        assert role in list(run_self_check(pack, role))[-1].message
