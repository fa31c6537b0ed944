"""Times mlnc against ONNX Runtime. test/models shares its reference models and its way of calling mlnc."""
