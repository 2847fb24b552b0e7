"""The models that run on ONNX Runtime."""
