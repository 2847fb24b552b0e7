"""Plays the clip's audio through the system's output device."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from time import monotonic

from PySide6.QtCore import QObject
from PySide6.QtMultimedia import QAudioFormat, QAudioSink, QMediaDevices, QtAudio

SAMPLE_RATE = 48_000
BYTES_PER_SECOND = SAMPLE_RATE * 4  # 16-bit stereo.
_BUFFER_BYTES = BYTES_PER_SECOND // 4
_PREFETCH_CHUNK_COUNT = 16
_STALL_TIMEOUT_SECONDS = 3.0  # A stalled output must not freeze the video.
_SILENT_CHUNK = bytes(BYTES_PER_SECOND // 40)


class AudioOutput(QObject):
    """One playback run. Silence follows the end of the audio, so that the clock keeps running."""

    def __init__(
        self, parent: QObject, source: Callable[[], Iterator[bytes]], is_muted: bool
    ) -> None:
        super().__init__(parent)
        sample_format = QAudioFormat()
        sample_format.setSampleRate(SAMPLE_RATE)
        sample_format.setChannelCount(2)
        sample_format.setSampleFormat(QAudioFormat.SampleFormat.Int16)
        self._sink = QAudioSink(sample_format, self)
        self._sink.setBufferSize(_BUFFER_BYTES)
        self.set_muted(is_muted)
        self._output = self._sink.start()
        self._executor = ThreadPoolExecutor(1, "sound")
        self._chunks = self._executor.submit(source)
        self._prefetched_chunks: deque[Future[bytes]] = deque()
        self._pending_bytes = b""
        self._played_seconds, self._last_progress_time = 0.0, monotonic()

    @staticmethod
    def has_output() -> bool:
        """Return whether the system has an audio output device."""
        return not QMediaDevices.defaultAudioOutput().isNull()

    def feed_output(self) -> float | None:
        """Write pending audio, and return the seconds played, or None if the output has failed."""
        played_seconds = self._sink.processedUSecs() / 1e6
        if played_seconds != self._played_seconds:
            self._played_seconds, self._last_progress_time = played_seconds, monotonic()
        if (
            self._sink.state() == QtAudio.State.StoppedState
            or monotonic() - self._last_progress_time > _STALL_TIMEOUT_SECONDS
        ):
            return None
        while self._pending_bytes or (
            self._prefetched_chunks and self._prefetched_chunks[0].done()
        ):
            self._pending_bytes = self._pending_bytes or self._prefetched_chunks.popleft().result()
            written_count = self._output.write(self._pending_bytes)
            if written_count <= 0:
                break
            self._pending_bytes = self._pending_bytes[written_count:]
        while len(self._prefetched_chunks) < _PREFETCH_CHUNK_COUNT:
            self._prefetched_chunks.append(
                self._executor.submit(lambda: next(self._chunks.result(), _SILENT_CHUNK))
            )
        return played_seconds

    def set_muted(self, is_muted: bool) -> None:
        """Mute or unmute the output according to `is_muted`."""
        self._sink.setVolume(0.0 if is_muted else 1.0)

    def close(self) -> None:
        """Stop the output, and release it and its thread."""
        self._sink.reset()
        self._executor.shutdown(wait=False, cancel_futures=True)
        self.deleteLater()
