"""The user's corrections: the editor that logs them, and the view that replays them."""
