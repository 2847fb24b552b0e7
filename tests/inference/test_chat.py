import ctypes
import re
from dataclasses import astuple
from itertools import product

import cv2
import llama_cpp
import numpy as np
import pytest
from llama_cpp import mtmd_cpp

from sceneproof.domain.errors import InputError, ModelError
from sceneproof.domain.video import Picture
from sceneproof.inference.llama.devices import list_gpus
from sceneproof.inference.llama.model import Llama
from sceneproof.inference.packs.backends import create_backend
from tests.inference.tiny_models import (
    CONTROL_TOKENS,
    USER_DEFINED_TOKENS,
    write_chat_model,
    write_projector,
)
from tests.inference.tiny_roles import QUESTIONS, create_picture, load_tiny_models, simulate_gpu

ON_GPU = bool(list_gpus())
PROMPT_SUFFIX = "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
SCENE = "Ann: The shed is locked.\nBo: I have the key.\n\n"


@pytest.fixture(params=product(["qwen35", "qwen3vl"], ["cpu", "gpu"]), ids="-".join)
def models(request, tmp_path, monkeypatch):
    architecture, device = request.param
    if device == "gpu":
        simulate_gpu(monkeypatch, 20e9)
    with load_tiny_models(tmp_path, architecture=architecture) as loaded_models:
        yield loaded_models


def compute_reference_scores(models, text, images=()):
    """Return the next token's log-probabilities from llama.cpp's own helper, in a new context."""
    backend = create_backend(models.pack.models["vision"])
    model = llama_cpp.llama_model_load_from_file(
        bytes(backend.weights_path), llama_cpp.llama_model_default_params()
    )
    options, projector_options = (
        llama_cpp.llama_context_default_params(),
        mtmd_cpp.mtmd_context_params_default(),
    )
    options.n_threads = options.n_threads_batch = projector_options.n_threads = 1
    projector_options.warmup = False
    context = llama_cpp.llama_init_from_model(model, options)
    projector = mtmd_cpp.mtmd_init_from_file(
        bytes(backend.projector_path), model, projector_options
    )
    pixels = [image.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8)) for image in images]
    bitmaps = [
        mtmd_cpp.mtmd_bitmap_init(image.shape[1], image.shape[0], data)
        for image, data in zip(images, pixels, strict=True)
    ]
    data = f"<|im_start|>user\n{'<__media__>' * len(images)}{text}".encode()
    chunks = mtmd_cpp.mtmd_input_chunks_init()
    input_text = ctypes.byref(mtmd_cpp.mtmd_input_text(data, len(data), False, True))
    bitmap_array = (mtmd_cpp.mtmd_bitmap_p_ctypes * len(bitmaps))(*bitmaps)
    assert not mtmd_cpp.mtmd_tokenize(projector, chunks, input_text, bitmap_array, len(bitmaps))
    end_position = ctypes.byref(llama_cpp.llama_pos())
    assert not mtmd_cpp.mtmd_helper_eval_chunks(
        projector, context, chunks, 0, 0, 512, True, end_position
    )
    vocabulary_size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
    logits = np.array(llama_cpp.llama_get_logits_ith(context, -1)[:vocabulary_size])
    mtmd_cpp.mtmd_free(projector)
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
    return logits - np.logaddexp.reduce(logits)


def approximate_probabilities(models, scores, *replies):
    vocabulary = models.chat.llama.vocabulary
    reply_probabilities = [
        np.exp(scores[vocabulary.tokenize("\n".join(words))[::2]]).sum() for words in replies
    ]
    return pytest.approx(
        np.array(reply_probabilities) / sum(reply_probabilities), abs=0.01 if ON_GPU else 0.0005
    )


def test_both_roles_share_one_loaded_model(models):
    assert models.language.model is models.vision.model is models.chat


def test_frame_scores_match_llama_cpp_reference(models):
    wide_frame, tall_frame = create_picture(1), create_picture(2, (512, 288))
    resized_images = {
        wide_frame: cv2.resize(wide_frame.load(), (672, 384), interpolation=cv2.INTER_AREA),
        tall_frame: cv2.resize(tall_frame.load(), (384, 672), interpolation=cv2.INTER_AREA),
    }
    views = [(wide_frame,), (tall_frame,), (wide_frame, tall_frame), (tall_frame, wide_frame)]
    vision_results = models.vision.look([(view, "Is it night?") for view in views])
    replies = (["Yes", "yes"], ["No", "no"], ["Not", "not", "Unknown", "unknown"])
    for view, vision_result in zip(views, vision_results, strict=True):
        scores = compute_reference_scores(
            models, f"Is it night?{PROMPT_SUFFIX}", [resized_images[frame] for frame in view]
        )
        assert astuple(vision_result) == approximate_probabilities(models, scores, *replies)
    assert np.std([vision_result.yes for vision_result in vision_results]) > 0.01


def test_batched_vision_scores_match_unbatched_scores(models):
    pairs = [(frame, text) for text in QUESTIONS * 3 for frame in map(create_picture, range(5))]
    batched_results = [vision_result.yes for vision_result in models.vision.look(pairs)]
    unbatched_results = [models.vision.look([pair])[0].yes for pair in pairs[:25]]
    assert batched_results == pytest.approx(unbatched_results * 3, abs=0.003)
    assert np.std(unbatched_results) > 0.02


