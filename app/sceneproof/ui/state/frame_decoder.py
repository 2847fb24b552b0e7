"""Decodes frames for the player and for thumbnails on background threads."""

import os
import sys
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from sceneproof.ui.state.clip_state import ClipState
from sceneproof.ui.state.request_thread import LatestRequestThread
from sceneproof.ui.state.task_bridge import TaskBridge

if TYPE_CHECKING:
    from sceneproof.service.playback import Frame, FrameReader

Size = tuple[int, int]
ThumbnailKey = tuple[float, bool]  # A time in seconds, and whether a nearby frame is acceptable.
THUMBNAIL_SIZE = (400, 225)
MAX_CACHED_THUMBNAILS = 160  # About 60 MB at most.
MAX_PENDING_THUMBNAILS = 120  # Older requests are for items that have scrolled out of view.


class FrameDecoder(QObject):
    """Reads frames of the open clip's video on a dedicated thread."""

    failed = Signal(str)
    video_changed = Signal()

    def __init__(self, parent: QObject, clip_state: ClipState, task_bridge: TaskBridge) -> None:
        super().__init__(parent)
        self._clip_state = clip_state
        self._thread = LatestRequestThread(task_bridge, "frames", self.failed.emit)
        if sys.platform == "linux":  # On Linux, nice affects only this thread and its children.
            self._thread.submit_required(lambda: os.nice(5))
        self._reader: FrameReader | None = None
        self._video_generation = 0  # Identifies late frames of the previous video.
        clip_state.video_changed.connect(self._reset_reader)

    def request_frame(
        self,
        select_frame: "Callable[[FrameReader], Frame]",
        size: Size,
        on_success: Callable[[float, QImage], object],
        skip_time: float | None = None,
    ) -> None:
        """Decode the frame that `select_frame` returns, scaled to fit `size` in pixels.

        `on_success` receives its time in seconds and its image, unless that time is `skip_time`.
        """
        if not self._clip_state.has_frames:
            return
        session, generation = self._clip_state.session, self._video_generation

        def decode_frame() -> tuple[float, QImage] | None:
            self._reader = self._reader or session.frames()
            frame = select_frame(self._reader)
            return None if frame.time == skip_time else (frame.time, _convert_to_image(frame, size))

        self._thread.submit_latest(
            decode_frame,
            lambda result: result and generation == self._video_generation and on_success(*result),
        )

    def shut_down(self) -> None:
        """Close the reader, and stop the thread."""
        self._thread.submit_required(self._close_reader)
        self._thread.shut_down()

    def _reset_reader(self) -> None:
        self._video_generation += 1
        self._thread.submit_required(self._close_reader)
        self.video_changed.emit()

    def _close_reader(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None


class ThumbnailCache(QObject):
    """An LRU cache of thumbnails. Call it with a time to get one, or None while it is decoded."""

    thumbnail_loaded = Signal()
    aspect_changed = Signal()

    def __init__(self, parent: QObject, clip_state: ClipState, task_bridge: TaskBridge) -> None:
        super().__init__(parent)
        self._clip_state = clip_state
        self.aspect_ratio = 16 / 9  # The default until a frame is decoded.
        self._cache: OrderedDict[ThumbnailKey, QImage] = OrderedDict()
        self._pending_keys: dict[ThumbnailKey, None] = {}
        self._is_decoding = False  # Stays set after a failure, which the player reports.
        self._decoder = FrameDecoder(self, clip_state, task_bridge)
        self._decoder.video_changed.connect(self._clear_cache)

    def __call__(self, time: float, approximate: bool = False) -> QImage | None:
        key = time, approximate
        if key in self._cache:
            self._cache.move_to_end(key)
            return self._cache[key]
        if self._clip_state.has_frames:
            self._pending_keys.pop(key, None)
            self._pending_keys[key] = None
            if len(self._pending_keys) > MAX_PENDING_THUMBNAILS:
                del self._pending_keys[next(iter(self._pending_keys))]
            self._decode_next()
        return None

    def shut_down(self) -> None:
        """Stop the decoder."""
        self._decoder.shut_down()

    def _decode_next(self) -> None:
        if self._is_decoding or not self._pending_keys:
            return
        self._is_decoding = True
        (time, approximate), _ = self._pending_keys.popitem()
        self._decoder.request_frame(
            lambda reader: (
                reader.get_keyframe_before(time) if approximate else reader.get_frame_at(time)
            ),
            THUMBNAIL_SIZE,
            lambda _, image: self._store_thumbnail((time, approximate), image),
        )

    def _store_thumbnail(self, key: ThumbnailKey, image: QImage) -> None:
        self._cache[key], self._is_decoding = image, False
        self._pending_keys.pop(key, None)
        if len(self._cache) > MAX_CACHED_THUMBNAILS:
            self._cache.popitem(last=False)
        self._decode_next()
        if self.aspect_ratio != (aspect := image.width() / image.height()):
            self.aspect_ratio = aspect
            self.aspect_changed.emit()
        self.thumbnail_loaded.emit()

    def _clear_cache(self) -> None:
        self._cache.clear()
        self._pending_keys.clear()
        self._is_decoding = False


def _convert_to_image(frame: "Frame", size: Size) -> QImage:
    pixels = frame.to_image(size)
    height, width, _ = pixels.shape
    image_view = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return image_view.convertToFormat(QImage.Format.Format_RGB32)
