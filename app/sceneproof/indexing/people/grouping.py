"""Agglomerative clustering of lines and face tracks into people.

Colours, voices and links each add log-odds that two groups are one person. The weights in this
package were fitted on the development clips that `docs/people.md` lists.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.domain.clip import Line, Span
from sceneproof.indexing.diarization import cluster_speakers
from sceneproof.indexing.people.assignment import assign_lines
from sceneproof.indexing.people.faces import FaceObservation, ShotPart
from sceneproof.indexing.people.features import Features
from sceneproof.indexing.people.linking import (
    Link,
    link_lines,
    link_lines_to_faces,
    link_tracks,
)
from sceneproof.inference.roles import Floats

_MIN_SEEN_LOG_ODDS, _MIN_MERGE_LOG_ODDS = 1.6, 0.65
_SAME_SPEAKER_WEIGHT = 100.0
# Windows are clustered first, which bounds the matrices. Joining them needs more evidence, since
# a long recording has more people who look or sound alike.
_WINDOW_SECONDS, _MIN_DISTANT_MERGE_LOG_ODDS = 120.0, 2.5
_MIN_SILENT_SECONDS, _MIN_SILENT_FRACTION = 2.0, 0.01  # The screen time of a person with no line.


@dataclass(frozen=True, slots=True)
class PersonGroup:
    """The line indexes and the faces of one person."""

    lines: tuple[int, ...]
    faces: tuple[FaceObservation, ...] = ()

    @property
    def screen_seconds(self) -> float:
        """The total duration of the faces' tracks."""
        return sum(face.track.seconds for face in self.faces)


def group_people(
    lines: Mapping[int, Line],
    embeddings: Mapping[int, Floats],
    parts: Sequence[ShotPart],
) -> list[PersonGroup]:
    """Return the people in `lines` and `parts`: the speakers by first line, then the others.

    `lines` are timed, and those with a `speaker` are grouped by it. `embeddings` are their voices.
    """
    faces = [face for part in parts for face in part.faces]
    if not (faces or lines):
        return []
    # The nodes are the faces, and then the lines.
    line_nodes = {index: node for node, index in enumerate(lines, len(faces))}
    spans = {index: span for index, line in lines.items() if (span := line.span)}
    links = [
        *link_tracks(parts),
        *(
            (line_nodes[index], face_index, weight)
            for index, face_index, weight in link_lines_to_faces(spans, faces)
        ),
        *(
            (line_nodes[first], line_nodes[second], weight)
            for first, second, weight in link_lines(lines)
        ),
    ]
    node_embeddings = {line_nodes[index]: vector for index, vector in embeddings.items()}
    nodes = _Nodes(
        Features.from_nodes(faces, len(faces) + len(lines), node_embeddings),
        links,
        {line_nodes[index]: line.speaker for index, line in lines.items() if line.speaker},
        [*(face.track.span for face in faces), *spans.values()],
    )
    fixed_nodes: Collection[int] = ()
    if faces or not embeddings:
        clusters, fixed_nodes = nodes.cluster_windows(), nodes.speakers
    else:
        clusters = cluster_speakers(node_embeddings)
        clusters += [[node] for node in set(line_nodes.values()).difference(*clusters)]
    clusters = assign_lines(clusters, nodes.features, links, nodes.spans, len(faces), fixed_nodes)
    line_indexes = list(lines)
    groups = [
        PersonGroup(
            tuple(line_indexes[node - len(faces)] for node in cluster if node >= len(faces)),
            tuple(faces[node] for node in cluster if node < len(faces)),
        )
        for cluster in clusters
    ]
    video_seconds = sum(part.span.end - part.span.start for part in parts)
    min_seconds = max(
        min(_MIN_SILENT_SECONDS, video_seconds / 4), _MIN_SILENT_FRACTION * video_seconds
    )
    speakers = [
        group
        for group in groups
        if group.lines and (group.faces or len(group.lines) > 1 or lines[group.lines[0]].speaker)
    ]
    others = [group for group in groups if not group.lines and group.screen_seconds >= min_seconds]
    return [
        *sorted(speakers, key=lambda group: group.lines),
        *sorted(others, key=lambda group: group.faces[0].track.span.start),
    ]


@dataclass(frozen=True)
class _Nodes:
    """The faces and then the lines, with the `speakers` of those lines that have one."""

    features: Features
    links: Sequence[Link]
    speakers: Mapping[int, str]
    spans: Sequence[Span]

    def cluster_windows(self) -> list[list[int]]:
        """Return clusters of all nodes, merged within each time window and then across them."""
        windows = defaultdict(list)
        for node, span in enumerate(self.spans):
            windows[span.start // _WINDOW_SECONDS].append([node])
        clusters = []
        for window in windows.values():
            # Lips and colours decide first, because a room makes different voices similar.
            seen_clusters = self._merge_clusters(window, _MIN_SEEN_LOG_ODDS, use_voices=False)
            clusters += self._merge_clusters(seen_clusters, _MIN_MERGE_LOG_ODDS)
        return self._merge_clusters(clusters, _MIN_DISTANT_MERGE_LOG_ODDS)

    def _merge_clusters(
        self, clusters: list[list[int]], min_log_odds: float, use_voices: bool = True
    ) -> list[list[int]]:
        """Merge the likeliest two of `clusters` of nodes until no pair reaches `min_log_odds`."""
        clusters = [list(cluster) for cluster in clusters]
        sums, weights = self.features.sum_clusters(clusters), self._sum_link_weights(clusters)

        def score_cluster(row: int) -> Floats:
            scores: Floats = weights[row] + sums.score_colours(row)
            return scores + sums.score_voices(row) if use_voices else scores

        scores = np.stack([score_cluster(row) for row in range(len(clusters))])
        while scores.flat[best := int(scores.argmax())] >= min_log_odds:
            kept, merged = divmod(best, len(clusters))
            clusters[kept], clusters[merged] = clusters[kept] + clusters[merged], []
            for values in (*sums.arrays, weights):
                values[kept] += values[merged]
            weights[:, kept] = weights[kept]
            for matrix in (weights, scores):
                matrix[merged] = matrix[:, merged] = -math.inf
            scores[kept] = scores[:, kept] = score_cluster(kept)
        return [cluster for cluster in clusters if cluster]

    def _sum_link_weights(self, clusters: list[list[int]]) -> Floats:
        """Return the total weight of the links and the speakers' names between all `clusters`."""
        rows = {node: row for row, cluster in enumerate(clusters) for node in cluster}
        weights = np.zeros((len(clusters), len(clusters)), np.float32)
        for first, second, weight in self.links:
            if first in rows and second in rows:
                weights[rows[first], rows[second]] += weight
        weights = weights + weights.T
        speakers = {row: name for node, row in rows.items() if (name := self.speakers.get(node))}
        names = np.array(list(speakers.values()))
        weights[np.ix_(list(speakers), list(speakers))] = np.where(
            names[:, None] == names, _SAME_SPEAKER_WEIGHT, -math.inf
        )
        np.fill_diagonal(weights, -math.inf)
        return weights
