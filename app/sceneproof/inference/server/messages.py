"""The parts of a chat completion request: messages, frames and optional fields."""

import base64
import math
import re
from collections.abc import Callable, Sequence

import cv2

from sceneproof.domain.video import Picture
from sceneproof.inference.chat_model import Message
from sceneproof.inference.vision_constants import FRAME_SIDE_PIXELS

LOGPROBS_FEATURE = "logprobs"
# The request fields that not every server accepts, by feature name. The first two disable thinking.
OPTIONAL_REQUEST_FIELDS: dict[str, dict[str, object]] = {
    "reasoning_effort": {"reasoning_effort": "none"},
    "chat_template_kwargs": {"chat_template_kwargs": {"enable_thinking": False}},
    LOGPROBS_FEATURE: {"logprobs": True, "top_logprobs": 10},
}
# A server parses control tokens, such as <|im_end|> and [INST], in the user's text too.
_CONTROL_TOKEN_START = re.compile(r"<(?=\S)|\[(?=/?[A-Z_]+\])")


def encode_messages(
    messages: Sequence[Message], get_frame_url: Callable[[Picture], str]
) -> list[dict[str, object]]:
    """Return `messages` as JSON objects. Frames come first, to share a server's prompt cache."""
    objects: list[dict[str, object]] = []
    for message in messages:
        text = _CONTROL_TOKEN_START.sub(r"\g<0> ", message.text.strip())
        urls = map(get_frame_url, message.frames)
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        content = [*images, {"type": "text", "text": text}] if images else text
        objects.append({"role": message.role, "content": content})
    return objects


def encode_frame(picture: Picture) -> str:
    """Return `picture` as the data URL of a JPEG, downscaled to the vision models' input area."""
    image = picture.load()
    height, width = image.shape[:2]
    scale = min(1.0, FRAME_SIDE_PIXELS / math.sqrt(height * width))
    target_size = max(round(width * scale), 1), max(round(height * scale), 1)
    resized_image = cv2.cvtColor(
        cv2.resize(image, target_size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR
    )
    jpeg = cv2.imencode(".jpg", resized_image)[1].data
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
