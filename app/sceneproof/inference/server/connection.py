"""HTTP requests to a server, with limits on time and size, and a message for each failure."""

import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import httpx2
import msgspec

from sceneproof.inference.server.address import KEY_VARIABLE, Server, ServerError

_TIMEOUT_VARIABLE = "SCENEPROOF_SERVER_TIMEOUT"
_DEFAULT_TIMEOUT_SECONDS = 180.0  # A server may first have to load its model.
_CONNECT_TIMEOUT_SECONDS = 10.0
_MAX_RESPONSE_BYTES = 4 << 20
_MAX_QUOTED_CHARACTERS = 300
# Ollama and llama.cpp answer 500 to an image that they cannot read.
_REJECTION_STATUSES = (400, 415, 422, 500, 501)
T = TypeVar("T")


class RequestRejectedError(ServerError):
    """The server is reachable, and rejects this request."""


class Alternative(msgspec.Struct):
    """A candidate for one token of a reply."""

    token: str
    logprob: float | None = None  # llama.cpp writes null for a probability of zero.


class Token(msgspec.Struct):
    """A token of a reply, with the most probable candidates for it."""

    token: str
    top_logprobs: list[Alternative] | None = None


class _Logprobs(msgspec.Struct):
    content: list[Token] | None = None


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    logprobs: _Logprobs | None = None
    finish_reason: str | None = "stop"


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(msgspec.Struct):
    """The fields of a chat completion response that are used."""

    choices: tuple[_Choice]
    model: str = ""
    usage: _Usage | None = None

    @property
    def prompt_tokens(self) -> int:
        """The length of the prompt that the model read, or 0 if the server does not report it."""
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def tokens(self) -> list[Token]:
        """The reply's tokens that have log-probabilities."""
        logprobs = self.choices[0].logprobs
        return [token for token in (logprobs and logprobs.content) or () if token.top_logprobs]


class _ErrorDetail(msgspec.Struct):
    message: str


class _ErrorBody(msgspec.Struct):
    error: _ErrorDetail | str  # Ollama and LM Studio return the error as a plain string.


class Connection:
    """An HTTP client for `server`, which never follows a redirect or reveals the API key."""

    def __init__(self, server: Server, timeout_seconds: float | None = None) -> None:
        server.require_consent()
        self.server, self._timeout_seconds = server, timeout_seconds or _read_timeout_seconds()
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServerError(f"{KEY_VARIABLE} must hold only printable ASCII characters.")
        authorization = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = httpx2.Client(
            # A compressed body could expand far past the size limit in a single chunk.
            headers={"Accept-Encoding": "identity", **authorization},
            timeout=httpx2.Timeout(
                self._timeout_seconds, connect=min(self._timeout_seconds, _CONNECT_TIMEOUT_SECONDS)
            ),
            verify=httpx2.create_ssl_context(),
            # Not the usual 5 seconds, at which a server may be closing the connection itself.
            limits=httpx2.Limits(keepalive_expiry=1),
            follow_redirects=False,
            # A proxy may carry only encrypted requests that leave this machine anyway.
            trust_env=server.destination == server.host and server.url.startswith("https:"),
        )

    def close(self) -> None:
        """Close the client's sockets."""
        self._client.close()

    def create_error(self, predicate: str, kind: type[ServerError] = ServerError) -> ServerError:
        """Return an error of type `kind` whose message is the server's URL and `predicate`."""
        return kind(f"The server at {self.server.url} {predicate}")

    def request_completion(self, messages: object, fields: Mapping[str, object]) -> Completion:
        """Post `messages` and the further request `fields`, and return the decoded completion."""
        request = {"model": self.server.model, "messages": messages, "stream": False, **fields}
        status, body = self.post_json(f"{self.server.url}/chat/completions", request)
        if status != httpx2.codes.OK:
            raise self.create_status_error(status, body)
        return self.decode_body(body, Completion, "a chat completion")

    def decode_body(self, body: str, schema: type[T], expected: str) -> T:
        """Decode the JSON `body` as `schema`. `expected` describes it in an error message."""
        try:
            return msgspec.json.decode(body, type=schema)
        except RecursionError:
            error_phrase = f"sent JSON that is nested too deeply to be {expected}."
        except msgspec.DecodeError as error:
            error_phrase = f"did not reply with {expected}: {self._quote_body(body)}"
            if "truncated" in str(error):
                error_phrase = "sent a reply that was cut off. Ask again."
        raise self.create_error(error_phrase)

    def post_json(self, url: str, request: object) -> tuple[int, str]:
        """Post `request` to `url`, and return the response's status code and body.

        The errors are not chained, since the client's carry the request and so the API key.
        """
        body, has_headers = bytearray(), False
        deadline = time.monotonic() + self._timeout_seconds
        try:
            with self._client.stream("POST", url, json=request) as response:
                has_headers = True
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > _MAX_RESPONSE_BYTES:
                        raise self.create_error(
                            "sent far more than was asked for: "
                            f"over {_MAX_RESPONSE_BYTES >> 20} MiB."
                        )
                    if time.monotonic() > deadline:  # The client's timeout is for each chunk.
                        raise httpx2.ReadTimeout("")
                return response.status_code, body.decode(errors="replace")
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            error_phrase = (
                f"cannot be reached ({self._quote_body(str(error))}). Start it, or choose "
                "another pack of models."
            )
        except httpx2.TimeoutException:
            error_phrase = (
                f"did not answer within {self._timeout_seconds:g} seconds. If it is only slow, "
                f"allow it more in {_TIMEOUT_VARIABLE}."
            )
        except (httpx2.HTTPError, httpx2.InvalidURL):
            error_phrase = (
                "sent a reply that was cut off." if has_headers else "stopped before it answered."
            )
            error_phrase += " See that it is still running, and ask again."
        raise self.create_error(error_phrase)

    def create_status_error(self, status: int, body: str) -> ServerError:
        """Return the error for a response with the HTTP `status` and `body`."""
        if status in (401, 403):  # The response body may contain part of the API key.
            error_phrase = "refused the key in" if self._key else "wants a key. Put it in"
            return self.create_error(f"{error_phrase} {KEY_VARIABLE}.")
        if httpx2.codes.is_redirect(status):
            return self.create_error(
                "redirects elsewhere, which is never followed. Add its own address."
            )
        advice = " Check the model's name, and the address, which mostly ends in /v1."
        return self.create_error(
            f"answered {status}: {self._quote_body(body)}.{advice * (status == 404)}",
            RequestRejectedError if status in _REJECTION_STATUSES else ServerError,
        )

    def _quote_body(self, body: str) -> str:
        with suppress(msgspec.DecodeError, RecursionError):
            error = msgspec.json.decode(body, type=_ErrorBody).error
            body = error if isinstance(error, str) else error.message
        text = body.replace(self._key, "…") if self._key else body
        return " ".join(text.split())[:_MAX_QUOTED_CHARACTERS].rstrip(".") or "nothing"


def _read_timeout_seconds() -> float:
    try:
        seconds = float(os.environ.get(_TIMEOUT_VARIABLE) or _DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise ServerError(
            f"{_TIMEOUT_VARIABLE} must be a number of seconds up to 86400, not "
            f"{os.environ[_TIMEOUT_VARIABLE]!r}."
        )
    return seconds
