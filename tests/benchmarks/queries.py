"""The benchmark's queries, about the apology scene in Tears of Steel."""

QUESTION = (
    "What is there no reason to destroy?",
    ("The bridge", "The world", "The church", "The ship", "The camera"),
)
FOLLOW_UP = (
    "What was broken?",
    ("A window", "A promise", "A leg", "Someone's heart", "A record"),
)
VISUAL_QUESTION = (
    "What touches the man's face?",
    ("A towel", "A robotic hand", "A cat", "A flower", "A razor"),
)
TRUE_VISUAL_CLAIM = "A man wears glasses."
FALSE_VISUAL_CLAIM = "A woman rides a horse."  # False, so every frame of the shortlist is judged.
