"""The voice role: Resemble AI's speaker encoder (GE2E; Wan et al., 2018) on ONNX Runtime."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneproof.inference.onnx.session import Session
from sceneproof.inference.roles import Floats
from sceneproof.inference.vectors import normalize_vectors

_SAMPLE_RATE, _FFT_SIZE, _HOP_SAMPLES, _MEL_BANDS = 16_000, 400, 160, 40
_WINDOW_FRAMES, _STEP_FRAMES = 160, 50  # In 10 ms frames; the model's training window length.
_MIN_FRAMES = 70  # One word is too short to identify a speaker.
# The publisher only raises speech to -30 dBFS, so the training data are mostly louder than that.
_TARGET_RMS = 10 ** (-20 / 20)
_PREPROCESSING_VERSION = 2
_PAUSE_POWER_RATIO, _PAUSE_FRAMES = (
    10 ** (-25 / 10),
    15,
)  # A pause's power relative to loud frames, and its length.
_SILENCE_RMS = 1e-4


class OnnxVoiceEncoder:
    """The `VoiceEncoder` in `directory`."""

    def __init__(self, directory: Path) -> None:
        self.version = f"{directory.name}.{_PREPROCESSING_VERSION}"
        self.session = Session(directory / "model.onnx", on_gpu=False, use_arena=False)
        self._filters = _build_mel_filters()

    def embed_speech(self, samples: Floats) -> Floats:
        """Return a speaker embedding for about each half second of the 16 kHz `samples`."""
        frames = self._compute_mel_frames(samples)
        if len(frames) < _MIN_FRAMES:
            return np.empty((0, 256), np.float32)
        # Short speech is repeated: the embeddings of partial windows are alike for all speakers.
        frames = np.resize(frames, (max(_WINDOW_FRAMES, len(frames)), _MEL_BANDS))
        last_start = len(frames) - _WINDOW_FRAMES
        starts = np.linspace(0, last_start, 1 + round(last_start / _STEP_FRAMES)).astype(int)
        embeddings = self.session.run_batch(
            {"mels": np.stack([frames[start : start + _WINDOW_FRAMES] for start in starts])}
        )
        return normalize_vectors(embeddings)

    def _compute_mel_frames(self, samples: Floats) -> Floats:
        """Return the mel power (not its logarithm) of `samples`, normalized and without pauses."""
        if len(samples) < _FFT_SIZE or samples.std() < _SILENCE_RMS:
            return np.empty((0, _MEL_BANDS), np.float32)
        windows = sliding_window_view(samples, _FFT_SIZE)[::_HOP_SAMPLES]
        power = windows.var(axis=1)
        is_loud = power > _PAUSE_POWER_RATIO * np.percentile(power, 95)
        is_speech = (
            np.convolve(is_loud, np.ones(_PAUSE_FRAMES))[_PAUSE_FRAMES // 2 :][: len(is_loud)] > 0
        )
        spectra = np.abs(np.fft.rfft(windows[is_speech] * np.hanning(_FFT_SIZE + 1)[:-1])) ** 2
        gain = (
            _TARGET_RMS**2 / max(power[is_speech].mean(), _SILENCE_RMS**2) if is_speech.any() else 0
        )
        return np.asarray(spectra @ self._filters.T * gain, np.float32)


def _build_mel_filters() -> Floats:
    """Return triangular filters of equal area on Slaney's scale, which is linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(_SAMPLE_RATE / 2 / 1000) / step, _MEL_BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    frequencies = np.fft.rfftfreq(_FFT_SIZE, 1 / _SAMPLE_RATE)
    corners = sliding_window_view(edges, 3)
    return np.stack(
        [
            np.interp(frequencies, triangle, [0, 2 / (triangle[2] - triangle[0]), 0])
            for triangle in corners
        ]
    )
