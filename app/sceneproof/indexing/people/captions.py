"""Finding a name that is written below a person's face, as in news and interviews."""

from collections.abc import Sequence

from sceneproof.domain.job import Job, Progress
from sceneproof.domain.people import FaceTrack
from sceneproof.domain.proof import Box, Evidence, EvidenceKind
from sceneproof.indexing.ocr import OcrStage, join_row_text
from sceneproof.indexing.people.mentions import MentionStage

# A caption fades in soon after a person first speaks on screen, and stays for a few seconds.
_DELAYS_SECONDS = (2.0, 5.0)
_MAX_FACE_BOTTOM = 0.85  # A face that extends below this fraction leaves no space for a caption.


def find_caption(
    ocr: OcrStage,
    mentions: MentionStage,
    tracks: Sequence[FaceTrack],
    all_tracks: Sequence[FaceTrack],
    start: float,
) -> Job[tuple[FaceTrack, Evidence] | None]:
    """Return the first name below one of a person's `tracks` soon after `start` seconds.

    A text counts only if no other face in `all_tracks` is horizontally closer to it.
    """
    start = next(
        (max(start, track.span.start) for track in tracks if track.span.end > start), start
    )
    for time in (start + delay for delay in _DELAYS_SECONDS):
        track = next((track for track in tracks if track.get_box(time)), None)
        if not (track and (face := track.get_box(time))):
            continue
        if face.bottom > _MAX_FACE_BOTTOM:
            continue
        yield Progress("Reading captions")
        faces = [box for other in all_tracks if (box := other.get_box(time))]
        own_rows = (
            tuple(box for box in row if _is_closest_face(box, face, faces))
            for row in ocr.read_rows(time, face.bottom)
        )
        rows = list(filter(None, own_rows))
        if name := (yield from mentions.find_captioned_name(list(map(join_row_text, rows)))):
            boxes = next(row for row in rows if name.casefold() in join_row_text(row).casefold())
            return track, Evidence(EvidenceKind.WRITING, time, time, name, boxes=boxes)
    return None


def _is_closest_face(text_box: Box, face: Box, faces: Sequence[Box]) -> bool:
    distances = [
        abs(box.left + box.right - text_box.left - text_box.right) for box in (face, *faces)
    ]
    return distances[0] == min(distances)
