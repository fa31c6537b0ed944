"""Elementwise operators, reductions and quantisation, where ONNX's own suite says little."""

import numpy as np
import pytest
from command import assert_close, build, random, run

MAGNITUDES = [0, 1e-30, 1e-8, 1e-3, 0.3, 0.999, 1, 1.001, 5, 30, 89.2, 1e5, 1e20, 3e38, np.inf]
FUNCTIONS = {
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Log1p": np.log1p,
    "Expm1": np.expm1,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Celu": lambda x: np.where(x < 0, np.expm1(x), x),
}


def graph(inputs, *calls):
    """A graph with an output for each call."""
    outputs = ", ".join(f"y{index}" for index in range(len(calls)))
    body = "\n".join(f"y{index} = {call}" for index, call in enumerate(calls))
    return f"g ({inputs}) => ({outputs}) {{ {body} }}"


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"),
    [("float16", np.float16, 1e-3), ("float", np.float32, 2e-6), ("double", np.float64, 4e-15)],
)
def test_functions_keep_their_digits_over_the_whole_range(onnx_case, name, dtype, tolerance):
    with np.errstate(all="ignore"):
        x = np.array([*MAGNITUDES, *(-np.array(MAGNITUDES)), np.nan]).astype(dtype)
        case = onnx_case(graph(f"{name}[{x.size}] x", *(f"{each}(x)" for each in FUNCTIONS)), opset=29)
        for (operator, function), got in zip(FUNCTIONS.items(), run(build(case.path), [x]), strict=True):
            want = function(x.astype(np.longdouble)).astype(dtype)
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=np.finfo(dtype).tiny, err_msg=operator)


def test_powers_of_mixed_types(onnx_case):
    case = onnx_case(graph("int64[6] i, float[6] f, int32[6] j", "Pow(i, f)", "Pow(f, j)", "Pow(i, j)"))
    bases, exponents = np.array([3, 9, 10, -5, 7, 2]), np.float32([2, 0.5, 9, 3, 1.5, -1])
    case.check([bases, exponents, np.int32([0, 3, 5, 7, 2, -3])])


def test_modulo_of_floats_takes_the_sign_of_the_divisor(onnx_case):
    x, y = np.float32([-7.5, 7.5, 4, -4, 0, -3]), np.float32([2, -2, -2, 2, -1, np.inf])
    (got,) = run(build(onnx_case(graph("float[6] x, float[6] y", "Mod(x, y)"), opset=28).path), [x, y])
    assert got.tobytes() == np.mod(x, y).tobytes()


