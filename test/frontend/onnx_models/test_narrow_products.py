"""Products whose factors a CPU takes in groups: the codes of QDQ files, and bf16."""

import re

import numpy as np
import pytest
from command import assert_close, build, random, run
from emulated import cpu_has

QDQ = """g (uint8[1, 20, 7, 9] x) => (y) {
    real = DequantizeLinear(x, scale, zero)
    pooled = MaxPool<kernel_shape = [2, 2]>(real)
    filter = DequantizeLinear<axis = 0>(codes, scales, zeros)
    y = Conv<pads = [1, 0, 1, 1], strides = [2, 1]>(pooled, filter, bias) }"""


def any_codes(dtype, *shape):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


def quantized(onnx_case, zeros):
    """Scales are powers of two, so that sums in floats are exact too."""
    return onnx_case(
        QDQ,
        scale=np.array(0.5, np.float32),
        zero=np.array(93, np.uint8),
        codes=any_codes(zeros.dtype, 19, 20, 2, 3),
        scales=np.exp2(-random(19, dtype=int)).astype(np.float32),
        zeros=zeros,
        bias=np.arange(19, dtype=np.float32),
    )


@pytest.mark.parametrize("zeros", [np.zeros(19, np.int8), any_codes(np.int8, 19), any_codes(np.uint8, 19)])
def test_codes_are_pooled_and_multiplied(onnx_case, zeros):
    case = quantized(onnx_case, zeros)
    case.check([any_codes(np.uint8, 1, 20, 7, 9)], tolerance=0)
    record = (case.path.parent / "build/model.record.json").read_text()
    assert "PoolCodes" in record
    assert "MultiplyCodes" in record
    assert ("RequireZeros" in record) == (not zeros.any())


def test_a_record_for_symmetric_weights_refuses_others(onnx_case, tmp_path):
    record = build(quantized(onnx_case, np.zeros(19, np.int8)).path).with_name("model.record.json")
    record = record.rename(tmp_path / "kept.json")
    message = quantized(onnx_case, np.eye(19, dtype=np.int8)[18]).refusal("--replay", record)
    assert 'the record is for a model in which "zeros" is all 0' in message


@pytest.mark.parametrize("depth", [6, 7])
def test_pairs_of_bf16(onnx_case, depth):
    graph = f"g (float[1, {depth}, 5, 7] x) => (y) {{ y = Conv<pads = [1, 1, 1, 1]>(x, w) }}"
    case, inputs = onnx_case(graph, w=random(37, depth, 3, 3)), [random(1, depth, 5, 7)]
    expected = run(build(case.path, "--dtype", "bf16", "-O0"), inputs)
    artifact = build(case.path, "--dtype", "bf16", "--emit", "asm")
    assert_close(run(artifact, inputs), expected)
    has_pairs = depth % 2 == 0 and (cpu_has("avx512_bf16") or cpu_has("bf16"))
    assert bool(re.search("vdpbf16ps|bfdot", artifact.with_suffix(".s").read_text())) == has_pairs
