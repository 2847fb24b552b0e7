import sys
from itertools import islice

import pytest

from sceneproof.domain.clip import Line, Span
from sceneproof.domain.job import run_to_completion
from sceneproof.indexing.index import STAGES, ClipIndex
from sceneproof.indexing.ocr import join_row_text
from sceneproof.indexing.stage import open_stage_cache
from tests.proving.fake_models import FakeFootage, IndexingModels

SAMPLE_FOOTAGE = FakeFootage(
    *(f"w{chr(97 + index % 26)}{chr(97 + index // 26)}" for index in range(600))
)


def read_text_rows(footage, lines=()):
    results = run_to_completion(ClipIndex(footage, IndexingModels()).ocr.build(lines=lines))
    return [join_row_text(row) for frame_text in results for row in frame_text.rows]


def test_interrupted_stage_resumes_from_cache(tmp_path):
    first_models, second_models = IndexingModels(), IndexingModels()
    list(islice(ClipIndex(SAMPLE_FOOTAGE, first_models, tmp_path).frames.build(), 10))
    full_embeddings = run_to_completion(
        ClipIndex(SAMPLE_FOOTAGE, second_models, tmp_path).frames.build()
    )
    assert first_models.embedded_times
    assert (
        sorted(first_models.embedded_times + second_models.embedded_times) == full_embeddings.times
    )
    assert len(full_embeddings.times) == 600


def test_partial_index_samples_entire_video_duration():
    partial_embeddings = run_to_completion(
        ClipIndex(SAMPLE_FOOTAGE, IndexingModels()).frames.build(min_count=300)
    )
    assert (len(partial_embeddings.samples), partial_embeddings.total) == (300, 600)
    assert partial_embeddings.times[-1] > 5900


def test_span_build_embeds_only_frames_in_span():
    models = IndexingModels()
    run_to_completion(ClipIndex(SAMPLE_FOOTAGE, models).frames.build(Span(100, 130)))
    assert sorted(models.embedded_times) == [105, 115, 125]


def test_concurrent_builds_embed_each_frame_once():
    frame_stage = ClipIndex(SAMPLE_FOOTAGE, models := IndexingModels()).frames
    for _ in zip(frame_stage.build(), frame_stage.build(), strict=False):
        pass
    assert len(models.embedded_times) == len(set(models.embedded_times)) == 600


@pytest.mark.parametrize("corrupt_bytes", [lambda data: b"junk" + data, lambda data: data[:5000]])
def test_corrupt_stage_cache_is_rebuilt(tmp_path, corrupt_bytes):
    full_embeddings = run_to_completion(
        ClipIndex(SAMPLE_FOOTAGE, IndexingModels(), tmp_path).frames.build()
    )
    (file,) = tmp_path.iterdir()
    file.write_bytes(corrupt_bytes(file.read_bytes()))
    rebuilt_embeddings = run_to_completion(
        ClipIndex(SAMPLE_FOOTAGE, IndexingModels(), tmp_path).frames.build()
    )
    assert (rebuilt_embeddings.vectors == full_embeddings.vectors).all()


class FrameCountStage:
    name, role, dependencies, version = "counts", "embedder", ("frames",), "1"

    def __init__(self, embedder, directory, frames):
        self.cache, self.frames = open_stage_cache(self, directory), frames

    def build(self):
        embeddings = yield from self.frames.build()
        self.cache.add_entries({"count": bytes([len(embeddings.samples)])})


def test_registered_stage_is_built_and_cached_by_version(tmp_path, monkeypatch):
    def open_index(footage):
        return ClipIndex(footage, IndexingModels(), tmp_path)

    monkeypatch.setattr("sceneproof.indexing.index.STAGES", [*STAGES, FrameCountStage])
    footage = FakeFootage("street", "wall")
    run_to_completion(open_index(footage).build(["Hello."]))
    assert open_index(footage).get_stage("counts").cache.values == {"count": bytes([2])}
    assert open_index(None).get_stage("counts") is None
    monkeypatch.setattr(FrameCountStage, "version", "2")
    assert open_index(footage).get_stage("counts").cache.values == {}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX permissions.")
def test_new_cache_directory_has_owner_only_permissions(tmp_path):
    run_to_completion(
        ClipIndex(FakeFootage("wall"), IndexingModels(), tmp_path / "clip").frames.build()
    )
    assert (tmp_path / "clip").stat().st_mode & 0o077 == 0


def test_ocr_runs_only_on_frames_with_probable_text():
    footage = FakeFootage(
        *(f"photo person {frame}" for frame in SAMPLE_FOOTAGE.frames[:200]), "|THE END"
    )
    results = run_to_completion(ClipIndex(footage, models := IndexingModels()).ocr.build())
    assert [join_row_text(frame_text.rows[0]) for frame_text in results] == ["THE END"]
    assert len(models.ocr_times) < 20


def test_ocr_discards_isolated_characters():
    assert read_text_rows(FakeFootage("wall|x|+ -|EXIT")) == ["EXIT"]


def test_ocr_discards_subtitles_that_duplicate_dialogue():
    footage = FakeFootage("street|BAKERY|_We are nearly there")
    assert read_text_rows(footage, [Line("We're nearly there.", 3, 6)]) == ["BAKERY"]
    assert read_text_rows(footage) == ["BAKERY", "We are nearly there"]
