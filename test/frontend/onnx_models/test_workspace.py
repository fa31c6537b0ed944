"""Kernels whose temporaries are as large as their operands still leave the workspace near what must be live."""

import numpy as np
import pytest
from command import build, random, run, workspace_over_live


def convolve(x, w, padding):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], axis=(2, 3))
    return np.einsum("nchwij,fcij->nfhw", windows, w)


@pytest.mark.parametrize("filters", [1, 3])
def test_a_padded_copy_that_outweighs_its_result_goes_in_bands(onnx_case, filters):
    x, w = random(1, 8, 259, 19), random(filters, 8, 3, 3)
    text = """g (float[1, 8, 259, 19] x) => (y) {
        s = Transpose<perm = [0, 2, 3, 1]>(x) t = Softmax(s) u = Transpose<perm = [0, 3, 1, 2]>(t)
        y = Conv<pads = [1, 1, 1, 1]>(u, w) }"""
    artifact = build(onnx_case(text, w=w).path)
    t = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(run(artifact, [x])[0], convolve(t, w, 1), atol=1e-5)
    assert workspace_over_live(artifact) <= 1.1
