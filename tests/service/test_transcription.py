from itertools import dropwhile
from types import SimpleNamespace

import numpy as np
import pytest

from sceneproof.domain.errors import InputError
from sceneproof.domain.job import run_to_completion
from sceneproof.inference.onnx import speech
from sceneproof.inference.onnx.speech_decoder import EncodedWindow, Segment
from sceneproof.media import video_source
from sceneproof.media.source import open_source
from sceneproof.service.worker.transcription import build_prompt, transcribe_clip
from tests.media.videos import AUDIO_SAMPLE_RATE, draw_frame_number, write_audio, write_video


class LevelDecoder:
    """Transcribes a tone of 255 Hz as its level, and ignores any other sound."""

    def __init__(self, directory):
        self.language_tokens = {"de": 0, "en": 1}

    def encode_window(self, samples):
        return EncodedWindow(samples, 0.1, "en", 0.99)

    def decode_segments(self, window, language, translate, prompt="", temperature=0):
        samples = window.states
        frequency = np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples)
        level = round(10 * np.median(np.abs(samples)) / 0.707) * (frequency < 300)
        if prompt or not level:
            return [Segment(1, 30, f"{prompt} {level}. {prompt}!", -0.1)] if prompt else []
        return [Segment(1, 30, f"Level {level}.", -0.1)]

    def find_onset(self, window, segment, language, translate):
        return segment.start


@pytest.fixture
def resources(tmp_path, monkeypatch):
    monkeypatch.setattr(speech, "WhisperDecoder", LevelDecoder)
    pack = SimpleNamespace(get_model_directory=lambda role: tmp_path / role)
    return SimpleNamespace(cache_dir=tmp_path / "cache", load_pack=lambda: pack)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A tone that gets louder at 0:30 and at 1:00."""
    audio_samples = np.repeat([0.1, 0.2, 0.3], 30 * AUDIO_SAMPLE_RATE) * np.sin(
        np.arange(90 * AUDIO_SAMPLE_RATE) / 30
    )
    path = tmp_path_factory.mktemp("tone") / "tone.mp4"
    write_video(
        path, [draw_frame_number(1)] * 90, ticks=range(0, 90 * 25, 25), sounds=[(0, audio_samples)]
    )
    return open_source(path).clip


def interrupt_transcription(resources, clip):
    job = transcribe_clip(resources, clip, translate=False)
    next(dropwhile(lambda progress: progress.done < 60, job))
    job.close()


def test_interrupted_transcription_resumes_with_identical_result(resources, clip):
    expected = run_to_completion(transcribe_clip(resources, clip, translate=False))
    assert [line.text for line in expected.lines] == ["Level 1.", "Level 2.", "Level 3."]
    interrupt_transcription(resources, clip)
    assert next(transcribe_clip(resources, clip, translate=True)).done == 0
    resumed_job = transcribe_clip(resources, clip, translate=False)
    assert next(resumed_job).done == 60
    assert run_to_completion(resumed_job) == expected


def test_corrupt_checkpoint_restarts_transcription(resources, clip):
    interrupt_transcription(resources, clip)
    (checkpoint,) = resources.cache_dir.rglob("*.json")
    checkpoint.write_bytes(checkpoint.read_bytes()[:40])
    assert len(run_to_completion(transcribe_clip(resources, clip, translate=False)).lines) == 3


def test_deleting_clip_removes_its_checkpoint(resources, clip):
    interrupt_transcription(resources, clip)
    video_source.delete_clip_cache(clip.id, resources.cache_dir)
    assert not list(resources.cache_dir.rglob("*.json"))


def create_tone(level, period=30):
    """Return 8 s of a tone and 2 s of silence."""
    return np.pad(
        level * np.sin(np.arange(8 * AUDIO_SAMPLE_RATE) / period), (0, 2 * AUDIO_SAMPLE_RATE)
    )


@pytest.mark.parametrize(
    ("layout", "tracks"),
    [
        ("mono", [create_tone(0), create_tone(0.2)]),
        ("mono", [create_tone(0.01), create_tone(0.2)]),
        ("stereo", [[create_tone(0.2), create_tone(-0.2)]]),
        (
            "5.1",
            [
                [
                    *[create_tone(0.5, 9)] * 2,
                    create_tone(0.2),
                    create_tone(0),
                    *[create_tone(0.5, 9)] * 2,
                ]
            ],
        ),
        (
            "stereo",
            [[create_tone(0.2) + create_tone(0.5, 9), create_tone(-0.2) + create_tone(0.5, 9)]],
        ),
        ("5.1", [[create_tone(level) for level in (0.2, 0.2, 0, 0, 0, 0)]]),
    ],
    ids=[
        "second track",
        "behind a hum",
        "opposite phase",
        "centre",
        "opposite phase under music",
        "beside the centre",
    ],
)
def test_speech_is_transcribed_from_any_track_or_channel(resources, tmp_path, layout, tracks):
    clip = open_source(write_audio(tmp_path / "a.mka", *tracks, layout=layout)).clip
    assert [
        line.text for line in run_to_completion(transcribe_clip(resources, clip, False)).lines
    ] == ["Level 2."]


def test_specified_language_sets_transcript_language_and_origin(resources, clip):
    transcript = run_to_completion(transcribe_clip(resources, clip, False, language="DE-at"))
    assert (transcript.language, transcript.origin[-11:]) == ("German", "language de")


@pytest.mark.parametrize(
    ("term", "recognized_text"), [("Lovell", "Lovell 1."), ("Quayside", "Level 1.")]
)
def test_vocabulary_term_replaces_only_similar_word(resources, clip, term, recognized_text):
    transcript = run_to_completion(transcribe_clip(resources, clip, False, term))
    assert transcript.lines[0].text == recognized_text
    assert transcript.origin.endswith(f"expecting {term}")


def test_prompt_includes_terms_and_names_but_no_placeholder_labels():
    names = ["NOOR", "I", "S01", "Speaker 2", "Eli Brandt", "rye"]
    assert build_prompt(names, [" rye ", "B12"]) == "rye, B12, Noor, Eli Brandt"
    with pytest.raises(InputError, match="limit"):
        build_prompt([], ["long" * 200])
