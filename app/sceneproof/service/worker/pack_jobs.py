"""The worker jobs that install, check and inspect model packs."""

from dataclasses import dataclass, replace
from pathlib import Path

from sceneproof.domain.errors import InputError
from sceneproof.domain.job import Job, Progress
from sceneproof.inference.loader import Placement
from sceneproof.inference.packs import custom_packs, install, offline
from sceneproof.inference.packs.catalog import DEFAULT_PACK, Pack
from sceneproof.inference.packs.model_spec import ModelSpec
from sceneproof.inference.server.address import Server
from sceneproof.service.worker.resources import Resources


@dataclass(frozen=True, slots=True)
class DeviceSurvey:
    """The free GPU memory and the device of each model."""

    free_memory: int = 0  # Of the best GPU that llama.cpp can use, in bytes.
    placements: tuple[Placement, ...] = ()
    advice: str = ""  # Why llama.cpp cannot use a GPU that is present.


def install_pack(_: Resources, pack: Pack, directory: Path | None) -> Job[Pack | None]:
    """Install `pack`, from `directory` if given. Return the pack if installing changed it."""
    return (yield from install.install_pack(pack, directory))


def install_model(_: Resources, model: ModelSpec, progress: Progress) -> Job[None]:
    """Install `model`, adding its bytes to `progress`."""
    yield from install.install_model(model, progress)


def add_pack(_: Resources, model: custom_packs.CustomModelRequest) -> Job[Pack]:
    """Register the user's `model` as a custom pack, and return the pack."""
    return (yield from custom_packs.add_gguf_pack(model))


def add_served_pack(_: Resources, server: Server, name: str, only: str) -> Job[Pack]:
    """Register the model on `server` as the pack `name`, for the role `only` if that is not
    empty.
    """
    return (yield from custom_packs.add_server_pack(server, name, only))


def fetch_pack(_: Resources, pack: Pack, directory: Path) -> Job[None]:
    """Download the files of `pack` into `directory`, for installation on an offline machine."""
    if pack.custom_model and pack.custom_model.server:
        raise InputError(
            f"The model of {pack.name} stays on its server. Fetch the {DEFAULT_PACK} pack, which "
            "has all the others."
        )
    if pack.is_custom:
        raise InputError(
            f"Copy the GGUF files of {pack.name} to the other machine, and add them there with "
            "`sceneproof models add`."
        )
    yield from offline.fetch_pack(install.resolve_patterns(pack), directory)


def check_role(_: Resources, pack: Pack, role: str) -> Job[None]:
    """Run the self-check of the model that has `role` in `pack`."""
    from sceneproof.service.worker.self_check.known_answers import run_self_check

    yield from run_self_check(pack, role)


def fit_thresholds(_: Resources, pack: Pack) -> Job[None]:
    """Fit the decision thresholds of the chat model in `pack`."""
    from sceneproof.service.worker.self_check.thresholds import fit_pack

    yield from fit_pack(pack)


def survey_devices(resources: Resources, installed: bool) -> Job[DeviceSurvey]:
    """Return the free GPU memory, and each model's device if the pack is `installed`."""
    yield Progress("Checking the models")
    from sceneproof.inference.hardware import gpu_detection, gpu_diagnostics
    from sceneproof.inference.llama import devices

    usable_gpus, gpu = devices.list_gpus(), gpu_detection.detect_gpu()
    llama_advice = gpu_diagnostics.diagnose_llama(gpu) if gpu and not usable_gpus else ""
    placements = resources.load_pack().locate_models() if installed else []
    for index, placement in enumerate(placements):
        if gpu and placement.device == "CPU" and not placement.remark:
            warning = (
                gpu_diagnostics.diagnose_onnx(gpu)
                if placement.path.suffix == ".onnx"
                else llama_advice
            )
            placements[index] = replace(placement, remark=warning)
    return DeviceSurvey(devices.get_pack_memory_budget(), tuple(placements), llama_advice)
