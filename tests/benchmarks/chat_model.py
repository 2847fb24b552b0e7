"""Measures the CPU seconds that stored prefix states and drafted JSON keys save the chat model."""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from sceneproof.inference.chat_model import Message
from sceneproof.inference.llama import sampling
from sceneproof.inference.llama.chat_model import LlamaChatModel
from sceneproof.inference.llama.state_store import StateStore
from sceneproof.inference.loader import LoadedModels
from sceneproof.inference.packs.catalog import get_active_pack

PROMPT = """Answer each question from the dialogue, in JSON.
Ola: The ferry was cancelled, so I slept in the car.
Question: Where did Ola sleep?
{"facts": ["Ola slept in the car."], "answer": "in the car"}
Ben: I sold the old boat to Kay.
Question: Who bought the boat?"""
SCHEMA = {
    "type": "object",
    "properties": {
        "facts": {"type": "array", "items": {"type": "string"}},
        "answer": {"type": "string"},
    },
    "required": ["facts", "answer"],
}
MAX_TOKENS = 40


def measure_reply(label, chat, max_tokens=MAX_TOKENS):
    """Print the reply of `chat` to `PROMPT`, with its CPU seconds and its calls of llama.cpp."""
    with patch.object(chat.llama, "decode_runs", wraps=chat.llama.decode_runs) as decode_runs:
        start_time = time.process_time()
        reply = chat.generate([Message("user", PROMPT)], SCHEMA, max_tokens)
        cpu_seconds = time.process_time() - start_time
    token_counts = [sum(len(run.tokens) for run in call.args[0]) for call in decode_runs.mock_calls]
    print(f"{label}: {cpu_seconds:.1f} CPU s, tokens by call {token_counts}: {reply}", flush=True)


def main():
    """Time the first token with and without a stored state, and a reply with and without drafts."""
    pack = get_active_pack()
    with TemporaryDirectory() as directory, closing(LoadedModels(pack, Path(directory))) as models:
        measure_reply("First token, empty cache", models.chat, 1)
        store = StateStore(models.prompt_states_directory, pack.models["language"].version)
        chat = LlamaChatModel(models.chat.llama, None, state_store=store)
        measure_reply("First token, stored state", chat, 1)
        options = sampling.build_json_options(SCHEMA, MAX_TOKENS)
        for keys in ((), options.json_keys, options.json_keys, ()):  # The order cancels a drift.
            with patch.object(
                sampling, "build_json_options", return_value=replace(options, json_keys=keys)
            ):
                measure_reply("With drafts" if keys else "Without drafts", chat)


if __name__ == "__main__":
    main()
