"""The right side of the status bar, which shows the active pack and its device."""

from PySide6.QtWidgets import QWidget

from sceneproof.domain.library import Change, Topic
from sceneproof.ui.commands import Command
from sceneproof.ui.context import UiContext
from sceneproof.ui.controls import create_button, create_row, escape_mnemonics, format_tooltip


class ModelStatus(QWidget):
    """A button that describes the active pack, and opens the Models dialog."""

    def __init__(self, context: UiContext) -> None:
        super().__init__()
        self._context = context
        self._devices_requested = False
        self.status_button = create_button("", context.actions[Command.MODELS].trigger, "quiet")
        self.setLayout(create_row(self.status_button))
        context.task_bridge.library_changed.connect(self._handle_change)
        context.pack_changed.connect(self._update_status)
        context.query_queue.query_finished.connect(self._request_devices)

    def _handle_change(self, change: Change) -> None:
        if Topic.PACKS in change.topics and not self._context.workspace.packs.places:
            self._devices_requested = False

    def _request_devices(self) -> None:
        """Request the devices only after a query, because detecting them loads a model."""
        if not self._devices_requested:
            self._devices_requested = True
            self._context.task_bridge.observe_task(self._context.workspace.packs.devices())

    def _update_status(self) -> None:
        packs, pack = self._context.workspace.packs, self._context.pack
        if pack is None:
            return
        state = packs.device or pack.state
        warning = f" · GPU {'partly ' * packs.uses_gpu}unused" * bool(packs.remarks)
        warning += f" · sends to {pack.sends_to}" * bool(pack.sends_to)
        self.status_button.setText(escape_mnemonics(f"Models: {pack.name} · {state}{warning}"))
        placements = dict.fromkeys(
            f"{placement.name}: {placement.device}" for placement in packs.places
        )
        tooltip_lines = filter(None, [pack.failure, *packs.remarks, *placements])
        self.status_button.setToolTip(format_tooltip("\n".join(tooltip_lines)))
