import tracemalloc

import numpy as np
import pytest

from sceneproof.domain.errors import InputError
from sceneproof.media.audio import (
    PEAKS_PER_SECOND,
    read_peaks,
    read_playback_chunks,
    read_speech_samples,
)
from sceneproof.media.container import list_tracks
from sceneproof.media.source import open_source
from tests.media.videos import AUDIO_SAMPLE_RATE, FPS, draw_frame_number, write_audio, write_video


def create_beep(start_time, frequency=440, duration_seconds=2.5):
    time = np.arange(int(duration_seconds * AUDIO_SAMPLE_RATE)) / AUDIO_SAMPLE_RATE
    return 0.5 * np.sin(2 * np.pi * frequency * time) * (time >= start_time)


def get_left_channel(chunks):
    return np.frombuffer(b"".join(chunks), np.int16)[::2] / 2**15


def find_onset(samples, rate=AUDIO_SAMPLE_RATE):
    return np.argmax(np.abs(samples) > 0.1) / rate


def measure_frequency(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * AUDIO_SAMPLE_RATE / len(samples)


@pytest.mark.parametrize("name", ["late.mkv", "late.ts", "late.mp4"])
@pytest.mark.parametrize("start", [0, 0.2, 1.5])
def test_audio_stays_synchronized_with_the_frames(tmp_path, name, start):
    ticks = range(35 * FPS, 38 * FPS)
    path = write_video(tmp_path / name, ticks=ticks, sounds=[(35.5, create_beep(start_time=1.5))])
    assert find_onset(get_left_channel(read_playback_chunks(path, start))) == pytest.approx(
        2 - start, abs=0.03
    )
    assert find_onset(np.concatenate(list(read_speech_samples(path))), 16_000) == pytest.approx(
        2, abs=0.03
    )


@pytest.mark.parametrize("speed", [0.25, 0.5, 2])
def test_playback_speed_changes_duration_and_preserves_pitch(tmp_path, speed):
    path = write_video(tmp_path / "clip.mp4", sounds=[(0, create_beep(start_time=0))])
    samples = get_left_channel(read_playback_chunks(path, 0, speed))
    assert len(samples) / AUDIO_SAMPLE_RATE == pytest.approx(2.5 / speed, rel=0.06)
    assert measure_frequency(samples) == pytest.approx(440, abs=5)


def test_each_audio_track_is_playable(tmp_path):
    path = write_video(
        tmp_path / "two.mkv", sounds=[(0, create_beep(0, 440)), (0, create_beep(0, 880))]
    )
    frequencies = [
        measure_frequency(get_left_channel(read_playback_chunks(path, 0, track=track.index)))
        for track in list_tracks(path)
    ]
    assert frequencies == pytest.approx([440, 880], abs=5)
    with pytest.raises(InputError, match="no sound track 7"):
        next(read_playback_chunks(path, 0, track=7))


def test_video_without_audio_plays_silence_and_cannot_be_transcribed(tmp_path):
    path = write_video(tmp_path / "mute.mp4")
    assert list(read_playback_chunks(path, 0)) == []
    with pytest.raises(InputError, match=r"mute\.mp4: has no sound"):
        next(read_speech_samples(path))


@pytest.mark.parametrize(
    ("name", "codec", "has_cover_art"),
    [
        ("a.mp3", "libmp3lame", True),
        ("a.m4a", "aac", False),
        ("a.wav", "pcm_s16le", False),
        ("a.flac", "flac", True),
        ("a.ogg", "libopus", False),
    ],
)
def test_audio_only_clip_has_playback_and_waveform(tmp_path, name, codec, has_cover_art):
    path = write_audio(
        tmp_path / name, create_beep(start_time=2), codec=codec, has_cover=has_cover_art
    )
    clip = open_source(path).clip
    assert (clip.video, clip.has_picture) == (path, False)
    assert clip.duration == pytest.approx(2.5, abs=0.05)
    assert find_onset(get_left_channel(read_playback_chunks(path, 1.5))) == pytest.approx(
        0.5, abs=0.03
    )
    waveform = np.concatenate(list(read_peaks(path)))
    assert find_onset(waveform, PEAKS_PER_SECOND) == pytest.approx(2, abs=0.05)
    assert len(waveform) / PEAKS_PER_SECOND == pytest.approx(2.5, abs=0.05)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_audio_is_complete_if_video_stream_ends_early(tmp_path, name):
    path = write_video(
        tmp_path / name,
        [draw_frame_number(1)] * 10,
        sounds=[(0, create_beep(5, duration_seconds=6))],
    )
    clip = open_source(path).clip
    assert clip.has_picture
    assert clip.duration == pytest.approx(6, abs=0.1)
    assert find_onset(np.concatenate(list(read_speech_samples(path))), 16_000) == pytest.approx(
        5, abs=0.05
    )


@pytest.mark.parametrize("read", [read_peaks, read_speech_samples])
def test_long_audio_is_streamed_in_bounded_memory(tmp_path, read):
    path = write_audio(tmp_path / "a.flac", create_beep(0, duration_seconds=120))
    tracemalloc.start()
    assert sum(1 for _ in read(path)) == 120
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 1_000_000
