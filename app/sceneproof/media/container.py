"""Opening of video and audio containers, and listing of their tracks."""

import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import av
from av.container import InputContainer
from av.packet import Packet
from av.stream import Discard, Disposition, Stream
from av.video.stream import VideoStream

from sceneproof.domain.errors import InputError
from sceneproof.domain.source import Track
from sceneproof.media import limits
from sceneproof.media.file_types import describe_unsupported_type
from sceneproof.media.files import get_file_size, prefix_errors
from sceneproof.media.language import get_language_name

# FFmpeg selects a demuxer by content, and the playlist demuxers (HLS, DASH, concat) open any file
# or URL that is named. These demuxers read only the file itself.
_ALLOWED_DEMUXERS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,gif,rm,h264,mp3,wav,w64,flac,aac,aiff,caf,amr"
)
_BITMAP_SUBTITLE_CODECS = {"pgssub", "dvdsub", "dvbsub", "xsub"}
DECODER_OPTIONS = {"max_pixels": str(limits.MAX_FRAME_PIXELS)}


@lru_cache
def _get_open_lock(path: Path) -> threading.Lock:
    """Return the lock that serializes opening `path`, since parsing a long file's index occupies a
    core.
    """
    return threading.Lock()


def open_container(path: Path) -> InputContainer:
    """Open the media file at `path` without following references to other files, or raise
    `InputError`.
    """
    with prefix_errors(str(path)), _get_open_lock(path):
        get_file_size(path)
        try:
            return av.open(
                f"file:{path.absolute()}",
                container_options={
                    "format_whitelist": _ALLOWED_DEMUXERS,
                    "protocol_whitelist": "file",
                },
                options=DECODER_OPTIONS,
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            if isinstance(error, PermissionError):
                raise
            raise InputError(_describe_unreadable_file(path)) from error


def _describe_unreadable_file(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(4096)
    if cause := describe_unsupported_type(head):
        return cause
    if not re.search(rb"[\0-\x08]", head):
        return "is not a video or a recording, but text. If it is a transcript, name it .txt."
    return (
        "is not a video or a recording that can be read: it is damaged, incomplete, or in another "
        "format than MP4, MKV, WebM, MOV, AVI, TS, MP3, M4A, WAV, FLAC or Ogg."
    )


def get_video_streams(container: InputContainer) -> list[VideoStream]:
    """Return the video streams of `container`, excluding cover art."""
    return [
        stream
        for stream in container.streams.video
        if not stream.disposition & Disposition.attached_pic
    ]


def select_video_stream(container: InputContainer, path: Path) -> VideoStream:
    """Return the first video stream of `container`. `path` names the file in an `InputError`."""
    streams = get_video_streams(container)
    with prefix_errors(str(path)):
        if not streams:
            raise InputError("has no picture.")
        if streams[0].codec_context is None:
            raise InputError("its video codec is not supported, or the video is copy-protected.")
        if streams[0].width * streams[0].height > limits.MAX_FRAME_PIXELS:
            raise InputError(
                f"its frames are {streams[0].width}×{streams[0].height}, and the limit is "
                f"{limits.MAX_FRAME_PIXELS // 10**6} million pixels."
            )
    return streams[0]


def iter_packets(container: InputContainer, *streams: Stream) -> Iterator["Packet[Any]"]:
    """Yield the packets of `streams` from the current position to the end or truncation of the
    file.
    """
    for stream in container.streams:
        stream.discard = Discard.default if stream in streams else Discard.all
    with suppress(av.FFmpegError):
        for packet in container.demux(*streams):
            if packet.size:
                yield packet


def decode_packets(stream: Any, coded_packets: Iterator["Packet[Any]"]) -> Iterator[Any]:
    """Yield the frames of `coded_packets`, skipping packets that `stream` cannot decode."""
    for packet in coded_packets:
        try:
            yield from stream.decode(packet)
        except av.FFmpegError:
            continue
    with suppress(av.FFmpegError):
        yield from stream.decode(None)


def list_tracks(path: Path) -> tuple[Track, ...]:
    """Return the audio tracks and then the subtitle tracks of `path`, each in order of
    preference.
    """
    with open_container(path) as container:
        audio_streams = sorted(container.streams.audio, key=_rank_audio_stream)
        subtitle_streams = sorted(container.streams.subtitles, key=_rank_subtitle_stream)
        return (
            *(_build_track(stream, "audio") for stream in audio_streams),
            *(_build_track(stream, "subtitle") for stream in subtitle_streams),
        )


def has_audio(path: Path) -> bool:
    """Return whether the file at `path` has a decodable audio track."""
    return any(track.kind == "audio" and track.readable for track in list_tracks(path))


def _rank_audio_stream(stream: Stream) -> tuple[bool, ...]:
    return (stream.codec_context is None, not stream.disposition & Disposition.default)


def _rank_subtitle_stream(stream: Stream) -> tuple[bool, ...]:
    track = _build_track(stream, "subtitle")
    # A forced track has only the foreign lines, and a commentary none of the film's.
    is_partial = bool(stream.disposition & (Disposition.forced | Disposition.comment)) or any(
        word in (track.title or "").lower() for word in ("forced", "signs", "commentary")
    )
    return (not track.readable, is_partial, track.language != "English", track.language is not None)


def _build_track(stream: Stream, kind: Literal["audio", "subtitle"]) -> Track:
    codec = stream.codec_context.name if stream.codec_context else "unknown"
    return Track(
        stream.index,
        kind,
        get_language_name(stream.language or ""),
        stream.metadata.get("title"),
        codec,
        readable=codec != "unknown" and codec not in _BITMAP_SUBTITLE_CODECS,
    )
