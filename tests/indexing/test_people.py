"""Grouping lines and tracks into people, from scripted measurements."""

from dataclasses import replace

import numpy as np

from sceneproof.domain.clip import Line, Span
from sceneproof.domain.job import run_to_completion
from sceneproof.domain.proof import Box, BoxTrack
from sceneproof.indexing.index import ClipIndex
from sceneproof.indexing.ocr import OcrStage
from sceneproof.indexing.people.appearance import BIN_COUNT
from sceneproof.indexing.people.descriptions import DescriptionStage
from sceneproof.indexing.people.faces import FaceObservation, ShotPart, encode_mean
from sceneproof.indexing.people.grouping import PersonGroup, group_people
from sceneproof.indexing.people.heads import add_head_tracks
from tests.indexing.fake_bodies import Act, BodyModels, ScriptedFootage

VOICES = np.eye(4, dtype=np.float32)


def create_shot(start, *faces):
    """Return a shot of 3 s. Each of `faces` is (colour bin, whether its lips move)."""
    span, observations = Span(start, start + 2.99), []
    for position, (colour, is_speaking) in enumerate(faces):
        box = Box("", 1, 0.4 * position, 0, 0.4 * position + 0.2, 0.2)
        histograms = encode_mean([np.eye(BIN_COUNT)[[colour] * 3]])
        openings = [0.0, 0.05 * is_speaking] * 12
        observations.append(FaceObservation(BoxTrack(span, (start,), (box,)), openings, histograms))
    return ShotPart(span, True, b"", observations)


def group_lines(shots, voices=None, texts=()):
    """Return the lines of each person, with one line for each of `shots`."""
    lines = {
        index: Line(texts[index] if texts else "Words.", shot.span.start, shot.span.end)
        for index, shot in enumerate(shots)
    }
    embeddings = {index: VOICES[voice] for index, voice in (voices or {}).items()}
    return [group.lines for group in group_people(lines, embeddings, shots)]


def test_two_alike_faces_in_one_frame_stay_two_people():
    assert group_lines([create_shot(0, (1, True), (1, False))]) == [(0,), ()]


def test_off_screen_line_joins_a_person_only_by_voice_or_sentence():
    shots = [create_shot(0, (1, True)), create_shot(3), create_shot(6)]
    assert group_lines(shots, {0: 0, 1: 1, 2: 0}) == [(0, 2)]
    assert group_lines(shots, texts=["I was...", "...late.", "Sorry."]) == [(0, 1)]


def test_different_voices_do_not_join_two_faces_an_hour_apart():
    shots = [create_shot(0, (1, True)), create_shot(3600, (1, True))]
    assert group_lines(shots, {0: 0, 1: 0}) == [(0, 1)]
    assert group_lines(shots, {0: 0, 1: 1}) == [(0,), (1,)]


def test_body_without_visible_face_is_a_person():
    class Segmenter:
        def segment_person(self, *_):
            return np.zeros((256, 256, 3), np.uint8), np.ones((256, 256), np.float32)

    footage = ScriptedFootage(Act(0, 3, "standing"))
    people = run_to_completion(ClipIndex(footage, BodyModels(footage)).states.build())
    parts = add_head_tracks([create_shot(0)], [people[0].track], Segmenter(), footage)
    (group,) = group_people({}, {}, parts)
    assert group.screen_seconds > 2


def test_line_that_fits_two_people_equally_stays_unassigned():
    shots = [
        create_shot(0, (1, True), (2, False)),
        create_shot(3),
        create_shot(6, (1, False), (2, True)),
    ]
    lines = {index: Line("Words.", 3 * index, 3 * index + 2.99) for index in range(3)}
    embeddings = {0: VOICES[0], 1: (VOICES[0] + VOICES[1]) / np.sqrt(2), 2: VOICES[1]}
    assert [group.lines for group in group_people(lines, embeddings, shots)] == [(0,), (2,)]


def test_short_line_joins_a_speaker_only_if_its_voice_is_similar():
    lines = {index: Line("Words.", 4 * index, 4 * index + 3) for index in range(5)}
    embeddings = dict(enumerate([*VOICES[[0, 0, 0]], 0.3 * VOICES[0], 0.3 * VOICES[1]]))
    assert [group.lines for group in group_people(lines, embeddings, [])] == [(0, 1, 2, 3)]


def test_face_that_is_briefly_detected_twice_is_one_person():
    shot = create_shot(0, (1, True))
    (face,) = shot.faces
    duplicate = replace(face, track=BoxTrack(Span(2.5, 5), (2.5,), face.track.boxes))
    assert group_lines([replace(shot, faces=[face, duplicate])]) == [(0,)]


def test_description_prompts_are_embedded_once_for_all_clips(tmp_path):
    class CountingEmbedder:
        version, text_count = "counting", 0

        def embed_pictures(self, pictures):
            return VOICES[:1]

        def embed_texts(self, texts):
            self.text_count += len(texts)
            return VOICES[[0 if "red" in text or "jacket" in text else 1 for text in texts]]

    group, text_counts = PersonGroup((), tuple(create_shot(0, (1, True)).faces)), []
    for clip_name in ("first", "second"):
        embedder, footage = CountingEmbedder(), ScriptedFootage(Act(0, 3, "standing"))
        stage = DescriptionStage(embedder, tmp_path / "index" / clip_name, footage)
        assert run_to_completion(stage.build(group)) == "in the red jacket"
        text_counts.append(embedder.text_count)
    assert text_counts[0] > text_counts[1] == 0


def test_text_below_a_face_has_the_coordinates_of_the_whole_frame():
    class CenterOcr:
        version = ""

        def read(self, picture):
            return [Box("Ada Reyes", 1.0, 0.2, 0.5, 0.6, 0.75)]

    stage = OcrStage(CenterOcr(), None, ScriptedFootage(Act(0, 3, "standing")), None)
    assert [stage.read_rows(1, top)[0][0].top for top in (0.0, 0.5)] == [0.5, 0.75]


def test_jitter_of_a_face_that_the_mesh_often_loses_is_not_speech():
    shot = create_shot(0, (1, True), (2, False))
    speaker, listener = shot.faces
    listener = replace(listener, mouth_openings=[0.0, 0.3, np.nan, np.nan] * 6)
    lines = {0: Line("Words.", 0, 3)}
    groups = group_people(lines, {}, [replace(shot, faces=[speaker, listener])])
    assert groups[0] == PersonGroup((0,), (speaker,))


def test_very_consistent_voice_does_not_absorb_a_moderately_similar_line():
    lines = {index: Line("Words.", 4 * index, 4 * index + 3) for index in range(4)}
    embeddings = dict(enumerate([*VOICES[[0, 0, 0]], 0.7 * (VOICES[0] + VOICES[1])]))
    assert [group.lines for group in group_people(lines, embeddings, [])] == [(0, 1, 2)]
