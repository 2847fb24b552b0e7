import os
import random
import struct
from fractions import Fraction

import numpy as np
import pytest

from sceneproof.domain.errors import InputError
from sceneproof.media import limits
from sceneproof.media.frames import FrameReader
from tests.media.videos import FPS, HEIGHT, WIDTH, read_frame_number, write_video

CONSTANT_RATE_TICKS = list(range(75))
VARIABLE_RATE_TICKS = [
    number + number // 3 * 2 + (40 if number > 30 else 0) for number in CONSTANT_RATE_TICKS
]
OFFSET_TICKS = [tick + 35 * FPS for tick in CONSTANT_RATE_TICKS]


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "ticks"),
    [
        ("plain.mp4", "libx264", "yuv420p", CONSTANT_RATE_TICKS),
        ("late.mp4", "libx264", "yuv420p", OFFSET_TICKS),
        ("uneven.mkv", "libx264", "yuv420p", VARIABLE_RATE_TICKS),
        ("ten-bit.mov", "libx265", "yuv420p10le", CONSTANT_RATE_TICKS),
        ("vp9.webm", "libvpx-vp9", "yuv420p", CONSTANT_RATE_TICKS),
        ("av1.mp4", "libsvtav1", "yuv420p", CONSTANT_RATE_TICKS),
        ("xvid.avi", "mpeg4", "yuv420p", CONSTANT_RATE_TICKS),
        ("h264.avi", "libx264", "yuv420p", CONSTANT_RATE_TICKS),
        ("late.ts", "libx264", "yuv420p", OFFSET_TICKS),
        ("raw.h264", "libx264", "yuv420p", CONSTANT_RATE_TICKS),
        ("hevc.ts", "libx265", "yuv420p", OFFSET_TICKS),
        ("broadcast.ts", "mpeg2video", "yuv420p", CONSTANT_RATE_TICKS),
        ("100% odd: name #1?.mkv", "libx264", "yuv420p", CONSTANT_RATE_TICKS),
    ],
)
def test_seeking_and_sequential_decoding_return_same_frame(tmp_path, name, codec, pixels, ticks):
    times = [round((tick - ticks[0]) / FPS, 3) for tick in ticks]
    with FrameReader(write_video(tmp_path / name, None, codec, pixels, ticks)) as reader:
        decoded_frames = [
            (frame.time, read_frame_number(frame.to_image())) for frame in reader.iter_frames()
        ]
        assert decoded_frames == list(zip(times, CONSTANT_RATE_TICKS, strict=True))
        assert reader.duration == pytest.approx(times[-1] + 1 / FPS, abs=0.09)
        for number in random.Random(1).sample(CONSTANT_RATE_TICKS, 40):
            frame = reader.get_frame_at(times[number] + 0.03 * (number % 2))
            assert (frame.time, read_frame_number(frame.to_image())) == (times[number], number)
            assert reader.before(frame.time).time == times[max(number - 1, 0)]
            assert reader.after(frame.time).time == times[min(number + 1, 74)]


def test_out_of_range_time_is_clamped_to_first_or_last_frame(tmp_path):
    with FrameReader(write_video(tmp_path / "clip.mp4")) as reader:
        assert [
            read_frame_number(reader.get_frame_at(time).to_image()) for time in (1e9, -5, 3)
        ] == [74, 0, 74]


