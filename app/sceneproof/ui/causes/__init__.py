"""The panels that display events and causal links."""
