"""Reads a recording's SHA-256, stills and playable excerpts for an export."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import takewhile
from pathlib import Path

import av
import cv2
import numpy as np

from sceneproof.domain.causal import Event
from sceneproof.domain.clip import Span
from sceneproof.domain.explanation import Explanation
from sceneproof.domain.job import Job, Progress
from sceneproof.domain.proof import Evidence, EvidenceKind
from sceneproof.export.export_data import Still, get_evidence_span
from sceneproof.media.audio import read_playback_chunks
from sceneproof.media.files import prefix_errors
from sceneproof.media.frames import FrameReader

_CHUNK_BYTES = 32 * 2**20
_EVIDENCE_PIXELS, _EVENT_PIXELS, _SMALL_EVENT_PIXELS = 720, 400, 176
_LARGE_GRAPH_EVENTS = 100
_EXCERPT_SIZE = (640, 480)
_MAX_EXCERPT_SECONDS = 30.0  # For one piece of evidence: a link may span most of a film.
_SAMPLE_RATE = 48_000


def compute_sha256(video: Path) -> Job[str]:
    """Return the hexadecimal SHA-256 of the file `video`, yielding progress."""
    digest = hashlib.sha256()
    with prefix_errors(str(video)), video.open("rb") as file:
        size = video.stat().st_size
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
            yield Progress("Hashing the video", file.tell(), size)
    return digest.hexdigest()


def extract_stills(
    video: Path, explanations: Iterable[Explanation], events: Sequence[Event]
) -> Job[dict[float, Still]]:
    """Return the frames of `video` that `explanations` and `events` show, by time in seconds."""
    pixels = _EVENT_PIXELS if len(events) < _LARGE_GRAPH_EVENTS else _SMALL_EVENT_PIXELS
    sizes_by_time = {event.frame_time: pixels for event in events if event.frame_time is not None}
    sizes_by_time |= {
        evidence.frame_time: _EVIDENCE_PIXELS
        for explanation in explanations
        for candidate in explanation.outcome.candidates
        for evidence in candidate.proof.all_evidence
        if evidence.frame_time is not None and not evidence.clip
    }
    stills_by_time: dict[float, Still] = {}
    with FrameReader(video) as reader:
        for time, max_side in sorted(sizes_by_time.items()):
            yield Progress("Reading frames", len(stills_by_time), len(sizes_by_time))
            image = reader.get_frame_at(time).to_image((max_side, max_side))
            _, jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 86])
            stills_by_time[time] = Still(jpeg.tobytes(), image.shape[1], image.shape[0])
    return stills_by_time


def get_playback_span(evidence: Evidence) -> Span | None:
    """Return the span of `evidence` with a margin for context, or None if it has none in this
    clip.
    """
    if (span := get_evidence_span(evidence)) is None:
        return None
    margin = 1.0 if evidence.kind is EvidenceKind.FRAME else 0.25
    start = max(span.start - margin, 0)
    return Span(start, min(max(span.end + margin, start), start + _MAX_EXCERPT_SECONDS))


def extract_excerpts(video: Path, cited_evidence: Iterable[Evidence]) -> Job[dict[Span, bytes]]:
    """Return an MP4 excerpt of `video` for each merged span of the evidence `cited_evidence`."""
    spans: list[Span] = []
    for span in sorted(
        filter(None, map(get_playback_span, cited_evidence)), key=lambda span: span.start
    ):
        if spans and spans[-1].overlaps(span):
            spans[-1] = Span(spans[-1].start, max(spans[-1].end, span.end))
        else:
            spans.append(span)
    excerpts_by_span: dict[Span, bytes] = {}
    with FrameReader(video) as reader:
        spans = [span for span in spans if span.start < min(span.end, reader.duration)]
        for span in spans:
            progress = Progress("Cutting excerpts", len(excerpts_by_span), len(spans))
            excerpts_by_span[span] = yield from _encode_excerpt(video, reader, span, progress)
    return excerpts_by_span


def _encode_excerpt(video: Path, reader: FrameReader, span: Span, progress: Progress) -> Job[bytes]:
    """Encode `span` of `video` as H.264 and AAC, which every browser plays."""
    buffer = io.BytesIO()
    samples, byte_count = bytearray(), round((span.end - span.start) * _SAMPLE_RATE) * 4
    for chunk in read_playback_chunks(video, span.start, rate=_SAMPLE_RATE):
        samples += chunk
        if len(samples) >= byte_count:
            break
    with av.open(buffer, "w", format="mp4") as container:
        video_stream = container.add_stream("libx264", options={"preset": "veryfast", "crf": "26"})
        height, width, _ = reader.get_frame_at(span.start).to_image(_EXCERPT_SIZE).shape
        video_stream.width, video_stream.height = width + width % 2, height + height % 2
        video_stream.codec_context.time_base = Fraction(1, 1000)
        video_stream.codec_context.framerate = Fraction(reader.frame_rate).limit_denominator(1001)
        audio_stream = (
            container.add_stream("aac", _SAMPLE_RATE, layout="stereo") if samples else None
        )
        for source_frame in takewhile(
            lambda frame: frame.time < span.end, reader.iter_frames(span.start)
        ):
            frame = av.VideoFrame.from_ndarray(source_frame.to_image(_EXCERPT_SIZE), format="rgb24")
            offset_seconds = (
                source_frame.time - span.start
            )  # Only the first frame can start before the excerpt.
            frame.pts = round(offset_seconds * 1000) + 1 if offset_seconds > 0 else 0
            frame.time_base = Fraction(1, 1000)
            container.mux(video_stream.encode(frame))
            yield progress
        container.mux(video_stream.encode(None))
        if audio_stream:
            sample_array = np.frombuffer(samples[:byte_count], np.int16).reshape(1, -1)
            audio_frame = av.AudioFrame.from_ndarray(sample_array, format="s16", layout="stereo")
            audio_frame.sample_rate, audio_frame.pts = _SAMPLE_RATE, 0
            container.mux(audio_stream.encode(audio_frame) + audio_stream.encode(None))
    return buffer.getvalue()
