"""The integer dtypes, calibration, and what `mlnc verify` says about builds that round."""

import numpy as np
import pytest
from command import assert_close, build, mlnc, random, record_of, refusal, result_of, run

NETWORK = """g (float[n, 3, 9, 9] x) => (y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, first, bias)
    b = Relu(a)
    c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
    d = Conv<group = 8, pads = [1, 1, 1, 1]>(c, depthwise)
    e = ConvTranspose<strides = [2, 2]>(d, spread)
    f = Flatten(e)
    y = Gemm<transB = 1>(f, head) }"""
OPEN = ("--dim", "n=..16")


def name_modules(case, **paths):
    """Each keyword is the result of a node."""
    with case.edited() as model:
        for node in model.graph.node:
            node.name = f"/{paths.get(node.output[0], node.output[0])}/{node.op_type}"


@pytest.fixture
def network(onnx_case, tmp_path):
    first = random(8, 3, 3, 3)
    first[5] = 0
    case = onnx_case(
        NETWORK,
        first=first,
        bias=random(8),
        depthwise=random(8, 1, 3, 3),
        spread=random(8, 2, 2, 2),
        head=random(7, 128),
    )
    name_modules(case, a="stem", y="head")
    (tmp_path / "samples").mkdir()
    for seed, batch in enumerate([16, 1, 7]):
        np.save(tmp_path / f"samples/{seed}.npy", random(batch, 3, 9, 9, seed=seed))
    return case


def calibrated(case, dtype="i8"):
    return (*OPEN, "--dtype", dtype, "--calibration", case.path.parent / "samples")


def error_of(artifact, case, inputs):
    got, want = run(artifact, inputs)[0], case.expected(inputs)[0]
    assert got.dtype == want.dtype
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def steps_of(artifact, kind):
    record = record_of(artifact)
    return [step for step in record["graph"]["steps"] if step["transformation_type"] == kind]


@pytest.mark.parametrize(
    ("dtype", "flags", "least", "most"),
    [
        ("i8", [], 3e-3, 0.04),
        ("u8", ["-O0"], 3e-3, 0.04),
        ("i8", ["--device", "cuda-sim"], 3e-3, 0.04),
        ("i16", [], 1e-5, 3e-4),
    ],
)
def test_products_run_on_codes(network, dtype, flags, least, most):
    artifact = build(network.path, *calibrated(network, dtype), *flags)
    assert len(steps_of(artifact, "QuantizeProducts")) == 4
    assert least < error_of(artifact, network, [random(5, 3, 9, 9, seed=9)]) < most


def test_weights_are_rounded_so_that_their_errors_cancel(onnx_case, tmp_path):
    """All channels are one signal, which the codes hold exactly, so only the weights' rounding is left."""
    weights = random(16, 64)
    case = onnx_case("g (float[n, 64] x) => (y) { y = Gemm<transB = 1>(x, weights) }", weights=weights)
    x = np.tile(np.arange(256, dtype=np.float32)[:, None], (64, 64))
    np.save(tmp_path / "x.npy", x)
    artifact = build(case.path, "--dim", f"n={len(x)}", "--dtype", "i8", "--calibration", tmp_path / "x.npy")
    scale = float(steps_of(artifact, "QuantizeOperand")[0]["parameters"]["scales"])
    x = np.round(x / scale) * np.float32(scale)
    steps = np.abs(weights).max(axis=1, keepdims=True) / 127
    error_of_nearest = (x - x.mean()) @ (np.round(weights / steps) * steps - weights).T
    assert np.linalg.norm(run(artifact, [x])[0] - x @ weights.T) < np.linalg.norm(error_of_nearest) / 3


