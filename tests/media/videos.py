"""Small videos for tests. By default each frame shows its own number, as black and white bars."""

import os
from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT, FPS, AUDIO_SAMPLE_RATE = 128, 64, 25, 48_000
os.environ.setdefault("SVT_LOG", "0")
ENCODER_OPTIONS = {
    "libx264": {"preset": "veryfast", "bf": "3"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime"},
    "libsvtav1": {"preset": "11"},
    "mpeg4": {"bf": "2"},
    "mpeg2video": {"bf": "2"},
}


def draw_frame_number(number):
    bit_intensities = np.repeat([255 * (number >> bit & 1) for bit in range(8)], WIDTH // 8)
    return np.broadcast_to(bit_intensities[None, :, None], (HEIGHT, WIDTH, 3)).astype(np.uint8)


def read_frame_number(image):
    bit_intensities = image[len(image) // 2, image.shape[1] // 16 :: image.shape[1] // 8, 1]
    return sum(int(level > 127) << bit for bit, level in enumerate(bit_intensities))


def write_audio(path, *tracks, codec="flac", layout="mono", has_cover=False):
    """Write `tracks` to `path`.

    Each is an array of samples at 48 kHz, with a row for each channel.
    """
    with av.open(f"file:{path}", "w") as output:
        streams = [output.add_stream(codec, AUDIO_SAMPLE_RATE, layout=layout) for _ in tracks]
        if has_cover:
            cover_stream = output.add_stream("png", width=WIDTH, height=HEIGHT, pix_fmt="rgb24")
            cover_stream.disposition = av.stream.Disposition.attached_pic.value
            output.mux(
                cover_stream.encode(av.VideoFrame.from_ndarray(draw_frame_number(5), "rgb24"))
                + cover_stream.encode()
            )
        for stream, samples in zip(streams, tracks, strict=True):
            planes = np.atleast_2d(samples).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
            frame.sample_rate, frame.pts = AUDIO_SAMPLE_RATE, 0
            output.mux([*stream.encode(frame), *stream.encode()])
    return path


def write_video(
    path,
    images=None,
    codec="libx264",
    pixels="yuv420p",
    ticks=None,
    prepare=None,
    sounds=(),
    subtitles=(),
    options=None,
):
    """`ticks` time the frames, in 25ths of a second.

    `prepare` adjusts the video stream. Each of `sounds` is (start, mono samples at 48 kHz), and
    each of `subtitles` is (metadata, [(start, end, text)]).
    """
    images = [draw_frame_number(number) for number in range(75)] if images is None else images
    with av.open(f"file:{path}", "w", options=options or {}) as output:
        video = output.add_stream(codec, FPS, ENCODER_OPTIONS.get(codec, {}) | {"g": "20"})
        video.height, video.width = images[0].shape[:2]
        video.pix_fmt = pixels
        if prepare:
            prepare(video)
        audio = [output.add_stream("aac", AUDIO_SAMPLE_RATE, layout="mono") for _ in sounds]
        subtitle_streams = [output.add_mux_stream("subrip") for _ in subtitles]
        for stream, (metadata, _) in zip(subtitle_streams, subtitles, strict=True):
            stream.metadata.update(metadata)
        for tick, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, FPS)
            output.mux(video.encode(frame))
        output.mux(video.encode())
        for stream, (start, samples) in zip(audio, sounds, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = AUDIO_SAMPLE_RATE, round(start * AUDIO_SAMPLE_RATE)
            output.mux([*stream.encode(frame), *stream.encode()])
        for stream, (_, cues) in zip(subtitle_streams, subtitles, strict=True):
            for start, end, text in cues:
                packet = av.Packet(text.encode())
                packet.stream, packet.time_base = stream, Fraction(1, 1000)
                packet.pts = packet.dts = round(start * 1000)
                packet.duration = round((end - start) * 1000)
                output.mux(packet)
    return path
