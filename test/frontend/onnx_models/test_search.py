"""Results whose size the data decides, and scatters, scans and transforms of bounded sizes."""

import subprocess

import numpy as np
import pytest
from command import assert_close, build, random, result_of, run


def integers(*values):
    return np.array(values, np.int64)


def test_later_nodes_compute_on_what_was_found(onnx_case):
    graph = """g (float[n, 3] x) => (places, picked, total, count, mixed, distinct) {
        positive = Greater(x, zero)
        places = NonZero(positive)
        rows = Transpose(places)
        picked = GatherND(x, rows)
        total = ReduceSum(picked)
        count = Shape(picked)
        raised = Exp(picked)
        joined = Concat <axis = 0> (raised, total)
        mixed = Softmax(joined)
        flat = Reshape(places, all)
        distinct = Unique(flat) }"""
    case = onnx_case(graph, zero=np.float32(0), all=integers(-1))
    ones = np.ones((37, 3), np.float32)
    case.check([random(37, 3)], [random(1, 3)], [ones], [-ones], flags=("--dim", "n=..37"))


def test_two_searches_of_one_mask_agree(onnx_case):
    graph = """g (float[n, 2] x, float[n] y, bool[n] mask) => (z) {
        a = Compress <axis = 0> (x, mask)
        b = Compress(y, mask)
        c = Transpose(a)
        z = Mul(c, b) }"""
    masks = [np.array(each, bool) for each in ([1, 0, 1, 1, 0], [0, 0, 0], [1])]
    calls = [[random(len(mask), 2), random(len(mask)), mask] for mask in masks]
    onnx_case(graph).check(*calls, flags=("--dim", "n=..5"))


def test_a_c_program_learns_what_was_found(onnx_case, tmp_path):
    build(onnx_case("g (float[n, 2] x) => (y) { y = NonZero(x) }").path, "--dim", "n=..5")
    (tmp_path / "caller.c").write_text("""#include <stdio.h>
        #include "build/model.h"
        int main(void) {
            static _Alignas(MLN_ALIGNMENT) char workspace[MODEL_FORWARD_WORKSPACE_BYTES(1)];
            mln_context context = {sizeof context};
            float x[3][2] = {{0, 1}, {0, 0}, {2, 3}};
            int64_t n = 3, count, y[MODEL_FORWARD_OUTPUT_Y_BYTES / sizeof(int64_t)];
            const void* inputs[] = {x};
            void* outputs[MODEL_FORWARD_OUTPUT_COUNT] = {y, &count};
            if (model_init(&context) || model_forward(&context, &n, inputs, outputs, 0, workspace)) return 1;
            for (int i = 0; i < 2 * count; ++i) printf("%d ", (int)y[i]);
            return model_forward_output_bytes(0, &n) < 2 * 6 * sizeof(int64_t);
        }""")
    subprocess.run(["cc", "caller.c", "build/model.o", "-o", "caller"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "caller"], text=True) == "0 2 2 1 0 1 "


def test_found_extents_can_be_timed(onnx_case):
    artifact = build(onnx_case("g (float[9, 4] x) => (y) { y = NonZero(x) }").path)
    assert "median_ms" in result_of("bench", artifact, "--runs", 2)


def test_top_k_with_k_from_data(onnx_case):
    graph = "g (float[3, n] x, int64[1] k) => (values, places) { values, places = TopK(x, k) }"
    case = onnx_case(graph)
    calls = [[random(3, n), integers(k)] for n, k in [(1, 1), (5003, 300), (5003, 5003), (17, 0)]]
    case.check(*calls, flags=("--dim", "n=..5003"))
    assert "wants" in run(build(case.path, "--dim", "n=..9"), [random(3, 4), integers(5)], status=1)


def test_top_k_of_opset_1(onnx_case):
    graph = "g (float[n, 2] x) => (values, places) { values, places = TopK <k = 3, axis = 0> (x) }"
    onnx_case(graph, opset=9).check([random(3, 2)], [random(41, 2)], flags=("--dim", "n=..41"))


def test_unique_rows(onnx_case):
    graph = "g (int64[2, n] x) => (a, b, c, d) { a, b, c, d = Unique <axis = 1, sorted = 0> (x) }"
    onnx_case(graph).check(*([random(2, n, dtype=np.int64)] for n in (1, 257)), flags=("--dim", "n=..300"))


def test_suppression_as_detectors_export_it(onnx_case):
    graph = """g (float[n, 4] boxes, float[n] scores) => (kept) {
        good = Greater(scores, half)
        some_boxes = Compress <axis = 0> (boxes, good)
        some_scores = Compress(scores, good)
        b = Unsqueeze(some_boxes, first)
        s = Unsqueeze(some_scores, first_two)
        chosen = NonMaxSuppression(b, s, unlimited, half)
        which = Gather <axis = 1> (chosen, two)
        kept = Gather(some_boxes, which) }"""
    constants = {"first": integers(0), "first_two": integers(0, 1), "unlimited": integers(2**63 - 1)}
    case = onnx_case(graph, half=np.float32(0.5), two=np.int64(2), **constants)
    calls = [[random(n, 4), random(n) + shift] for n, shift in [(701, 0), (3, 9), (17, -9)]]
    case.check(*calls, flags=("--dim", "n=..701"))