def test_a_value_that_recurs_gets_a_code(onnx_case, tmp_path):
    case = onnx_case("g (float[n, 3] x) => (y) { y = Gemm<transB = 1>(x, weights) }", weights=random(2, 3))
    background = np.float32([0.3, 0.41, 0.77])
    np.save(tmp_path / "x.npy", np.vstack([np.tile(background, (4999, 1)), np.ones((1, 3), np.float32)]))
    artifact = build(case.path, "--dim", "n=5000", "--dtype", "i8", "--calibration", tmp_path / "x.npy")
    steps = background / np.float32(steps_of(artifact, "QuantizeOperand")[0]["parameters"]["scales"].split())
    np.testing.assert_allclose(steps, np.round(steps), atol=0.1)


def test_tensors_too_large_for_one_call_are_measured_in_parts(onnx_case, tmp_path):
    """The two wide tensors have 139 MB each."""
    case = onnx_case(
        """g (float[n, 1] x) => (y) {
            wide = Mul(x, ones)
            narrow = MatMul(wide, average)
            tripled = Mul(narrow, threes)
            y = MatMul(tripled, other_average) }""",
        ones=np.ones(2048, np.float32),
        threes=np.full(2048, 3, np.float32),
        average=np.full((2048, 1), 1 / 2048, np.float32),
        other_average=np.full((2048, 1), 1 / 2048, np.float32),
    )
    x = np.zeros((17000, 1), np.float32)
    x[-1] = 1
    np.save(tmp_path / "x.npy", x)
    artifact = build(case.path, "--dim", "n=..17000", "--dtype", "i8", "--calibration", tmp_path / "x.npy")
    assert len(steps_of(artifact, "QuantizeProducts")) == 2
    assert error_of(artifact, case, [np.float32([[0.5], [1]])]) < 0.01


def test_a_product_of_an_input_with_a_format_is_calibrated(onnx_case, tmp_path):
    case = onnx_case("g (float[50, 32] x) => (y) { y = MatMul(x, weights) }", weights=random(32, 32))
    codes, scales = (random(50, 32) * 30).astype(np.int8), np.full((50, 1), 1 / 32, np.float16)
    np.save(tmp_path / "input_0.npy", codes)
    np.save(tmp_path / "input_1.npy", scales)
    text = """[calibration]\nsamples = "."
        [policies.model]\ndtype = "i8"\nschemes = [{ format = "q8", scope = "input" }]"""
    artifact = build(case.manifest(text))
    assert len(steps_of(artifact, "QuantizeProducts")) == 1
    assert_close(run(artifact, [codes, scales]), case.expected([codes / np.float32(32)]), 0.03)


def test_a_loud_channel_does_not_drown_the_others(onnx_case, tmp_path):
    loudness = np.float32([40] + [1] * 63)
    weights = random(16, 64) / loudness
    case = onnx_case("g (float[200, 64] x) => (y) { y = Gemm<transB = 1>(x, weights) }", weights=weights)
    np.save(tmp_path / "x.npy", random(200, 64) * loudness)
    artifact = build(case.path, "--dtype", "i8", "--calibration", tmp_path / "x.npy")
    assert error_of(artifact, case, [random(200, 64, seed=1) * loudness]) < 0.09


def test_codes_are_what_is_stored(network, tmp_path):
    build(network.path, *calibrated(network), "--target", "aarch64-linux-gnu", "--dump-passes", tmp_path / "dumps")
    (program,) = (tmp_path / "dumps").glob("*-lower.ir")
    kernels = [line for line in program.read_text().splitlines() if line.startswith("kernel")]
    # The stem takes each row of pixels as one run, and a weight of 0 fills its filter's rows up to pairs.
    (stem,) = [line for line in kernels if "i8[8, 3, 10, 1]" in line]
    assert "input: i8[n, 9, 27, 1]" in stem
    assert "output result: i8[n, 9, 9, 8]" in stem


