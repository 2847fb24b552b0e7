"""The chat model behind an OpenAI-compatible server."""
