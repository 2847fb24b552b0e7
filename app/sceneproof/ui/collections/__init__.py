"""The page of collections, and navigation from a proof to the other clips that it cites."""
