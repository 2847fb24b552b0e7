"""Tests the stored prefix states and the drafts of JSON keys, which must not change any result."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest

from sceneproof.inference.chat_model import Message
from sceneproof.inference.llama import sampling, state_store
from sceneproof.inference.llama.state_store import StateStore
from tests.inference.test_chat_model import SCENES, build_messages, record_token_counts
from tests.inference.tiny_roles import load_tiny_models
from tests.service.sample_clip import write_subtitles

SCHEMA = {
    "type": "object",
    "properties": {
        "facts": {"type": "array", "items": {"type": "string", "maxLength": 9}, "maxItems": 2},
        "answer": {"type": "string", "maxLength": 9},
    },
    "required": ["facts", "answer"],
}


@pytest.fixture
def score_in_new_context(tmp_path, monkeypatch):
    """Return a function that loads the model anew, and returns its scores and evaluated tokens."""

    def score(scene, question, architecture="qwen3vl", directory=tmp_path):
        with load_tiny_models(directory, architecture=architecture) as models:
            token_counts = record_token_counts(models.chat, monkeypatch)
            scores = models.chat.score_choices(build_messages(scene, question), ["yes", "no"])
        return scores, sum(token_counts)

    return score


def list_state_files(directory):
    return list((directory / "cache" / "prompt-states").glob("*"))


@pytest.mark.parametrize("architecture", ["qwen3vl", "qwen35"])
def test_reloaded_model_evaluates_only_the_new_question(
    score_in_new_context, tmp_path, architecture
):
    score_in_new_context(SCENES[0], "Is it night?", architecture)
    scores, token_count = score_in_new_context(SCENES[0], "Why?", architecture)
    expected_scores, full_token_count = score_in_new_context(
        SCENES[0], "Why?", architecture, tmp_path / "empty"
    )
    assert token_count < 30 < 400 < full_token_count
    assert scores == pytest.approx(expected_scores, abs=0.002)
    assert len(list_state_files(tmp_path)) == 1


def test_longer_prefix_replaces_its_stored_beginning(score_in_new_context, tmp_path):
    for scene in (SCENES[0], SCENES[0] + SCENES[1], SCENES[1]):
        score_in_new_context(scene, "Why?")
    assert len(list_state_files(tmp_path)) == 2
    assert score_in_new_context(SCENES[0], "Who?")[1] < 30


@pytest.mark.parametrize("corrupt_index", [3, 8, -100])
def test_corrupt_state_is_recomputed_and_replaced(score_in_new_context, tmp_path, corrupt_index):
    expected_result = score_in_new_context(SCENES[0], "Why?")
    (path,) = list_state_files(tmp_path)
    data = bytearray(path.read_bytes())
    data[corrupt_index] ^= 0x40
    path.write_bytes(data)
    assert score_in_new_context(SCENES[0], "Why?") == expected_result
    assert score_in_new_context(SCENES[0], "Why?")[1] < 30


def test_store_evicts_least_recently_used_states_of_any_model(tmp_path, monkeypatch):
    monkeypatch.setattr(state_store, "MAX_STORED_BYTES", 250)
    store, other_store = StateStore(tmp_path, "first"), StateStore(tmp_path, "second")
    store.save_state((1,), bytes(100))
    other_store.save_state((2,), bytes(100))
    assert other_store.list_prefixes() == [(2,)]
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    assert store.load_state((1,)) == bytes(100)
    store.save_state((3,), bytes(100))
    store.save_state((4,), bytes(300))
    assert (sorted(store.list_prefixes()), other_store.list_prefixes()) == ([(1,), (3,)], [])


def test_deleting_a_clip_deletes_the_stored_states(workspace, tmp_path, score_in_new_context):
    session = workspace.open(write_subtitles(tmp_path / "talk.srt"))
    score_in_new_context(SCENES[0], "Why?", directory=workspace.home)
    assert list_state_files(workspace.home)
    workspace.delete(session.id)
    assert not list_state_files(workspace.home)


@pytest.mark.parametrize("max_tokens", [1, 5, 200])
def test_drafts_do_not_change_the_reply(tmp_path, monkeypatch, max_tokens):
    conversations = [[Message("user", text)] for text in ("Who?", "Why not?", "Where?", "Yes")]
    with load_tiny_models(tmp_path, architecture="qwen3vl") as models:
        replies = [models.chat.generate(item, SCHEMA, max_tokens) for item in conversations]
        options = replace(sampling.build_json_options(SCHEMA, max_tokens), json_keys=())
        monkeypatch.setattr(sampling, "build_json_options", lambda *_: options)
        assert replies == [models.chat.generate(item, SCHEMA, max_tokens) for item in conversations]


def test_json_keys_and_the_end_token_take_no_decoding_step(tmp_path, monkeypatch):
    expected_reply = json.dumps({"facts": ["a,", "}"], "answer": "b"})
    with load_tiny_models(tmp_path, architecture="qwen3vl") as models:
        vocabulary, sample_token = models.chat.llama.vocabulary, sampling.Sampler.sample_token
        tokens = vocabulary.tokenize(expected_reply)

        def sample_expected_token(sampler, _logits):
            logits = np.zeros(vocabulary.size, np.float32)
            logits[tokens[len(sampler.tokens)]] = 1
            return sample_token(sampler, logits)

        monkeypatch.setattr(sampling.Sampler, "sample_token", sample_expected_token)
        run_lengths = record_token_counts(models.chat, monkeypatch)
        assert models.chat.generate([Message("user", "Who?")], SCHEMA, 200) == expected_reply
        key_token_count = len(vocabulary.tokenize('{"facts": "answer":'))
    assert len(run_lengths[1:]) == len(tokens) - key_token_count  # The first run is the prefix.
