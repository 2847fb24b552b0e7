from itertools import pairwise

import numpy as np
import pytest

from sceneproof.domain.job import run_to_completion
from sceneproof.media import scan
from sceneproof.media.video_source import VideoFileSource, delete_clip_cache
from tests.media.videos import FPS, HEIGHT, WIDTH, read_frame_number, write_video

BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)


def draw_scene(seed):
    blocks = np.random.default_rng(seed).integers(0, 255, (4, 8, 3), np.uint8)
    return blocks.repeat(16, axis=0).repeat(16, axis=1)


def draw_panning_frames(seed, duration_seconds):
    return [np.roll(draw_scene(seed), step, axis=1) for step in range(duration_seconds * FPS)]


def build_video_index(directory, images):
    return run_to_completion(
        VideoFileSource(write_video(directory / "v.mp4", images), "id", directory).get_index()
    )


def test_each_shot_has_keyframe_and_spans_cover_video(tmp_path):
    index = build_video_index(
        tmp_path, [image for seed in range(5) for image in draw_panning_frames(seed, 2)]
    )
    shots = [
        (keyframe.shot, keyframe.span.start, keyframe.span.end) for keyframe in index.keyframes
    ]
    assert shots == [(shot, 2 * shot, 2 * shot + 2) for shot in range(5)]
    assert all(
        keyframe.span.start <= keyframe.time < keyframe.span.end for keyframe in index.keyframes
    )


def test_still_image_gets_one_keyframe_even_with_noise(tmp_path):
    noise = np.random.default_rng(0).normal(0, 4, (250, HEIGHT, WIDTH, 1))
    index = build_video_index(tmp_path, list((draw_scene(0) + noise).clip(0, 255).astype(np.uint8)))
    assert (len(index.keyframes), index.bursts) == (1, ())


@pytest.mark.parametrize(("duration_seconds", "count"), [(3, 4), (44, 8)])
def test_shot_with_motion_has_keyframes_throughout(tmp_path, duration_seconds, count):
    keyframes = build_video_index(tmp_path, draw_panning_frames(0, duration_seconds)).keyframes
    assert len(keyframes) == count
    assert all(
        keyframe.span.end == next_keyframe.span.start
        for keyframe, next_keyframe in pairwise(keyframes)
    )
    assert (
        max(keyframe.span.end - keyframe.span.start for keyframe in keyframes)
        < 1.5 * duration_seconds / count
    )


def test_black_frames_get_no_keyframe(tmp_path):
    images = (
        [BLACK] * 50 + [draw_scene(1)] * 25 + [BLACK] * 75 + [draw_scene(2)] * 25 + [BLACK] * 25
    )
    keyframes = build_video_index(tmp_path, images).keyframes
    assert {int(keyframe.time) for keyframe in keyframes} == {2, 6}


@pytest.mark.parametrize("change_frame_index", [3, 110])
def test_sudden_change_is_detected_with_preceding_keyframe(tmp_path, change_frame_index):
    background_image = draw_scene(0) // 3
    image_with_object = background_image.copy()
    image_with_object[20:36, 50:66] = 255
    index = build_video_index(
        tmp_path,
        [image_with_object] * change_frame_index + [background_image] * (200 - change_frame_index),
    )
    assert [burst.end for burst in index.bursts] == [change_frame_index / FPS]
    assert index.keyframes[0].time < change_frame_index / FPS <= index.keyframes[-1].time


def test_frame_id_and_pixels_are_unchanged_by_indexing(tmp_path):
    video_source = VideoFileSource(write_video(tmp_path / "v.mp4"), "id", tmp_path)
    before_indexing = video_source.get_picture(1.01)
    run_to_completion(video_source.get_index())
    after_indexing = video_source.get_picture(1.03)
    assert (
        (before_indexing.key, before_indexing.time)
        == (after_indexing.key, after_indexing.time)
        == ("id@1.000", 1.0)
    )
    assert (
        read_frame_number(before_indexing.load()) == read_frame_number(after_indexing.load()) == 25
    )


@pytest.fixture
def indexed_video(tmp_path, monkeypatch):
    """Its index is kept in parts of two seconds."""
    monkeypatch.setattr(scan, "_CHUNK_FRAMES", 2 * FPS)
    path = write_video(
        tmp_path / "film.mp4", [*draw_panning_frames(1, 3), *draw_panning_frames(2, 5)]
    )
    return path, run_to_completion(VideoFileSource(path, "id", tmp_path / "reference").get_index())


def test_interrupted_indexing_resumes_and_result_is_cached(indexed_video, tmp_path):
    path, expected_index = indexed_video
    next(
        progress
        for progress in VideoFileSource(path, "id", tmp_path).get_index()
        if progress.done > 4.5
    )
    resumed_job = VideoFileSource(path, "id", tmp_path).get_index()
    assert next(resumed_job).done > 4
    assert run_to_completion(resumed_job) == expected_index
    assert list(VideoFileSource(path, "id", tmp_path).get_index()) == []


@pytest.mark.parametrize(
    "corrupt_data", [lambda data: data[:90], lambda data: data[:400] + data[401:]]
)
def test_corrupt_cache_is_rebuilt(indexed_video, tmp_path, corrupt_data):
    path, expected_index = indexed_video
    chunk_path = next((tmp_path / "reference").rglob("1.npz"))
    chunk_path.write_bytes(corrupt_data(chunk_path.read_bytes()))
    assert (
        run_to_completion(VideoFileSource(path, "id", tmp_path / "reference").get_index())
        == expected_index
    )


def test_indexing_succeeds_with_unwritable_cache(indexed_video):
    path, expected_index = indexed_video
    assert (
        run_to_completion(VideoFileSource(path, "id", cache_dir=path).get_index()) == expected_index
    )


def test_deleting_clip_cache_removes_only_its_index(indexed_video, tmp_path):
    cache_directory = tmp_path / "reference"
    delete_clip_cache("..", cache_directory)
    assert list(cache_directory.rglob("*.npz"))
    delete_clip_cache("id", cache_directory)
    assert not list(cache_directory.rglob("*.npz"))
