"""Sets of clips, named or in a directory, and queries across them."""
