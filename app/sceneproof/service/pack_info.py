"""The records that describe a model pack and its installation state."""

from dataclasses import dataclass

from sceneproof.inference.packs import catalog, install, validation_status
from sceneproof.service.runtime.pack_setup import PackSetup, select_largest_pack


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """The model in one role of a pack. `size` is that of its download, in bytes."""

    role: str
    name: str
    licence: str
    size: int
    borrowed: bool = False  # From the compact pack.


@dataclass(frozen=True, slots=True)
class PackInfo:
    """The description and the installation state of a pack."""

    name: str
    description: str
    size: int  # The download size in bytes, including installed models.
    installed: bool  # Requires a passed self-check.
    active: bool
    models: tuple[ModelInfo, ...]
    to_download: int = 0  # Bytes.
    removable: bool = False
    own: bool = False
    suits_gpu: bool = False  # The largest pack that fits the last measured free memory.
    failure: str = ""  # The self-check's failure message.
    extra: bool = False  # A single model, which cannot be the pack in use.
    server: str = ""  # The address of its chat model.
    sends_to: str = ""  # The remote host that receives frames and dialogue, if any.
    successor: str = ""  # For the active pack: the GPU pack that `upgrade` installs.

    @property
    def own_models(self) -> tuple[ModelInfo, ...]:
        """The models that are not borrowed from the compact pack."""
        return tuple(model for model in self.models if not model.borrowed)

    @property
    def state(self) -> str:
        """The installation state, as a phrase for display."""
        if self.failure:
            return "failed the self-check"
        if self.installed:
            return "installed"
        return "not installed" if self.to_download else "not checked yet"


def describe_pack(setup: PackSetup, pack: catalog.Pack) -> PackInfo:
    """Return the present state of `pack`, with the GPU memory that `setup` has measured."""
    missing_models, chat = install.list_missing_models(pack), pack.custom_model
    server, pending_pack = chat.server if chat else None, catalog.get_pending_pack()
    best_fit = select_largest_pack(setup.free_memory or 0)
    return PackInfo(
        pack.name,
        pack.description,
        sum(model.size for model in pack.unique_models if model.repository),
        installed=install.is_installed(pack),
        active=pack.name == setup.get_next_pack().name,
        models=tuple(
            ModelInfo(
                role, model.name, model.licence, model.size, borrowed=chat not in (None, model)
            )
            for role, model in pack.models.items()
        ),
        to_download=sum(model.size for model in missing_models if model.repository),
        removable=not missing_models or bool(server or (chat and chat.files)),
        own=pack.is_custom,
        suits_gpu=bool(pack.min_gpu_bytes) and pack.name == best_fit.name,
        extra=pack.name in catalog.load_extras(),
        failure=validation_status.get_failure_message(pack),
        server=server.url if server else "",
        sends_to=server.destination if server else "",
        successor=pending_pack.name if pending_pack and pack.name == catalog.DEFAULT_PACK else "",
    )
