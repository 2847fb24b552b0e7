"""Evidence sources, which verify goals on dialogue, frames, on-screen text or causal links."""
