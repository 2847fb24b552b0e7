"""Recordings with several channels or tracks, in which a word is a tone of a known pitch."""

from itertools import groupby
from types import SimpleNamespace

import av
import numpy as np
import pytest
from scipy.io import wavfile

from sceneproof.domain.clip import Line
from sceneproof.domain.job import run_to_completion
from sceneproof.inference.onnx import speech
from sceneproof.inference.onnx.speech_decoder import SAMPLE_RATE, EncodedWindow, Segment
from sceneproof.media.audio_sources import find_sources
from sceneproof.media.source import open_source
from sceneproof.service.worker.source_merging import merge_sources
from sceneproof.service.worker.transcription import transcribe_clip
from tests.media.videos import AUDIO_SAMPLE_RATE, write_audio

WORDS = {400: "Alpha.", 700: "Bravo.", 1000: "Charlie.", 1300: "Delta.", 2500: "Eins."}
DURATION_SECONDS = 12


class PitchDecoder:
    """Transcribes the loudest pitch of each tenth of a second, however quiet it is."""

    def __init__(self):
        self.language_tokens = {"de": 0, "en": 1}
        self.window_count = 0

    def encode_window(self, samples):
        self.window_count += 1
        frames = samples[: len(samples) // 1600 * 1600].reshape(-1, 1600)
        words = [WORDS.get(10 * np.abs(np.fft.rfft(frame)).argmax()) for frame in frames]
        return EncodedWindow(words, 0.1, "de" if "Eins." in words else "en", 0.99)

    def decode_segments(self, window, *options):
        for word, group in groupby(enumerate(window.states), lambda frame: frame[1]):
            times = [index * 1600 / SAMPLE_RATE for index, _ in group]
            if word and len(times) > 4:
                yield Segment(times[0], times[-1], word, -0.1)

    def find_onset(self, window, segment, language, translate):
        return segment.start


@pytest.fixture
def decoder(monkeypatch):
    instance = PitchDecoder()
    monkeypatch.setattr(speech, "WhisperDecoder", lambda directory: instance)
    return instance


@pytest.fixture
def transcribe_tracks(decoder, tmp_path):
    def transcribe_file(*tracks, layout="mono", language=None):
        clip = open_source(write_audio(tmp_path / "talk.mka", *tracks, layout=layout)).clip
        pack = SimpleNamespace(get_model_directory=lambda role: tmp_path / role)
        resources = SimpleNamespace(cache_dir=tmp_path / "cache", load_pack=lambda: pack)
        return run_to_completion(transcribe_clip(resources, clip, False, language=language))

    return transcribe_file


def create_words(frequency, *start_times):
    time = np.arange(DURATION_SECONDS * AUDIO_SAMPLE_RATE) / AUDIO_SAMPLE_RATE
    is_sounding = sum((start <= time) & (time < start + 1) for start in start_times)
    return 0.3 * np.sin(2 * np.pi * frequency * time) * is_sounding


def get_words(transcript):
    return [(round(line.start), line.text) for line in transcript.lines]


@pytest.mark.parametrize("crosstalk_gain", [0, 0.2])
@pytest.mark.parametrize("layout", ["4.0", "quad", "mono"])
def test_each_microphone_is_transcribed_once_as_separate_voice(
    transcribe_tracks, layout, crosstalk_gain
):
    speakers = [
        create_words(400, 1, 9),
        create_words(700, 3),
        create_words(1000, 5),
        create_words(1300, 7),
    ]
    microphones = [
        speaker_signal + crosstalk_gain * np.roll(sum(speakers) - speaker_signal, 200)
        for speaker_signal in speakers
    ]
    transcript = transcribe_tracks(
        *(microphones if layout == "mono" else [microphones]), layout=layout
    )
    assert get_words(transcript) == [
        (1, "Alpha."),
        (3, "Bravo."),
        (5, "Charlie."),
        (7, "Delta."),
        (9, "Alpha."),
    ]
    assert [line.voice for line in transcript.voices] == [1, 2, 3, 4, 1]


@pytest.mark.parametrize("channel_count", [3, 8, 12])
def test_wav_without_channel_layout_retains_every_channel(tmp_path, channel_count):
    channels = np.zeros((DURATION_SECONDS * AUDIO_SAMPLE_RATE, channel_count))
    channels[:, 0], channels[:, -1] = create_words(400, 1), create_words(700, 3)
    wavfile.write(tmp_path / "field.wav", AUDIO_SAMPLE_RATE, (channels * 2**15).astype(np.int16))
    sources = run_to_completion(find_sources(tmp_path / "field.wav"))
    assert [source.channels for source in sources] == [(0,), (channel_count - 1,)]


def test_overlapping_speech_on_stereo_channels_is_fully_transcribed(transcribe_tracks):
    left_channel, right_channel = create_words(400, 1, 5), create_words(700, 5, 9)
    transcript = transcribe_tracks(
        [left_channel + 0.2 * right_channel, right_channel + 0.2 * left_channel], layout="stereo"
    )
    assert sorted(get_words(transcript)) == [
        (1, "Alpha."),
        (5, "Alpha."),
        (5, "Bravo."),
        (9, "Bravo."),
    ]


@pytest.mark.parametrize(
    ("layout", "gain"),
    [("stereo", 1), ("stereo", 0.7), ("stereo", -1), ("stereo", 0.2), ("mono", 1)],
)
def test_duplicate_channel_or_track_is_decoded_once(transcribe_tracks, decoder, layout, gain):
    samples = create_words(400, 1) + create_words(700, 3)
    copies = [samples, gain * samples]
    transcript = transcribe_tracks(*(copies if layout == "mono" else [copies]), layout=layout)
    assert (get_words(transcript), transcript.voices) == ([(1, "Alpha."), (3, "Bravo.")], ())
    assert decoder.window_count == 1


@pytest.mark.parametrize(("language", "word"), [(None, "Alpha."), ("de", "Eins.")])
def test_untagged_dub_is_omitted_unless_language_is_specified(transcribe_tracks, language, word):
    transcript = transcribe_tracks(
        create_words(400, 1, 4), create_words(2500, 1, 4), language=language
    )
    assert get_words(transcript) == [(1, word), (4, word)]


def test_alternating_languages_are_not_classified_as_dub(transcribe_tracks):
    transcript = transcribe_tracks(create_words(400, 1), create_words(2500, 4))
    assert get_words(transcript) == [(1, "Alpha."), (4, "Eins.")]


@pytest.mark.parametrize(("language", "expected_track"), [(None, 0), ("German", 1)])
def test_track_tagged_with_other_language_is_not_decoded(tmp_path, language, expected_track):
    source_path = write_audio(tmp_path / "plain.mka", create_words(400, 1), create_words(700, 4))
    with av.open(source_path) as source, av.open(tmp_path / "tagged.mka", "w") as output:
        for stream, tag in zip(source.streams, ["eng", "ger"], strict=True):
            output.add_stream_from_template(stream).metadata["language"] = tag
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = output.streams[packet.stream.index]
            output.mux(packet)
    sources = run_to_completion(find_sources(tmp_path / "tagged.mka", language))
    assert [source.track for source in sources] == [expected_track]


def test_merge_drops_crosstalk_and_retains_later_repetition():
    sentence, repetition = Line("We sold the boat in March.", 1, 4), Line("The boat?", 5, 6)
    transcripts = [
        speech.Speech((Line("sold the boats", 1.5, 3), repetition), "en"),
        speech.Speech((sentence,), "en"),
    ]
    assert merge_sources(transcripts)[0] == (sentence, repetition)
