"""Probing a server's features when the user adds it. Nothing from a clip is sent."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from sceneproof.domain.video import Picture
from sceneproof.inference.chat_model import Message
from sceneproof.inference.prompts import Prompts
from sceneproof.inference.server.address import Server
from sceneproof.inference.server.connection import Completion, Connection, RequestRejectedError
from sceneproof.inference.server.messages import (
    LOGPROBS_FEATURE,
    OPTIONAL_REQUEST_FIELDS,
    encode_frame,
    encode_messages,
)
from sceneproof.inference.server.ollama import inspect_model

_BLANK_FRAME = Picture("blank", 0, lambda: np.full((256, 256, 3), 128, np.uint8))
_MIN_LOGPROB = -50.0


def probe_server(server: Server, only_role: str) -> tuple[Server, bool]:
    """Return `server` with the features that it supports, and whether it takes frames.

    `only_role` is the one role that the user allows the model, or empty for both.
    """
    probe_prompt = Prompts({})("greeting")
    with closing(Connection(server)) as connection:
        server = replace(server, ollama=inspect_model(connection) or UNSET)

        def send_probe(fields: Mapping[str, object], *frames: Picture) -> Completion:
            messages = encode_messages([Message("user", probe_prompt, frames)], encode_frame)
            return connection.request_completion(
                messages, {"max_tokens": 4, "temperature": 0, **fields}
            )

        reported_model, fields, features = send_probe({}).model, dict[str, object](), []
        for name, feature_fields in OPTIONAL_REQUEST_FIELDS.items():
            try:
                completion = send_probe(fields | feature_fields)
            except RequestRejectedError:
                continue
            if name != LOGPROBS_FEATURE or _has_alternatives(completion):
                fields |= feature_fields
                features.append(name)
        takes_frames = only_role != "language"
        try:
            if takes_frames:
                send_probe(fields, _BLANK_FRAME)
        except RequestRejectedError:
            if only_role:
                raise
            takes_frames = False
    return replace(server, reported_model=reported_model, features=tuple(features)), takes_frames


def _has_alternatives(completion: Completion) -> bool:
    """Return False if the log-probabilities were taken after greedy sampling, and so are
    certain.
    """
    return any(
        sum(
            alternative.logprob is not None and alternative.logprob > _MIN_LOGPROB
            for alternative in token.top_logprobs or ()
        )
        > 1
        for token in completion.tokens
    )
