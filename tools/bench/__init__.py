"""Times mlnc against ONNX Runtime and PyTorch. test/models shares its reference models and its way of calling mlnc."""
