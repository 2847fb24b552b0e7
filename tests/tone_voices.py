"""Synthetic speakers of one pure tone each, and a speaker encoder that encodes only pitch."""

import numpy as np
import pysubs2

from tests.media.videos import AUDIO_SAMPLE_RATE, write_audio
from tests.word_models import WordModels

LOW_HZ, MIDDLE_HZ, HIGH_HZ = 300, 700, 1100
DEFAULT_DIALOGUE = (
    (LOW_HZ, "The storm broke the lamp."),
    (HIGH_HZ, "The ferry hit the rocks."),
    (LOW_HZ, "I lit a fire."),
    (HIGH_HZ, "The crew swam to the beach."),
    (LOW_HZ, "We sang until dawn."),
)


class PitchEncoder:
    version = "pitch"

    def embed_speech(self, samples):
        windows = samples[: len(samples) // 8000 * 8000].reshape(-1, 8000)
        peak_band_indexes = np.abs(np.fft.rfft(windows)).argmax(axis=1) // 100
        return np.eye(41, dtype=np.float32)[peak_band_indexes if len(peak_band_indexes) > 1 else []]


class ModelsWithSpeakerEncoder(WordModels):
    voice = PitchEncoder()


def create_tone(frequency, duration_seconds, rate=AUDIO_SAMPLE_RATE):
    return 0.3 * np.sin(2 * np.pi * frequency * np.arange(round(duration_seconds * rate)) / rate)


def write_tone_dialogue(path, dialogue=DEFAULT_DIALOGUE):
    """Write audio in which line N lasts from 2 N to 2 N + 2 s, with subtitles that name no
    speaker.
    """
    cues = [
        {"start": 2 * index, "end": 2 * index + 2, "text": text}
        for index, (_, text) in enumerate(dialogue)
    ]
    pysubs2.load_from_whisper(cues).save(path.with_suffix(".srt"))
    return write_audio(
        path, np.concatenate([create_tone(frequency, 2) for frequency, _ in dialogue])
    )
