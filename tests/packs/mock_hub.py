"""A model hub and a proxy on loopback, with the few routes that huggingface-hub uses."""

import hashlib
import json
import select
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class SilentHandler(BaseHTTPRequestHandler):
    """A request handler that logs nothing."""

    def log_message(self, *_):
        pass


class _HubHandler(SilentHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        repository, _, remainder = path[1:].partition("/resolve/")
        revision, _, name = remainder.partition("/")
        if path.startswith("/api/models/"):
            if not hub.listing_gate.is_set():
                hub.listing_gate.wait(30)
                return
            files = hub.repositories.get("/".join(path.split("/")[3:5]))
            listing = [_build_tree_entry(*file) for file in (files or {}).items()]
            self._send_data(json.dumps(listing).encode() if files else None)
            return
        if self.command == "GET":
            hub.downloads.append(name)
        if name.endswith(".gguf") or repository in hub.gated_repositories:
            hub.download_gate.wait(30)
            if hub.error_statuses:
                self.send_error(hub.error_statuses.pop(0))
                return
        files = hub.repositories.get(
            repository if revision == "main" else f"{repository}@{revision}"
        )
        data = (files or {}).get(name)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.supports_ranges else 0
        hub.range_starts.append(start)
        self._send_data(data[::-1] if name in hub.corrupt_files else data, start)

    do_HEAD = do_GET

    def _send_data(self, data, start=0):
        self.send_response(403 if not data else 206 if start else 200)
        if data and start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
            data = data[start:]
        self.send_header("Content-Length", len(data or b""))
        self.send_header("ETag", f'"{hashlib.sha256(data or b"").hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if data and self.command == "GET":
            self.wfile.write(data)


def _build_tree_entry(name, data):
    lfs = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
    return {"type": "file", "path": name, "size": len(data), "oid": "0" * 40, "lfs": lfs}


class _ProxyHandler(SilentHandler):
    """Tunnels every request to the mock hub."""

    def do_CONNECT(self):
        self.server.connect_targets.append(self.path)
        with socket.create_connection(self.server.hub.server_address) as upstream:
            self.send_response(200)
            self.end_headers()
            peer_by_socket = {self.connection: upstream, upstream: self.connection}
            while readable_sockets := select.select(list(peer_by_socket), [], [], 5)[0]:
                if not (data := readable_sockets[0].recv(1 << 16)):
                    break
                peer_by_socket[readable_sockets[0]].sendall(data)


@contextmanager
def run_server(handler, tls=None, **state):
    """Yield a loopback server for `handler`, with `state` as its attributes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(state)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def start_mock_hub(repositories, tls=None):
    """Serve `repositories`.

    An old revision has the key NAME@REVISION. Downloads of GGUF files and from
    `gated_repositories` block until `download_gate` is set, and then fail once with each of
    `error_statuses`. Listings stall unless `listing_gate` is set.
    """
    state = {
        "downloads": [],
        "range_starts": [],
        "corrupt_files": set(),
        "gated_repositories": set(),
        "download_gate": threading.Event(),
        "listing_gate": threading.Event(),
        "error_statuses": [],
    }
    state["listing_gate"].set()
    state["download_gate"].set()
    return run_server(_HubHandler, tls, repositories=repositories, supports_ranges=True, **state)


def start_mock_proxy(hub):
    """Serve a proxy that tunnels to `hub`."""
    return run_server(_ProxyHandler, hub=hub, connect_targets=[])
