"""Conversion of decoded frames to upright, square-pixel, standard-range RGB images."""

from fractions import Fraction
from functools import cache

import numpy as np
from av.codec import CodecContext
from av.filter import Graph
from av.sidedata.sidedata import SideDataContainer
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from sceneproof.domain.video import Image

Size = tuple[int, int]

_BT709, _UNSPECIFIED = 1, 2
# The colour spaces that FFmpeg converts: RGB, BT.709, FCC, BT.601 twice, SMPTE 240M and BT.2020.
_CONVERTIBLE_COLORSPACES = {0, _BT709, _UNSPECIFIED, 4, 5, 6, 7, 9}
_WHITE_NITS = 203  # HDR reference white (ITU-R BT.2408).
_PEAK_LUMINANCE = 1000 / _WHITE_NITS
_KNEE_LUMINANCE = 0.5
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def get_display_size(frame: VideoFrame, pixel_aspect: float) -> Size:
    """Return the width and height of `frame` in pixels, after rotation and scaling by
    `pixel_aspect`.
    """
    width, height = max(round(frame.width * pixel_aspect), 1), frame.height
    return (height, width) if _count_quarter_turns(frame) % 2 else (width, height)


def fix_colorspace(frame: VideoFrame) -> None:
    """Tag `frame` as BT.709 if FFmpeg cannot convert its colour space, as players do."""
    if frame.colorspace not in _CONVERTIBLE_COLORSPACES:
        frame.colorspace = _BT709


def render_frame(frame: VideoFrame, size: Size) -> Image:
    """Return `frame` as an upright, deinterlaced RGB image of `size` (width, height) in pixels."""
    quarter_turns = _count_quarter_turns(frame)
    width, height = reversed(size) if quarter_turns % 2 else size
    is_hdr = frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
    # Players assume BT.709 for untagged HD video, but FFmpeg assumes BT.601.
    is_untagged_hd = frame.colorspace == _UNSPECIFIED and (
        frame.width >= 1280 or frame.height > 576
    )
    pixels = (
        VideoReformatter()
        .reformat(
            _extract_top_field(frame) if frame.interlaced_frame else frame,
            width,
            height,
            "rgb48le" if is_hdr else "rgb24",
            src_colorspace=Colorspace.ITU709 if is_untagged_hd else None,
            interpolation="BICUBIC",
        )
        .to_ndarray()
    )
    if is_hdr:
        pixels = _apply_tone_mapping(pixels.astype(np.uint16, copy=False), frame.color_trc)
    if _is_mirrored(frame):  # The stated angle is then that of the mirror image.
        return np.ascontiguousarray(np.rot90(pixels, 2 - quarter_turns)[:, ::-1], dtype=np.uint8)
    return np.ascontiguousarray(np.rot90(pixels, quarter_turns), dtype=np.uint8)


def _extract_top_field(frame: VideoFrame) -> VideoFrame:
    """Deinterlace by keeping one field.

    Blending filters need adjacent frames, so their output would differ after a seek.
    """
    graph = Graph()
    graph.link_nodes(
        graph.add_buffer(
            width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
        ),
        graph.add("field", "top"),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(frame)
    return graph.vpull()


def _is_mirrored(frame: VideoFrame) -> bool:
    # `frame.side_data` creates a reference cycle, which retains the frame until garbage collection.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return False
    return bool(np.linalg.det(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]) < 0)


def encode_jpeg(image: Image) -> bytes:
    """Return the RGB `image` encoded as JPEG."""
    encoder = CodecContext.create("mjpeg", "w")
    encoder.height, encoder.width, _ = image.shape
    encoder.pix_fmt, encoder.qmax = "yuvj420p", 3
    return bytes(encoder.encode(VideoFrame.from_ndarray(image, "rgb24"))[0])


def _count_quarter_turns(frame: VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def _apply_tone_mapping(pixels: NDArray[np.uint16], transfer: int) -> Image:
    """Map HDR `pixels` to SDR with lookup tables, because FFmpeg's filter takes two seconds to
    start.
    """
    import cv2  # Imported lazily, because the import would block the GUI thread.

    luminance = cv2.transform(cv2.LUT(pixels, _build_luminance_table(transfer)), _BT2020_TO_BT709)
    return np.asarray(cv2.LUT(luminance, _build_display_table()), dtype=np.uint8)


@cache
def _build_luminance_table(transfer: int) -> NDArray[np.uint16]:
    """Return the table from signal level to linear luminance up to 1,000 nits (ITU-R BT.2100)."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        luminance = 10 * ratio ** (1 / 0.1593017578125)
    else:
        upper_segment = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        luminance = np.where(signal <= 0.5, signal**2 / 3, upper_segment) ** 1.2
    return np.asarray(np.minimum(luminance, 1) * 65535 + 0.5, dtype=np.uint16)


@cache
def _build_display_table() -> Image:
    """Return the table from linear luminance to 8-bit levels, which compresses only the
    highlights.
    """
    luminance = np.linspace(0, _PEAK_LUMINANCE, 2**16)
    luminance_above_knee = np.maximum(luminance - _KNEE_LUMINANCE, 0)
    luminance = np.minimum(luminance, _KNEE_LUMINANCE) + luminance_above_knee / (
        1
        + luminance_above_knee / (1 - _KNEE_LUMINANCE)
        - luminance_above_knee / (_PEAK_LUMINANCE - _KNEE_LUMINANCE)
    )
    return np.asarray(luminance ** (1 / 2.2) * 255 + 0.5, dtype=np.uint8)
