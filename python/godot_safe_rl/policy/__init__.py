"""The policy file, NumPy inference and ONNX export."""
