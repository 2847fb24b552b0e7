"""A server's address, and whether requests to it leave this machine. No connection is made."""

import ipaddress
import re
from urllib.parse import urlsplit

import msgspec

from sceneproof.domain.errors import InputError, ModelError

KEY_VARIABLE = "SCENEPROOF_SERVER_KEY"
_HOST_PATTERN = re.compile(r"[a-z0-9._-]+|[0-9a-f:.]+")
_PATH_PATTERN = re.compile(r"[A-Za-z0-9._~%@:/-]*")
# Ollama forwards requests for these model tags to its cloud hosts.
_CLOUD_TAGS = (":cloud", "-cloud")


class ServerError(ModelError):
    """The server gave no usable reply, which says nothing of how good its model is."""


class NeedsConsent(InputError):
    """Frames and dialogue would leave this machine, and the user has not agreed to that."""


class OllamaModel(msgspec.Struct, frozen=True):
    """What Ollama reports of a model name."""

    fingerprint: str  # A hash that changes with the weights, the template or the remote model.
    remote_host: str = ""  # The host to which Ollama forwards the model's requests, if any.


class Server(msgspec.Struct, frozen=True):
    """A model on a server, as stored in a pack's record. Its hash is the model's version."""

    url: str  # As `normalize_base_url` returns it.
    model: str
    allow_remote: bool = msgspec.field(default=False, name="may_leave")  # The user's consent.
    # The remaining fields are probed when the server is added. The self-check holds only for them.
    reported_model: str = msgspec.field(default="", name="answers_as")
    features: tuple[str, ...] = msgspec.field(default=(), name="switches")
    ollama: OllamaModel | msgspec.UnsetType = msgspec.UNSET  # Not encoded while it is unset.

    @property
    def host(self) -> str:
        """The host name or IP address in `url`."""
        return urlsplit(self.url).hostname or ""

    @property
    def destination(self) -> str:
        """Where frames and dialogue go if they leave this machine, or else an empty string."""
        if not _is_loopback(self.host):
            return self.host
        if isinstance(self.ollama, OllamaModel) and self.ollama.remote_host:
            return self.ollama.remote_host
        return "Ollama's cloud" if self.model.lower().endswith(_CLOUD_TAGS) else ""

    def require_consent(self) -> None:
        """Raise `NeedsConsent` if there is a `destination` and `allow_remote` is false."""
        if self.destination and not self.allow_remote:
            is_unencrypted = self.url.startswith("http:") and self.destination == self.host
            raise NeedsConsent(
                f"With the model {self.model}, your questions and the frames and dialogue of your "
                f"clips will leave this machine for {self.destination}"
                f"{', unencrypted' * is_unencrypted}."
            )


def normalize_base_url(text: str) -> str:
    """Return the base URL in `text`, rebuilt from validated parts so that its host is unambiguous.

    No error message repeats `text`, which may hold an API key.
    """
    invalid_url_error = InputError("A server's address is like http://localhost:11434/v1.")
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise invalid_url_error from None
    if "@" in parts.netloc or parts.query:
        raise InputError(
            "A server's address is stored and shown, so it cannot hold a password or a query. "
            f"Put a key in {KEY_VARIABLE}."
        )
    is_well_formed = _HOST_PATTERN.fullmatch(host) and _PATH_PATTERN.fullmatch(parts.path)
    if parts.scheme not in ("http", "https") or not is_well_formed or port == 0:
        raise invalid_url_error
    # Servers log these wildcard addresses, but Windows cannot connect to them.
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    authority = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return f"{parts.scheme}://{authority}{path}"


def _is_loopback(host: str) -> bool:
    """Return whether `host` is a loopback address.

    A name is not resolved, since that may change.
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
