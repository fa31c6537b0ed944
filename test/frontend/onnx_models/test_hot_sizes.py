"""Code of their own for the sizes that calls have most often, and for the last rows of a product."""

from command import assert_close, build, random, report_of, run

NETWORK = """g (float[1, 8, "image height", w] x) => (y) {
  a = Conv <pads = [1, 1, 1, 1]> (x, k)
  b = Relu(a)
  y = Softmax(b)
}"""
RANGES = ("--dim", "image height=..20", "--dim", "w=..40")
HOT = ("--hot", "image height=1,7", "--hot", "w=17")


def count_steps(artifact, name):
    return max(kernel["steps"].get(name, 0) for kernel in report_of(artifact)["kernels"])


def test_hot_sizes_share_the_weights_and_replay(onnx_case, tmp_path):
    case = onnx_case(NETWORK, k=random(24, 8, 3, 3))
    weight_bytes = report_of(build(case.path, *RANGES))["weight_bytes"]

    artifact = build(case.path, *RANGES, *HOT)
    assert count_steps(artifact, "FixDimensions") == 2
    assert report_of(artifact)["weight_bytes"] == weight_bytes
    for height, width in (1, 17), (7, 17), (7, 16), (6, 17), (20, 40):
        inputs = [random(1, 8, height, width)]
        assert_close(run(artifact, inputs), case.expected(inputs))

    built = artifact.read_bytes()
    record = artifact.with_suffix(".record.json").rename(tmp_path / "record.json")
    assert build(case.path, *RANGES, "--replay", record).read_bytes() == built


def test_too_many_combinations_are_refused(onnx_case):
    case = onnx_case(NETWORK, k=random(24, 8, 3, 3))
    assert "more than 16 combinations" in case.refusal(*RANGES, "--hot", "image height=1,2,3", "--hot", "w=1,2,3,4,5,6")


def test_each_count_of_last_rows_is_right(onnx_case):
    case = onnx_case("g (float[n, 67] x) => (y) { y = MatMul(x, w) }", w=random(67, 128))
    case.check(*([random(rows, 67)] for rows in range(1, 18)), flags=("--dim", "n=..300"))
    assert count_steps(case.path.parent / "build/model.mln", "RemainderCases") > 0
