"""Converts with tf2onnx, which writes integer operators as QuantizeLinear and DequantizeLinear around float ones."""

import sys

from tf2onnx.convert import from_tflite

if __name__ == "__main__":
    from_tflite(sys.argv[1], opset=17, output_path=sys.argv[2])
