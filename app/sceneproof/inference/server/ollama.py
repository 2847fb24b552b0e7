"""Ollama's own API, which reveals what its OpenAI-compatible one hides: where a model runs.

Only the model's name is sent.
"""

import hashlib
import re
from contextlib import closing, suppress

import msgspec
from httpx2 import codes

from sceneproof.inference.server.address import OllamaModel, Server, ServerError
from sceneproof.inference.server.connection import Connection

_BLOB_DIGEST = re.compile(r"sha256[-:]\w+")
_PREFLIGHT_TIMEOUT_SECONDS = 3.0
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


class _ShowResponse(msgspec.Struct):
    modelfile: str = ""
    template: str = ""
    system: str = ""
    modified_at: str = ""
    remote_host: str = ""
    remote_model: str = ""


def inspect_model(connection: Connection) -> OllamaModel | None:
    """Return what Ollama reports of the model, or None if the server is of another kind.

    Raises `NeedsConsent` if Ollama forwards the model's requests and the user has not agreed, and
    `ServerError` if a failure leaves that unknown.
    """
    server = connection.server
    url = f"{server.url.removesuffix('/v1')}/api/show"
    status, body = connection.post_json(url, {"model": server.model})
    if status in _TRANSIENT_STATUSES:
        raise connection.create_status_error(status, body)
    if status != codes.OK or not body.lstrip().startswith("{"):
        return None
    response = connection.decode_body(body, _ShowResponse, "a model's description")
    # The rest of the Modelfile is left out: it has local paths, and parameters in a random order.
    weights = _BLOB_DIGEST.findall(response.modelfile) or [response.modified_at]
    parts = [*weights, response.remote_host, response.remote_model]
    if not any(parts):  # LM Studio answers every unknown path with status 200.
        return None
    digest = hashlib.sha256(msgspec.json.encode([*parts, response.template, response.system]))
    model = OllamaModel(digest.hexdigest(), response.remote_host)
    msgspec.structs.replace(server, ollama=model).require_consent()
    return model


def check_forwarding(server: Server) -> None:
    """Raise `NeedsConsent` if `server` is remote or forwards its model, and lacks consent.

    This returns quickly, so that a front end can ask the user before a job starts. A server that
    does not answer in time passes here, and is inspected again before any prompt is sent.
    """
    if not server.allow_remote:
        with (
            suppress(ServerError),
            closing(Connection(server, _PREFLIGHT_TIMEOUT_SECONDS)) as connection,
        ):
            inspect_model(connection)