def test_arithmetic_on_shapes_stays_symbolic(onnx_case):
    case = onnx_case(
        """g (float[n] x) => (y) {
            size = Shape(x)
            rest = Mod(size, four)
            padding = Where(aligned, rest, missing)
            aligned = Equal(rest, zero)
            missing = Sub(four, rest)
            real = Cast<to = 1>(size)
            halved = Div(real, two)
            rounded = Ceil(halved)
            half = Cast<to = 7>(rounded)
            square = Pow(size, two)
            short = LessOrEqual(size, four)
            flag = Cast<to = 7>(short)
            total = Sum(padding, half, square, flag)
            y = ConstantOfShape(total)
        }""",
        four=np.array([4]),
        zero=np.array([0]),
        two=np.float32(2),
    )
    artifact = build(case.path, "--dim", "n=..20")
    for n in (1, 4, 7, 20):
        assert run(artifact, [random(n)])[0].shape == (-n % 4 + (n + 1) // 2 + n * n + (n <= 4),)


def test_attributes_of_old_opsets(onnx_case):
    calls = ["Clip<min = -0.5>(x)", "Hardmax(x)", "ReduceL2<axes = [0, 2], keepdims = 0>(x)", "Dropout<ratio = 0.3>(x)"]
    onnx_case(graph("float[n, 3, 5] x", *calls), opset=9).check(
        [random(1, 3, 5)], [random(4, 3, 5)], flags=["--dim", "n=..4"]
    )


def test_broadcasting_before_opset_7(onnx_case):
    case = onnx_case(
        graph("float[2, 3, 3] x, float[3] b", "Add<broadcast = 1, axis = 1>(x, b)", "PRelu(x, b)"), opset=6
    )
    x, b = random(2, 3, 3), random(3)
    assert_close(run(build(case.path), [x, b]), [x + b[:, None], np.where(x < 0, x * b[:, None], x)])


def test_log_sum_exp_of_extremes(onnx_case):
    x = np.float32([[-np.inf, -np.inf], [np.inf, 1], [500, 499], [-500, -np.inf], [np.nan, 0]])
    case = onnx_case(graph("float[5, 2] x", "ReduceLogSumExp<axes = [1], keepdims = 0>(x)"), opset=13)
    with np.errstate(invalid="ignore"):
        assert_close(run(build(case.path), [x]), [np.logaddexp(x[:, 0], x[:, 1])])


def test_reductions_of_scalars_and_over_no_axes(onnx_case):
    calls = ["ReduceMean(s)", "ReduceLogSumExp(s)", "ReduceMax<noop_with_empty_axes = 1>(x)", "ArgMin<keepdims = 0>(x)"]
    onnx_case(graph("float s, float[7] x", *calls)).check([random(), random(7)])


def test_quantisation_in_blocks_with_a_short_last_one(onnx_case):
    case = onnx_case(
        """g (float[n, 7] x) => (codes, y) {
            codes = QuantizeLinear<axis = -1, block_size = 3>(x, scale, zero)
            y = DequantizeLinear<axis = 1, block_size = 3>(codes, scale, zero)
        }""",
        scale=np.abs(random(2, 3)) / 50,
        zero=random(2, 3, dtype=np.int8),
    )
    case.check([random(2, 7)], flags=["--dim", "n=2"])


def test_dynamic_quantisation_of_any_length_and_of_zeros(onnx_case):
    case = onnx_case("g (float[n, 5] x) => (y, scale, zero) { y, scale, zero = DynamicQuantizeLinear(x) }")
    case.check([random(37, 5)], [np.abs(random(1, 5))], [np.zeros((2, 5), np.float32)], flags=["--dim", "n=..40"])


@pytest.mark.parametrize("name", ["uint8", "int8"])
def test_quantised_operators_of_onnx_runtime(onnx_case, name):
    a, b = "a, small, low", "b, large, high"
    calls = [
        f"QLinearAdd({a}, {b}, large, low)",
        f"QLinearMul({a}, {b}, large, high)",
        f"QLinearSigmoid({a}, fine, low)",
        f"QLinearLeakyRelu<alpha = 0.3>({b}, small, high)",
        f"QLinearSoftmax<axis = 1, opset = 11>({a}, fine, low)",
        f"QLinearSoftmax<axis = 1, opset = 13>({a}, fine, low)",
        f"QLinearConcat<axis = -1>(large, low, {a}, {b})",
        f"QLinearWhere(c, {a}, {b}, large, low)",
    ]
    case = onnx_case(
        graph(f"{name}[2, 3, 5] a, {name}[2, 3, 5] b, bool[5] c", *(f"com.microsoft.{call}" for call in calls)),
        small=np.float32(0.021),
        large=np.float32(0.047),
        fine=np.float32(1 / 256),
        low=np.array(3, name),
        high=np.array(90, name),
    )
    inputs = [*np.random.default_rng(0).integers(0, 256, (2, 2, 3, 5)).astype(name), random(5) > 0]
    assert_close(run(build(case.path), inputs), case.expected(inputs))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("Dropout(x, s, flag)", "training mode"),
        ('Gelu<approximate = "fast">(x)', 'its approximate is "fast"'),
        ('BitShift<direction = "UP">(i, i)', 'its direction is "UP"'),
        ("ReduceSum(x, i)", "data"),
        ("ReduceMax(x, far)", "has no axis 5"),
        ("Cast<to = 17>(x)", "float8"),
        ("QuantizeLinear<output_dtype = 22>(x, s)", "int4"),
        ("QuantizeLinear<axis = 0>(x, v)", "do not suit"),
        ("QuantizeLinear<block_size = 2>(x, x)", "number of its parameters"),
    ],
)
def test_refusals(onnx_case, call, reason):
    inputs = "float[1, 3] x, float[3] v, float s, bool flag, int64[1] i"
    assert reason in onnx_case(graph(inputs, call), far=np.array([5])).refusal()


def test_a_mean_of_halves_whose_sum_overflows(onnx_case):
    case = onnx_case("g (float16[2] x) => (y) { y = Mean(x, x, x) }")
    x = np.array([60000, -1], "f2")
    assert_close(run(build(case.path), [x]), [x])


def test_weights_of_8_bit_floats_are_dequantized(onnx_case):
    from ml_dtypes import float8_e4m3fn

    codes, scales = np.array([[0.5, -448], [3, 0.015625]]), np.array([2, 0.25], "f4")
    nodes = "w = DequantizeLinear<axis = 0>(codes, scales) y = Add(x, w)"
    case = onnx_case(f"g (float[2] x) => (y) {{ {nodes} }}", codes=codes.astype(float8_e4m3fn), scales=scales)
    assert_close(run(build(case.path), [random(2)]), [random(2) + (codes * scales[:, None]).astype("f4")], 0)
