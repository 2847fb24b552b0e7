"""The panels that display a proof: tree, outline, options, moments and rationale."""
