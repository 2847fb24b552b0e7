"""The frame reader for the player, which is the same one that feeds the models."""

from sceneproof.media.frames import Frame, FrameReader

__all__ = ["Frame", "FrameReader"]
