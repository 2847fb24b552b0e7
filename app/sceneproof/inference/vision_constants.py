"""The frame size and the reply words for questions about frames, on every backend."""

FRAME_SIDE_PIXELS = 512  # A frame is resized to the area of a square with this side.
SIGHTING_WORDS = (
    ("yes",),
    ("no",),
    ("not", "unknown"),
)  # The words for each field of a `Sighting`.