def test_codes_of_the_other_sign_are_stored_once_and_verified(onnx_case, tmp_path):
    """x86 multiplies unsigned bytes, and Arm signed ones. Two products share the pool."""
    case = onnx_case(
        """g (float[2, 4, 9, 9] x) => (y) {
            a = Conv(x, first, bias)
            b = Relu(a)
            c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
            d = Conv(c, second, bias)
            e = Relu(d)
            f = Conv(e, third)
            shortcut = Conv(c, fourth)
            y = Add(f, shortcut) }""",
        first=random(8, 4, 3, 3),
        bias=random(8),
        second=random(8, 8, 1, 1),
        third=random(8, 8, 1, 1, seed=1),
        fourth=random(8, 8, 1, 1, seed=2),
    )
    np.save(tmp_path / "x.npy", random(2, 4, 9, 9))
    flags = ["--dtype", "i8", "--calibration", tmp_path / "x.npy"]
    artifact = build(case.path, *flags, "--target", "x86_64-linux-gnu", "--cpu", "znver4")
    counts = {"QuantizeBeforePool": 1, "FoldCodeScale": 3, "MoveCodesOnce": 3}
    assert {kind: len(steps_of(artifact, kind)) for kind in counts} == counts
    verdict = result_of("verify", case.path, *flags, "--no-modules")
    assert verdict["passed"]
    assert verdict["in_lockstep"]


def test_replay_needs_no_samples_and_jobs_change_nothing(network, tmp_path):
    artifact = build(network.path, *calibrated(network), "--jobs", "1")
    first = artifact.read_bytes()
    assert build(network.path, *calibrated(network), "--jobs", "3").read_bytes() == first
    record = artifact.with_suffix(".record.json").rename(tmp_path / "record.json")
    assert build(network.path, *OPEN, "--dtype", "i8", "--replay", record).read_bytes() == first


def test_verify_tells_own_error_from_inherited(network):
    text = (
        '[calibration]\nsamples = "samples"\n[policies."model"]\ndtype = "i8"\n[policies."model.head"]\ndtype = "f32"'
    )
    verdict = result_of("verify", network.manifest(text), *OPEN)
    assert verdict["passed"]
    assert verdict["in_lockstep"]
    report = verdict["against_f32"]
    modules = {module["path"]: module for module in report["modules"]}
    assert (report["samples"], report["on_calibration_samples"]) == (3, True)
    assert [module["own"] for module in report["modules"]] == sorted((m["own"] for m in modules.values()), reverse=True)
    assert modules["model.stem"]["own"] == modules["model.stem"]["total"] > 1e-3
    assert modules["model.head"]["own"] < 1e-5 < 1e-3 < modules["model.head"]["inherited"]
    assert report["outputs"][0]["error"] == pytest.approx(modules["model.head"]["total"])


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (random(2, 3, 8, 9), 'input "x" has the wrong shape'),
        (random(17, 3, 9, 9), "is out of range"),
        (random(2, 3, 9, 9, dtype=np.float64), "convert it to f32 first"),
        (random(2, 3, 9, 9) * np.float32("nan"), 'input "x" holds NaN'),
        (random(2, 3, 9, 9) * np.float32("inf"), 'the input of "model.stem" is NaN or infinite'),
        (random(0, 3, 9, 9), "it is empty"),
    ],
)
def test_a_bad_sample_is_named(network, tmp_path, sample, message):
    np.save(tmp_path / "samples/bad.npy", sample)
    said = network.refusal(*calibrated(network))
    assert "bad.npy" in said
    assert message in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs samples to calibrate on"),
        ("[calibration]", "names no samples"),
        ("[calibration]\nsamples = []", "is empty"),
        ('[calibration]\nsamples = "absent"', "there are no calibration samples at"),
        ('[calibration]\nsamples = "."', "holds no calibration samples"),
        ('[calibration]\ninputs.xx = "samples"', 'no input "xx"'),
        ('[calibration.entrypoints.decode]\nsamples = "samples"', 'no entrypoint "decode"'),
        ('[policies."model.b"]\ndtype = "u8"', 'dtype = "u8" applies to nothing at "model.b"'),
        ('[policies."model.b"]\ndtype = "i4"', 'dtype = "i4" applies to nothing'),
        ('[policies."model.head"]\ndtype = "i32"', 'dtype = "i32" applies to nothing'),
    ],
)
def test_a_bad_manifest_is_pointed_at(network, text, message):
    said = refusal(network.manifest(f'[policies."model"]\ndtype = "i8"\n{text}'), *OPEN)
    assert "synps.toml:" in said
    assert message in said


