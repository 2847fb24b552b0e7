"""Chat and vision models on llama.cpp."""
