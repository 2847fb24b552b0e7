"""The reasoner, which proposes, and the verifier, which decides. Both methods share them."""
