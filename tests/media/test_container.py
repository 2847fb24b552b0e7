"""A file that poses as a video must not make the decoder open anything else."""

import socket

import av
import pytest

from sceneproof.domain.errors import InputError
from sceneproof.media.source import open_source
from tests.media.videos import write_video

HLS = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{target}\n#EXT-X-ENDLIST\n"
CONCAT = "ffconcat version 1.0\nfile '{target}'\n"
DASH = (
    '<?xml version="1.0"?><MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static">'
    '<Period><AdaptationSet mimeType="video/mp4"><Representation id="1"><BaseURL>{target}</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>"
)


@pytest.fixture
def listening_socket():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize("playlist", [HLS, CONCAT, DASH], ids=["hls", "concat", "dash"])
@pytest.mark.parametrize("name", ["film.mp4", "film.m3u8"])
def test_decoder_does_not_fetch_playlist_urls(tmp_path, listening_socket, playlist, name):
    path = tmp_path / name
    path.write_text(
        playlist.format(target=f"http://127.0.0.1:{listening_socket.getsockname()[1]}/a.ts")
    )
    with pytest.raises(InputError, match="not a video"):
        open_source(path)
    with pytest.raises(BlockingIOError):
        listening_socket.accept()


@pytest.mark.parametrize(("playlist", "name"), [(HLS, "film.m3u8"), (CONCAT, "film.mp4")])
def test_decoder_does_not_read_playlist_file_references(tmp_path, playlist, name):
    write_video(tmp_path / "private.ts")
    path = tmp_path / name
    path.write_text(playlist.format(target="private.ts"))
    with av.open(path) as container:  # Control: unrestricted FFmpeg follows the playlist reference.
        assert next(container.decode(video=0))
    with pytest.raises(InputError, match="not a video"):
        open_source(path)


def test_file_name_with_protocol_prefix_is_opened_as_file(tmp_path, monkeypatch):
    write_video(tmp_path / "private.ts")
    (tmp_path / "concat:private.ts").write_bytes(b"\0" * 100)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="not a video"):
        open_source(type(tmp_path)("concat:private.ts"))
