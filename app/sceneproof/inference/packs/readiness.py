"""Whether one role of a pack can be loaded while the rest of the pack is being installed."""

import os
from pathlib import Path

from sceneproof.domain.errors import ModelError
from sceneproof.inference.packs import install, validation_status
from sceneproof.inference.packs.backends import LlamaBackend, create_backend
from sceneproof.inference.packs.catalog import Pack, select_model

# packaging/start.py sets this to the path of a file that exists until llama.cpp is installed.
# The file is empty during the build, and holds the error message if the build fails.
LLAMA_STATUS_VARIABLE = "SCENEPROOF_LLAMA_STATUS"


class MissingModelError(ModelError):
    """A job needs the model that has `role` in `pack`, and that model cannot be loaded yet."""

    pack: Pack
    role: str


def read_llama_build_status() -> str | None:
    """Return None if llama.cpp is installed, "" during its build, or else the build's error."""
    try:
        return Path(os.environ[LLAMA_STATUS_VARIABLE]).read_text(encoding="utf-8")
    except (KeyError, FileNotFoundError):
        return None


def uses_llama(pack: Pack, role: str) -> bool:
    """Return whether the model in `role` needs llama.cpp to be converted or loaded."""
    return isinstance(create_backend(pack.models[role]), LlamaBackend)


def is_role_ready(pack: Pack, role: str) -> bool:
    """Return whether the model in `role` and its runtime are installed, and it is validated."""
    lacks_runtime = uses_llama(pack, role) and read_llama_build_status() is not None
    # A custom model's thresholds are fitted with all the other models of its pack.
    required_pack = pack if pack.custom_model else select_model(pack, role)
    return not lacks_runtime and install.is_installed(required_pack)


def require_role(pack: Pack, role: str) -> None:
    """Raise `MissingModelError` unless the model that has `role` in `pack` is ready."""
    if not is_role_ready(pack, role):
        validation_status.require_no_failure(pack)
        error = MissingModelError(
            f"The {role} model {pack.models[role].name} is not installed, or has not passed the "
            "self-check yet. Run `sceneproof models install`."
        )
        error.pack, error.role = pack, role
        raise error
