"""JSON schemas, and replies that follow them, for the reasoners' tasks."""

from sceneproof.inference.chat_model import ChatModel, JsonSchema, Message
from sceneproof.inference.roles import Models

TEXT_SCHEMA = {"type": "string"}


def build_object_schema(**properties: JsonSchema) -> JsonSchema:
    """Return the schema of an object that has all of `properties`, in their order."""
    return {"type": "object", "properties": properties, "required": list(properties)}


def build_array_schema(items: JsonSchema, max_count: int) -> JsonSchema:
    """Return the schema of an array of up to `max_count` values that match `items`."""
    return {"type": "array", "items": items, "maxItems": max_count}


def generate_json(models: Models, prompt: str, schema: JsonSchema, max_tokens: int) -> str:
    """Return the reply to `prompt`. Only a chat model can be constrained to `schema`."""
    chat: ChatModel | None = getattr(models, "chat", None)
    if chat:
        return chat.generate([Message("user", prompt)], schema, max_tokens)
    return models.language.generate(prompt, max_tokens)[0]
