import numpy as np
import pytest

from sceneproof.domain.clip import Line
from sceneproof.domain.job import run_to_completion
from sceneproof.indexing.diarization import VoiceStage, cluster_speakers
from tests.tone_voices import HIGH_HZ, LOW_HZ, PitchEncoder, create_tone


def synthesize_audio(*segments):
    samples = np.concatenate([create_tone(*segment, rate=16_000) for segment in segments]).astype(
        np.float32
    )
    return np.array_split(samples, 13)


def embed_lines(spans, blocks, directory=None):
    lines = [Line("Words.", *span) for span in spans]
    return run_to_completion(VoiceStage(PitchEncoder(), directory).build(lines, blocks))


def test_similar_voices_are_clustered_regardless_of_line_order():
    blocks = synthesize_audio((LOW_HZ, 2), (HIGH_HZ, 2), (LOW_HZ, 2), (HIGH_HZ, 2))
    assert cluster_speakers(embed_lines([(4, 6), (2, 4), (0, 2), (6, 8)], blocks)) == [
        [0, 2],
        [1, 3],
    ]


@pytest.mark.parametrize(
    "spans",
    [[(4, 4.6)], [(4, 8)], [(4, 6), (4, 6)], [(20, 22)]],
    ids=["short", "two speakers", "two lines of one cue", "after the end"],
)
def test_short_or_multi_speaker_line_has_no_embedding(spans):
    assert list(
        embed_lines([(0, 2), (2, 4), *spans], synthesize_audio((LOW_HZ, 6), (HIGH_HZ, 2)))
    ) == [
        0,
        1,
    ]


def test_overlapping_speech_is_excluded_from_line_embedding():
    embeddings = embed_lines(
        [(0, 2), (2, 8), (3, 7)], synthesize_audio((LOW_HZ, 3), (HIGH_HZ, 4), (LOW_HZ, 1))
    )
    assert cluster_speakers(embeddings) == [[0, 1]]


def test_cached_line_embeddings_do_not_require_audio(tmp_path):
    embed_lines([(0, 2), (2, 4)], synthesize_audio((LOW_HZ, 4)), tmp_path)
    assert cluster_speakers(embed_lines([(0, 2), (2, 4)], [], tmp_path)) == [[0, 1]]


@pytest.mark.parametrize("line_count", [12, 2500])
def test_speakers_are_separated_despite_shared_room_acoustics(line_count):
    """The room dominates each embedding, so all of them are similar."""
    room_vector, *speaker_vectors = np.eye(64)[:3]
    noise = np.random.default_rng(0).normal(0, 0.04, (line_count, 64))
    vectors = [
        room_vector + 0.45 * speaker_vectors[index % 2] + noise[index]
        for index in range(line_count)
    ]
    groups = cluster_speakers(
        {index: vector / np.linalg.norm(vector) for index, vector in enumerate(vectors)}
    )
    assert groups == [list(range(0, line_count, 2)), list(range(1, line_count, 2))]


def test_embedding_norm_rises_with_line_duration():
    embeddings = embed_lines([(0, 1), (1, 3), (3, 8)], synthesize_audio((LOW_HZ, 8)))
    short_norm, medium_norm, long_norm = map(np.linalg.norm, embeddings.values())
    assert short_norm < medium_norm < long_norm == pytest.approx(1)