@pytest.fixture
def encoder(onnx_case):
    case = onnx_case(
        """g (int64[1, t] ids, float[1, t, 1] gain) => (y, int64[1, t] best) {
            e = Gather(table, ids)
            x = Mul(e, gain)
            q = MatMul(x, query)
            k = Transpose<perm = [0, 2, 1]>(x)
            s = MatMul(q, k)
            y = MatMul(s, x)
            best = ArgMax<axis = 2, keepdims = 0>(gain) }""",
        table=random(7, 32),
        query=random(32, 32),
    )
    name_modules(case)
    return case


def test_inputs_have_files_of_their_own_which_may_be_stacks(encoder, tmp_path):
    ids, gain = random(20, 5, dtype=np.int64), 1 + random(20, 5, 1) / 8
    np.save(tmp_path / "ids.npy", ids)
    np.save(tmp_path / "gain.npy", gain)
    flags = ["--dim", "t=..9", "--dtype", "i8", "--calibration", f"ids={tmp_path / 'ids.npy'}"]
    assert 'input "gain" has 0' in encoder.refusal(*flags)
    artifact = build(encoder.path, *flags, "--calibration", f"gain={tmp_path / 'gain.npy'}")
    assert [len(steps_of(artifact, f"Quantize{kind}")) for kind in ("Table", "Operand", "Products")] == [1, 5, 3]
    assert 1e-3 < error_of(artifact, encoder, [ids[:1], gain[:1]]) < 0.05


@pytest.mark.parametrize(("dtype", "codec"), [("i4", "q4"), ("u4", "q4k")])
def test_four_bits_are_a_format_of_the_weights(encoder, dtype, codec):
    inputs = [random(1, 5, dtype=np.int64), random(1, 5, 1)]
    by_dtype = run(build(encoder.path, "--dim", "t=5", "--dtype", dtype), inputs)[0]
    np.testing.assert_array_equal(by_dtype, run(build(encoder.path, "--dim", "t=5", "--format", codec), inputs)[0])
    assert np.abs(by_dtype - encoder.expected(inputs)[0]).max() > 0.1
    assert "applies to nothing" in encoder.refusal("--dim", "t=5", "--dtype", dtype, "--format", "q8")


@pytest.mark.parametrize(("dtype", "width"), [("i32", np.int32), ("u32", np.uint32)])
def test_thirty_two_bits_are_the_width_of_integer_ports(encoder, dtype, width):
    ids, gain = random(1, 5, dtype=np.int64), random(1, 5, 1)
    y, best = run(build(encoder.path, "--dim", "t=5", "--dtype", dtype), [ids.astype(width), gain])
    assert best.dtype == width
    np.testing.assert_allclose(y, encoder.expected([ids, gain])[0], rtol=1e-3, atol=1e-3)


def test_verify_finds_the_module_with_the_coarse_format(encoder):
    text = """[[policies."model".schemes]]\nformat = "q8"
        [[policies."model".schemes]]\nformat = "q8"\nscope = "internal"\nlifetime = "invocation"
        [[policies."model.query".schemes]]\nformat = "q4" """
    lines = mlnc("verify", encoder.manifest(text), "--dim", "t=..9").stdout.splitlines()
    heading = [line.split() for line in lines].index(["module", "own", "inherited", "total"])
    assert [line.split()[0] for line in lines[heading + 1 : heading + 3]] == ["model.q", "model.e"]
    assert lines[-1] == "passed"