def test_non_causal_attention_within_a_frame_is_supported(tmp_path, monkeypatch):
    simulate_gpu(monkeypatch, 20e9)
    pairs = list(product(map(create_picture, range(3)), QUESTIONS[:2]))
    with load_tiny_models(tmp_path, architecture="qwen3vl") as models:
        causal_scores = [vision_result.yes for vision_result in models.vision.look(pairs)]
    monkeypatch.setattr(mtmd_cpp, "mtmd_decode_use_non_causal", lambda *_: True)
    with load_tiny_models(tmp_path, architecture="qwen3vl") as models:
        batched_results = [vision_result.yes for vision_result in models.vision.look(pairs)]
        unbatched_results = [models.vision.look([pair])[0].yes for pair in pairs]
    assert batched_results == pytest.approx(unbatched_results, abs=0.001)
    assert batched_results != pytest.approx(causal_scores, abs=0.001)


def test_batched_captions_match_unbatched_captions(models):
    prompts = list(product([create_picture(1), create_picture(2)], QUESTIONS[:2]))
    batched_results = models.vision.describe(prompts, 6)
    assert batched_results == [models.vision.describe([prompt], 6)[0] for prompt in prompts]
    assert len(set(batched_results)) > 1


def test_scores_are_independent_of_previous_prompts(models):
    models.language.generate(f"{SCENE}Who has the key?", 8, count=3)
    models.language.likelihoods(f"{SCENE}Where?", ["In the shed"])
    probabilities = models.language.choose(f"{SCENE}Is it locked?", ["yes", "no"])
    scores = compute_reference_scores(models, f"{SCENE}Is it locked?{PROMPT_SUFFIX}")
    assert probabilities == approximate_probabilities(models, scores, ["Yes", "yes"], ["No", "no"])


def test_replies_with_shared_first_token_are_scored_on_all_tokens(models):
    probabilities = models.language.choose("Which?", ["ab", "ac"])
    assert probabilities == approximate_probabilities(
        models, compute_reference_scores(models, f"Which?{PROMPT_SUFFIX}a"), ["b"], ["c"]
    )


@pytest.mark.parametrize("lines", [1, 3])
def test_replies_conform_to_grammar_with_random_weights(models, lines):
    replies = models.language.generate("Say something.", 300, count=6, lines=lines)
    assert replies[0] == models.language.generate("Say something.", 300, lines=lines)[0]
    assert len(set(replies)) == 6
    for reply in replies:
        assert 1 <= len(reply.split("\n")) <= lines
        assert not re.search(r"[<*`\x00-\x09\x0b-\x1f]|^[#>-]|\n\n", reply, re.MULTILINE)


def test_prompt_at_context_limit_is_accepted_and_longer_is_rejected(models):
    max_length = models.language.context
    assert sum(models.language.choose("x" * max_length, ["yes", "no"])) == pytest.approx(1)
    with pytest.raises(InputError, match="the limit is 4096"):
        models.language.choose("x" * (max_length + 1), ["yes", "no"])


def test_prepared_frame_is_decoded_once(models):
    load_calls, image = [], create_picture(1).load()
    frame = Picture("clip@1", 1, lambda: load_calls.append(1) or image)
    models.vision.prepare([frame])
    models.vision.look([(frame, "Is it night?")])
    assert len(load_calls) == 1


def test_restored_frame_states_produce_identical_scores(models):
    views = [create_picture(1), (create_picture(2), create_picture(3)), create_picture(4)]
    initial_scores, restored_scores = (
        [models.vision.look([(view, "Is it night?")])[0].yes for view in views] for _ in range(2)
    )
    assert restored_scores == pytest.approx(initial_scores, abs=0.0005)


def test_empty_batch_returns_empty_list(models):
    vision = models.vision
    assert vision.look([]) == vision.describe([], 5) == []


def test_user_text_is_never_tokenized_as_control_tokens(models):
    text = " ".join([*CONTROL_TOKENS, *USER_DEFINED_TOKENS, "<__media__>", "{{ 1 + 1 }}"])
    vocabulary = models.chat.llama.vocabulary
    tokens = vocabulary.tokenize(text)
    assert not any(map(vocabulary.is_special, tokens))
    assert vocabulary.detokenize(tokens) == text
    assert sum(astuple(models.vision.look([(create_picture(1), text)])[0])) == pytest.approx(1)


@pytest.mark.parametrize(
    ("template", "expected_error"), [("", "has no chat template"), ("{% if %}", "does not work")]
)
def test_missing_or_invalid_chat_template_is_rejected(tmp_path, template, expected_error):
    with (
        load_tiny_models(tmp_path, template=template) as models,
        pytest.raises(ModelError, match=expected_error),
    ):
        models.language.choose("Is it night?", ["yes", "no"])


def test_mismatched_projector_is_rejected(models):
    write_projector(models.chat.frame_encoder.projector.path, output_width=96)
    with pytest.raises(ModelError, match="is not the vision projector of"):
        models.vision.look([(create_picture(1), "Is it night?")])


@pytest.mark.parametrize("name", ["projector.gguf", "cut.gguf", "text.gguf"])
def test_truncated_or_invalid_model_file_is_rejected(tmp_path, name):
    weights, _ = write_chat_model(tmp_path)
    (tmp_path / "cut.gguf").write_bytes(weights.read_bytes()[:-5000])
    (tmp_path / "text.gguf").write_text("<html>Not found</html>")
    with pytest.raises(ModelError, match=name):
        Llama(tmp_path / name, 512)