def test_suppression_of_batches_and_classes(onnx_case):
    graph = """g (float[b, n, 4] boxes, float[b, 3, n] scores, int64[1] most, float[1] least) => (chosen) {
        chosen = NonMaxSuppression <center_point_box = 1> (boxes, scores, most, overlap, least) }"""
    calls = [
        [np.abs(random(b, n, 4)), random(b, 3, n), integers(most), np.float32([least])]
        for b, n, most, least in [(2, 131, 7, 0.1), (1, 5, 99, -9), (2, 9, 0, 0), (2, 9, 4, 9)]
    ]
    onnx_case(graph, overlap=np.float32([0.2])).check(*calls, flags=("--dim", "b=..2", "--dim", "n=..131"))


def test_scatters_of_bounded_sizes(onnx_case):
    graph = """g (float[7, n] x, int32[m, n] indices, float[m, n] updates, int64[m, 1] rows) => (a, b) {
        a = ScatterElements <reduction = "max"> (x, indices, updates)
        b = ScatterND <reduction = "add"> (x, rows, updates) }"""
    calls = [
        [random(7, n), random(m, n, dtype=np.int32) - 3, random(m, n), random(m, 1, dtype=np.int64) - 7]
        for m, n in [(1, 1), (9, 37)]
    ]
    onnx_case(graph).check(*calls, flags=("--dim", "m=..9", "--dim", "n=..37"))


def test_operators_of_opset_29(onnx_case):
    graph = """g (int8[3] x, int8[3] updates, float[n] terms) => (mean, sums) {
        mean = ScatterElements <reduction = "mean"> (x, indices, updates)
        sums = LogCumSumExp(terms) }"""
    artifact = build(onnx_case(graph, opset=29, indices=integers(0, 0, 2)).path, "--dim", "n=..9001")
    terms = random(9001) + 500
    outputs = run(artifact, [np.int8([127, 5, -2]), np.int8([127, 126, -1]), terms])
    assert_close(outputs, [np.int8([126, 5, -2]), np.logaddexp.accumulate(terms, dtype="f8").astype("f4")], 1e-7)


@pytest.mark.parametrize(
    ("attributes", "parts", "length", "reference"),
    [
        ("onesided = 1", 1, 9, np.fft.rfft),
        ("inverse = 0", 2, 20, np.fft.fft),
        ("inverse = 1", 2, None, np.fft.ifft),
        ("inverse = 1, onesided = 1", 2, 11, np.fft.irfft),
        ("inverse = 1, onesided = 1", 2, None, np.fft.irfft),
    ],
)
def test_transforms_of_bounded_signals(onnx_case, attributes, parts, length, reference):
    graph = f"g (float[2, n, 3, {parts}] x) => (y) {{ y = DFT <{attributes}> (x{', length' if length else ''}) }}"
    artifact = build(onnx_case(graph, opset=17, length=np.int64(length or 0)).path, "--dim", "n=2..17")
    for n in (2, 17):
        x = random(2, n, 3, parts)
        y = reference(x @ np.array([1, 1j][:parts]), length, axis=1) if parts == 2 else reference(x[..., 0], length, 1)
        expected = np.stack([y.real, y.imag] if np.iscomplexobj(y) else [y], -1)
        assert_close(run(artifact, [x]), [expected.astype(np.float32)])


def test_mel_spectrogram(onnx_case):
    graph = """g (float[1, n, 1] x) => (y) {
        window = HannWindow(size)
        spectrum = STFT(x, step, window)
        power = ReduceSumSquare <axes = [-1], keepdims = 0> (spectrum)
        bank = MelWeightMatrix(bands, size, rate, low, high)
        y = MatMul(power, bank) }"""
    sizes = {"size": np.int64(400), "step": np.int64(160), "bands": np.int64(40), "rate": np.int64(16000)}
    case = onnx_case(graph, opset=17, low=np.float32(20), high=np.float32(7600), **sizes)
    case.check([random(1, 400, 1)], [random(1, 2003, 1)], flags=("--dim", "n=..2003"), tolerance=1e-4)


def test_weighted_grams_of_a_bounded_text(onnx_case):
    graph = """g (int32[2, n] x) => (y) { y = TfIdfVectorizer <
        mode = "TFIDF", min_gram_length = 1, max_gram_length = 3, max_skip_count = 2, ngram_counts = [0, 2, 4],
        pool_int64s = [1, 4, 2, 3, 0, 5, 6], ngram_indexes = [3, 0, 1, 2], weights = [0.5, 2.0, 3.0, 0.25]> (x) }"""
    onnx_case(graph).check(*([random(2, n, dtype=np.int32)] for n in (1, 4, 401)), flags=("--dim", "n=..401"))
