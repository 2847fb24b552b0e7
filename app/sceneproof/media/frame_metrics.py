"""Per-frame metrics of change and sharpness."""

import cv2
from av.video.reformatter import Interpolation, VideoReformatter

from sceneproof.media.frames import Frame

_SAMPLE_SIZE = (96, 54)
_THUMBNAIL_SIZE = (32, 18)
_NOISE_THRESHOLD = 26


class FrameMetricsExtractor:
    """Computes the metrics of consecutive frames, starting after `previous_frame`."""

    def __init__(self, previous_frame: Frame) -> None:
        self._scaler = VideoReformatter()
        self._previous_thumbnail = self._reference_thumbnail = self._downscale_frame(
            previous_frame
        )[1]

    def compute_metrics(self, frame: Frame) -> tuple[float, float, float, float, float]:
        """Return the time in seconds, mean change, peak change, novelty and sharpness of
        `frame`.
        """
        sample, thumbnail = self._downscale_frame(frame)
        mean_change, peak_change = _compute_difference(thumbnail, self._previous_thumbnail)
        novelty, peak_novelty = _compute_difference(thumbnail, self._reference_thumbnail)
        self._previous_thumbnail = thumbnail
        if peak_novelty > _NOISE_THRESHOLD:
            self._reference_thumbnail = thumbnail
        else:
            novelty = 0
        sharpness = cv2.norm(sample[1:, 1:], sample[:-1, :-1], cv2.NORM_L1) / sample.size
        return frame.time, mean_change, peak_change, novelty, sharpness

    def _downscale_frame(self, frame: Frame) -> tuple[cv2.typing.MatLike, cv2.typing.MatLike]:
        sample = self._scaler.reformat(
            frame.raw, *_SAMPLE_SIZE, "rgb24", interpolation=Interpolation.POINT, threads=1
        ).to_ndarray()
        return sample, cv2.resize(sample, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)


def _compute_difference(
    image: cv2.typing.MatLike, reference: cv2.typing.MatLike
) -> tuple[float, float]:
    """Return the mean and the maximum absolute difference between `image` and `reference`."""
    return cv2.norm(image, reference, cv2.NORM_L1) / image.size, cv2.norm(
        image, reference, cv2.NORM_INF
    )
