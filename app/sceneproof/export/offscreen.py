"""Sets up Qt for painting without a window."""

import sys
from functools import cache, lru_cache

from PySide6.QtGui import QFont, QGuiApplication, QImage

from sceneproof.drawing.frames import ThumbnailProvider
from sceneproof.export.export_data import ExportContents

FONT_FAMILIES = ["Inter", "Helvetica Neue", "Segoe UI", "Arial", "sans-serif"]


@cache
def start_qt() -> object:
    """Return the process's QGuiApplication, creating it if needed. Fonts require one."""
    if existing_application := QGuiApplication.instance():
        return existing_application
    # Only Linux may lack a display; elsewhere, the offscreen platform finds no fonts.
    platform_arguments = ["-platform", "offscreen"] if sys.platform == "linux" else []
    application = QGuiApplication(["sceneproof", *platform_arguments])
    application.setFont(QFont(FONT_FAMILIES))
    return application


def create_thumbnail_loader(contents: ExportContents) -> ThumbnailProvider:
    """Return a function that decodes the still of `contents` at a time in seconds."""

    @lru_cache(maxsize=64)
    def load_thumbnail(time: float) -> QImage | None:
        still_image = contents.stills.get(time)
        return QImage.fromData(still_image.jpeg) if still_image else None

    return load_thumbnail