def test_thumbnail_frame_shortly_precedes_requested_time(tmp_path):
    with FrameReader(write_video(tmp_path / "clip.mp4")) as reader:
        frame = reader.get_keyframe_before(2.0)
        assert 1.2 <= frame.time <= 2.0
        assert frame.to_image((32, 32)).shape == (16, 32, 3)


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_rotation_metadata_is_applied(tmp_path, degrees, is_mirrored):
    image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    image[:32, :32] = 255
    path = write_video(
        tmp_path / "phone.mp4",
        [image] * 2,
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=is_mirrored),
    )
    expected = np.rot90(image, degrees // 90)[:, :: -1 if is_mirrored else 1]
    with FrameReader(path) as reader:
        assert np.array_equal(reader.get_frame_at(0).to_image() > 127, expected > 127)


def test_non_square_pixels_are_stretched(tmp_path):
    def set_pixel_aspect(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    with FrameReader(write_video(tmp_path / "wide.mp4", prepare=set_pixel_aspect)) as reader:
        assert reader.get_frame_at(0).to_image().shape == (HEIGHT, WIDTH * 3 // 2, 3)


@pytest.mark.parametrize(
    ("transfer", "reference_white"), [(16, 0.58), (18, 0.75)], ids=["PQ", "HLG"]
)
def test_hdr_tone_mapping_preserves_white_and_highlight_contrast(
    tmp_path, transfer, reference_white
):
    def set_transfer(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    image[:, 32:], image[:, 96:] = round(255 * reference_white), 255
    path = write_video(
        tmp_path / "hdr.mp4", [image] * 8, "libx265", "yuv420p10le", prepare=set_transfer
    )
    with FrameReader(path) as reader:
        black_level, white_level, highlight_level = reader.get_frame_at(0).to_image()[
            32, [8, 64, 120], 1
        ]
    assert black_level < 8
    assert 215 < white_level < 240 < highlight_level


@pytest.mark.parametrize("stated_duration", [500.0, 90_000.0])
def test_duration_is_measured_independently_of_header(tmp_path, stated_duration):
    path = write_video(tmp_path / "clip.mkv")
    duration_bytes = struct.pack(">d", 3000)
    assert duration_bytes in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(duration_bytes, struct.pack(">d", stated_duration)))
    with FrameReader(path) as reader:
        assert reader.duration == 3


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.ts"])
def test_truncated_video_decodes_up_to_truncation(tmp_path, name):
    path = write_video(tmp_path / name, options={"movflags": "faststart"} if "mp4" in name else {})
    os.truncate(path, path.stat().st_size * 3 // 4)
    with FrameReader(path) as reader:
        last_time = list(reader.iter_frames())[-1].time
        assert 0.5 < last_time < 2.8
        assert reader.duration == pytest.approx(last_time, abs=0.25)
        assert read_frame_number(reader.get_frame_at(0.4).to_image()) == 10


def test_frames_exceeding_size_limit_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAME_PIXELS", 1000)
    with pytest.raises(InputError, match=r"big\.mp4: its frames are 128×64"):
        FrameReader(write_video(tmp_path / "big.mp4"))


def test_interlaced_video_is_deinterlaced(tmp_path):
    def enable_interlacing(stream):
        stream.options = stream.options | {"flags": "+ildct+ilme", "crf": "5"}

    interlaced_image = np.zeros((64, 128, 3), np.uint8)
    interlaced_image[::2, 16:48] = interlaced_image[1::2, 80:112] = (
        255  # A bar that moves between the two fields.
    )
    with FrameReader(
        write_video(tmp_path / "a.ts", [interlaced_image] * 30, prepare=enable_interlacing)
    ) as reader:
        green_channel = reader.get_frame_at(0.9).to_image()[4:-4, :, 1].astype(int)
    assert np.abs(np.diff(green_channel, axis=0)).mean() < 5
    assert sorted([green_channel[:, 32].mean(), green_channel[:, 96].mean()]) == pytest.approx(
        [0, 255], abs=20
    )


@pytest.mark.parametrize("colorspace", [3, 8, 10, 14])
def test_unsupported_colour_space_falls_back_to_bt709(tmp_path, colorspace):
    def render_with_colorspace(colorspace_tag):
        def set_colorspace(stream):
            stream.codec_context.colorspace = colorspace_tag

        images = [np.full((64, 128, 3), (200, 60, 30), np.uint8)]
        with FrameReader(
            write_video(tmp_path / "a.mkv", images, "mpeg2video", prepare=set_colorspace)
        ) as reader:
            return reader.get_frame_at(0).to_image()

    assert np.array_equal(render_with_colorspace(colorspace), render_with_colorspace(1))
    assert not np.array_equal(render_with_colorspace(colorspace), render_with_colorspace(6))
