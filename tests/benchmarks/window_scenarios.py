"""Timed GUI scenarios. Each step ends when its result is on screen."""

from dataclasses import replace
from pathlib import Path
from time import monotonic

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from sceneproof.domain.explanation import Query
from sceneproof.ui.commands import Command
from tests.benchmarks import queries

_KEYSTROKE_SECONDS = 0.06  # The keystroke interval of fast typing.
_TIMEOUT_SECONDS = 1200


def create_deadline(timeout_seconds):
    deadline = monotonic() + timeout_seconds
    return lambda: monotonic() > deadline


class ScenarioRunner:
    def __init__(self, monitor):
        self.monitor, self.main_content = monitor, monitor.window.content
        self.context, self.layout = self.main_content.context, self.main_content.dock_layout
        self.clip_state, self.selection = self.context.clip_state, self.context.selection
        self.errors = []
        self.context.task_bridge.error_occurred.connect(self.errors.append)

    def use_features(self, video, slow=""):
        yield from self.time_step(
            "Open", lambda: self.main_content.file_commands.open_source(Path(video)), self.has_frame
        )
        # Times shot detection only; frame indexing runs concurrently with the following steps.
        yield lambda: all(
            task.title != "Indexing the video" for task in self.context.workspace.tasks()
        )
        self.monitor.record_step("Index")
        yield from self.ask_question("Ask", Query(*queries.QUESTION))
        yield from self.ask_question("Follow-up", Query(*queries.FOLLOW_UP))
        yield from self.ask_question("Check, seen", Query(queries.TRUE_VISUAL_CLAIM, is_claim=True))
        yield from self.ask_question(
            "Check, not seen", Query(queries.FALSE_VISUAL_CLAIM, is_claim=True)
        )
        if slow:
            yield from self.find_causes()
        workspace, page = self.context.workspace, self.context.workspace.home / "page.html"
        yield from self.time_step(
            "Export",
            lambda: self.context.task_bridge.observe_task(
                workspace.export(self.clip_state.clip.id, page)
            ),
        )
        if slow:  # Runs while all other models are loaded.
            yield from self.time_step("Transcribe", self.get_trigger(Command.TRANSCRIBE))

    def reopen_clip(self, video):
        """The program was started with the video."""
        yield from self.wait_until(lambda: self.has_frame() and self.layout.proof.view.drawing)
        self.monitor.record_step("Reopen")

    def run_analysis(self, video):
        yield from self.time_step(
            "Open", lambda: self.main_content.file_commands.open_source(Path(video)), self.has_frame
        )
        yield from self.find_causes()
        yield from self.time_step("Transcribe", self.get_trigger(Command.TRANSCRIBE))

    def edit_large_clip(self, video):
        """On a clip with very many events and explanations. It needs no model."""
        context, layout, selection = self.context, self.layout, self.selection
        yield from self.time_step(
            "Open", lambda: self.main_content.file_commands.open_source(Path(video)), self.has_frame
        )
        events, link = self.clip_state.graph.events, self.clip_state.visible_links[500]
        middle_event = events[len(events) // 2]
        edited_event = replace(middle_event, text="Something else happens.")
        steps = {
            "Walk the proof": self.get_trigger(Command.NEXT_STEP),
            "Show another explanation": lambda: selection.show_explanation(
                self.clip_state.explanations[50]
            ),
            "Accept a step": self.get_trigger(Command.ACCEPT_STEP),
            "Show the causal graph": lambda: layout.show_panel(layout.graph),
            "Select an event": lambda: selection.select_event(middle_event.id),
            "Select a link": lambda: selection.select_link(link.cause, link.effect),
            "Reject it": self.get_trigger(Command.REJECT_LINK),
            "Edit an event": lambda: context.apply_correction(
                lambda edit: edit.edit_event(edited_event)
            ),
            "Undo": self.get_trigger(Command.UNDO),
            "Show weaker links": lambda: layout.graph.slider.setValue(30),
            "Fit the whole graph": layout.graph.view.zoom_to_fit,
            "Zoom the timeline": lambda: [layout.timeline.view.zoom_in() for _ in range(4)],
            "Seek": lambda: context.playhead.seek_to(self.clip_state.duration * 0.9),
            "Play": self.get_trigger(Command.PLAY),
            "Name a speaker": lambda: context.apply_correction(
                lambda editor: editor.name_speaker(range(20), "Ada")
            ),
            "Search the library": lambda: (
                self.main_content.focus_search(),
                self.type_text("happens"),
            ),
            "Switch the theme": self.get_trigger(Command.DARK_THEME),
        }
        for name, action in steps.items():
            self.monitor.start_step()
            action()
            yield create_deadline(0.8)  # Layouts and thumbnails are computed in other threads.
            yield from self.wait_until(self.is_idle)
            self.monitor.record_step(name)

    def ask_question(self, name, query):
        """Timed from Enter."""
        query_form = self.layout.query_panel.form
        self.layout.focus_question()
        for letter in query.text:
            self.type_text(letter, query_form.text)
            yield create_deadline(_KEYSTROKE_SECONDS)
        query_form.set_query(query)
        yield from self.time_step(
            name, query_form.submit_button.click, result=lambda: self.selection.proof.verdict
        )

    def find_causes(self):
        def is_shown():
            return self.clip_state.is_analysed and self.layout.graph.view.drawing

        yield from self.time_step("Causes", self.get_trigger(Command.FIND_CAUSES), is_shown)

    def time_step(self, name, action, is_done=None, result=str):
        self.monitor.start_step()
        action()
        yield from self.wait_until(is_done or self.is_idle)
        self.monitor.record_step(name, result())

    def wait_until(self, condition):
        is_timed_out = create_deadline(_TIMEOUT_SECONDS)
        yield lambda: self.errors or is_timed_out() or condition()
        assert not self.errors, self.errors
        assert not is_timed_out(), "the window never showed the result"
        for _ in range(3):  # The result is delivered, laid out and painted in three iterations.
            yield lambda: True

    def type_text(self, text, field=None):
        key_press_event = QKeyEvent(QEvent.Type.KeyPress, 0, Qt.KeyboardModifier.NoModifier, text)
        QApplication.sendEvent(field or self.layout.library.search_field, key_press_event)

    def get_trigger(self, command):
        return self.context.actions[command].trigger

    def has_frame(self):
        return self.layout.player.video_widget.image is not None

    def is_idle(self):
        return all(task.background for task in self.context.workspace.tasks())
