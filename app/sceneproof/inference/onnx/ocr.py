"""The OCR role: RapidOCR, with the models that its package holds."""

from importlib.metadata import version
from importlib.resources import files

import cv2
import numpy as np
from rapidocr import RapidOCR
from rapidocr.utils.output import RapidOCROutput

from sceneproof.domain.proof import Box
from sceneproof.domain.video import Picture
from sceneproof.inference.hardware.threads import get_thread_count

_DETECTION_SIDE_PIXELS = 960  # Text is detected at this size, and recognized at the frame's own.


class RapidOcr:
    """The `Ocr` role on the CPU."""

    def __init__(self) -> None:
        self.version = f"rapidocr-{version('rapidocr')}"
        model_directory = files("rapidocr") / "models"
        settings = {
            # With explicit model paths, RapidOCR makes no network request.
            "Det.model_path": str(model_directory / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(model_directory / "PP-OCRv6_rec_small.onnx"),
            "Det.limit_type": "max",
            "Det.limit_side_len": _DETECTION_SIDE_PIXELS,
            "Global.use_cls": False,
            "Global.log_level": "critical",
            "EngineConfig.onnxruntime.intra_op_num_threads": get_thread_count(),
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
        }
        self._engine = RapidOCR(params=settings)

    def read(self, picture: Picture) -> list[Box]:
        """Return a box for each piece of text in `picture`, with the text as its label."""
        image = picture.load()
        output = self._engine(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        if not isinstance(output, RapidOCROutput) or output.boxes is None:
            return []
        corners = np.clip(output.boxes / image.shape[1::-1], 0, 1)
        edges = np.hstack([corners.min(axis=1), corners.max(axis=1)]).round(4).tolist()
        detections = zip(output.txts or (), output.scores or (), edges, strict=True)
        return [Box(text.strip(), float(score), *box) for text, score, box in detections]
