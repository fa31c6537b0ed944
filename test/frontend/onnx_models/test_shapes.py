"""Shapes that follow from open dimensions, as exporters write them, and shapes that follow from data."""

import numpy as np
import pytest
from command import build, random, run

SIZES = ["--dim", "n=1..9"]
LEAST, MOST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
# The first extent of x, as a scalar and as a vector.
EXTENT = "s = Shape(x) d = Gather(s, c0) v = Unsqueeze(d, v0)"


def integers(*values):
    return np.array(values, np.int64)


def numbers():
    """Scalars c0 to c8, vectors v0 to v8, and the vectors `back`, `least` and `most`."""
    scalars = {f"c{number}": np.array(number, np.int64) for number in range(9)}
    vectors = {f"v{number}": integers(number) for number in range(9)}
    return scalars | vectors | {"back": integers(-1), "least": integers(LEAST), "most": integers(MOST)}


def float_constant(name, value):
    return f"{name} = Constant<value = float {{{value}}}>()"


SYMBOLIC = {
    "reshape": "t = Concat<axis = 0>(v2, v, back) y = Reshape(x, t)",
    "reshape_copying": "t = Concat<axis = 0>(v0, back, v3) y = Reshape(x, t)",
    "size": "all = Size(x) half = Div(all, c2) h = Unsqueeze(half, v0) t = Concat<axis = 0>(h, v2) y = Reshape(x, t)",
    "expand": """t = Concat<axis = 0>(v, back, back) rank = Shape(t) ones = ConstantOfShape<value = int64[1] {1}>(rank)
        marks = Mul(ones, back) keeps = Equal(t, marks) u = Where(keeps, ones, t) y = Expand(x, u)""",
    "slice_by_extent": "y = Slice(x, v1, v, v1)",
    "slice_from_the_back": "minus = Neg(v) y = Slice(x, minus, most, v1)",
    "slice_backward": "y = Slice(x, back, least, v0, back)",
    "slice_with_step": "y = Slice(x, v1, back, v0, v3)",
    "range": "r = Range(c1, d, c2) y = Cast<to = 1>(r)",
    "range_down": "step = Neg(c3) r = Range(d, c0, step) y = Cast<to = 1>(r)",
    "float_range": f"""{float_constant("zero", 0)} {float_constant("step", 0.75)} f = Cast<to = 1>(d)
        y = Range(zero, f, step)""",
    "pad_to_multiple": """minus = Neg(v) more = Mod(minus, v4) pairs = Concat<axis = 0>(v0, v0, v0, more)
        two = Concat<axis = 0>(back, v2) rows = Reshape(pairs, two) flipped = Slice(rows, back, least, v0, back)
        columns = Transpose(flipped) pads = Reshape(columns, back) padded = Pad(x, pads)
        t = Concat<axis = 0>(back, v4, v6) y = Reshape(padded, t)""",
    "pad_or_cut": "more = Sub(v5, v) pads = Concat<axis = 0>(v0, v0, more, v1) y = Pad(x, pads)",
    "reflect": 'pads = Concat<axis = 0>(v0, v2, v0, v3) y = Pad<mode = "reflect">(x, pads)',
    "wrap": 'pads = Concat<axis = 0>(v, v0, v1, v0) y = Pad<mode = "wrap">(x, pads)',
    "scaled": f"""{float_constant("scale", 1.5)} f = Cast<to = 1>(v) g = Mul(f, scale) h = Floor(g)
        t = Cast<to = 7>(h) y = ConstantOfShape(t)""",
    "thirds": f"""{float_constant("three", 3)} f = Cast<to = 1>(v) g = Div(f, three) h = Ceil(g)
        t = Cast<to = 7>(h) y = Slice(x, v0, t)""",
    "tile": "t = Concat<axis = 0>(v2, v) y = Tile(x, t)",
    "last_row": "last = Sub(d, c1) y = Gather(x, last)",
    "uneven_split": "all = Concat<axis = 0>(x, x, x) a, b = Split<num_outputs = 2>(all) y = Concat<axis = 0>(b, a)",
    "causal_mask": "t = Concat<axis = 0>(v, v) ones = ConstantOfShape<value = float[1] {1}>(t) y = Trilu(ones, c1)",
    "crop_or_pad": "t = Concat<axis = 0>(v4, v) y = CenterCropPad(x, t)",
}


@pytest.mark.parametrize("body", SYMBOLIC.values(), ids=SYMBOLIC)
def test_shape_arithmetic_becomes_extents(onnx_case, tmp_path, body):
    case = onnx_case(f"g (float[n, 6] x) => (y) {{ {EXTENT} {body} }}", **numbers())
    case.check(*([random(n, 6)] for n in (1, 2, 5, 9)), flags=[*SIZES, "--dump-passes", tmp_path / "passes"])
    dumps = [path.read_text() for path in (tmp_path / "passes").rglob("*.ir")]
    assert dumps
    assert not any("READ_EXTENT" in dump for dump in dumps)


def test_a_scale_that_no_fraction_gives_is_found_when_the_model_runs(onnx_case):
    body = f"""{float_constant("scale", 0.7)} f = Cast<to = 1>(v) g = Mul(f, scale) h = Cast<to = 7>(g)
        t = Concat<axis = 0>(h, v) y = ConstantOfShape(t)"""
    case = onnx_case(f"g (float[n, 6] x) => (y) {{ {EXTENT} {body} }}", **numbers())
    case.check(*([random(n, 6)] for n in (1, 3, 9)), flags=SIZES)


@pytest.mark.parametrize("name", ["i", "row", "position", "index"])
def test_a_dimension_may_have_the_name_of_a_kernels_variable(onnx_case, name):
    body = "s = Shape(x) twice = Mul(s, c2) t = Gather(twice, order) y = ConstantOfShape<value = float[1] {1}>(t)"
    case = onnx_case(f"g (float[{name}, 6] x) => (y) {{ {body} }}", order=integers(1, 0), **numbers())
    case.check([random(1, 6)], [random(7, 6)], flags=["--dim", f"{name}=1..9"])


def test_an_open_extent_of_one_is_expanded(onnx_case):
    case = onnx_case("g (float[m, 2] x, float[n, 2] like) => (y) { s = Shape(like) y = Expand(x, s) }")
    case.check([random(1, 2), random(4, 2)], [random(3, 2), random(3, 2)], flags=[*SIZES, "--dim", "m=1..9"])
    assert "cannot be expanded" in run(case.path.parent / "build/model.mln", [random(2, 2), random(3, 2)], status=1)


def test_a_negative_extent_is_an_error_only_where_it_is_used(onnx_case):
    made = "t = Concat<axis = 0>(fewer, v8) z = ConstantOfShape<value = float[1] {1}>(t) w = Softmax(z)"
    start = f"{EXTENT} fewer = Sub(v, v5)"
    case = onnx_case(f"g (float[n, 6] x) => (w) {{ {start} {made} }}", **numbers())
    case.check([random(7, 6)], flags=SIZES)
    assert "n - 5, which is negative" in run(case.path.parent / "build/model.mln", [random(2, 6)], status=1)

    graph = f"""g (float[n, 6] x) => (y) {{ {start} kept = Softmax(x) enough = Greater(d, c5)
        total = If(enough) <
            then_branch = long () => (float a) {{ {made} a = ReduceSum<keepdims = 0>(w) }},
            else_branch = short () => (float b) {{ b = ReduceSum<keepdims = 0>(kept) }}>
        y = Add(kept, total) }}"""
    onnx_case(graph, **numbers()).check([random(1, 6)], [random(9, 6)], flags=SIZES)


def test_a_squeeze_without_axes_never_gives_the_wrong_rank(onnx_case):
    case = onnx_case("g (float[n, 1, 3] x) => (y) { y = Squeeze(x) }")
    case.check([random(4, 1, 3)], flags=SIZES)
    assert "rank would change" in run(case.path.parent / "build/model.mln", [random(1, 1, 3)], status=1)


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_a_slice_takes_its_ends_from_data(onnx_case, step):
    graph = "g (float[n, 3] x, int64[1] a, int64[1] b) => (y) { y = Slice(x, a, b, v0, step) }"
    ends = [(1, 5), (5, 1), (-3, 99), (-99, LEAST), (MOST, -5), (2, 2)]
    case = onnx_case(graph, step=integers(step), **numbers())
    case.check(*([random(7, 3), integers(a), integers(b)] for a, b in ends), flags=SIZES)


def test_one_position_from_data_broadcasts(onnx_case):
    graph = "g (float[5, 3] x, int64[1] a) => (y) { b = Add(a, v1) row = Slice(x, a, b) y = Add(x, row) }"
    onnx_case(graph, **numbers()).check(*([random(5, 3), integers(a)] for a in (0, 4, -2)))


def test_a_range_from_a_position_has_the_length_that_was_added(onnx_case):
    graph = f"g (float[n] x, int64 past) => (y) {{ {EXTENT} end = Add(past, d) y = Range(past, end, c1) }}"
    onnx_case(graph, **numbers()).check([random(3), np.array(1000)], [random(9), np.array(-4)], flags=SIZES)


def test_a_count_of_data_bounds_a_shape(onnx_case):
    graph = """g (bool[n] mask, float[1, 2] x) => (positions, rows) {
        ones = Cast<to = 7>(mask) count = ReduceSum(ones) end = Squeeze(count) positions = Range(c0, end, c1)
        t = Concat<axis = 0>(count, v2) rows = Expand(x, t) }"""
    calls = [[np.array(mask, bool), random(1, 2)] for mask in ([0], [1, 0, 1], [1] * 9)]
    onnx_case(graph, **numbers()).check(*calls, flags=SIZES)


def test_a_found_extent_goes_through_shape_arithmetic(onnx_case):
    graph = """g (float[n] x) => (flat, like) {
        positive = Relu(x) places = NonZero(positive) flat = Reshape(places, back)
        s = Shape(places) like = ConstantOfShape<value = int32[1] {7}>(s) }"""
    onnx_case(graph, **numbers()).check([random(9)], [-np.ones(3, np.float32)], flags=SIZES)


def test_a_target_shape_and_split_sizes_may_be_inputs(onnx_case):
    graph = "g (float[4, 6] x, int64[3] t, int64[2] sizes) => (y, a, b) { y = Reshape(x, t) a, b = Split(x, sizes) }"
    calls = [((2, 3, 4), (1, 3)), ((0, -1, 2), (4, 0))]
    onnx_case(graph).check(*([random(4, 6), integers(*target), integers(*sizes)] for target, sizes in calls))


def test_a_size_with_no_bound_is_refused(onnx_case):
    message = onnx_case("g (int64[2] s) => (y) { y = ConstantOfShape(s) }").refusal()
    assert "ConstantOfShape" in message
    assert "data" in message


def test_old_opsets_give_attributes(onnx_case):
    graph = """g (float16[2, 1, 5] x) => (y, a, b) {
        flat = Squeeze<axes = [1]>(x) cut = Slice<starts = [1], ends = [1000], axes = [1]>(flat)
        wide = Pad<pads = [0, -1, 1, 2], value = 2.5>(cut) y = Unsqueeze<axes = [0, 3]>(wide)
        a, b = Split<axis = 2, split = [2, 3]>(x) }"""
    onnx_case(graph, opset=9).check([random(2, 1, 5, dtype=np.float16)])


def test_empty_tensors_move(onnx_case):
    graph = """g (float[0, 3] none, float[2, 3] x) => (joined, turned, tiled, padded) {
        joined = Concat<axis = 0>(none, x, none) t = Concat<axis = 0>(v3, back) turned = Reshape(none, t)
        twice = Concat<axis = 0>(v2, v2) tiled = Tile(none, twice)
        pads = Concat<axis = 0>(v1, v0, v1, v0) padded = Pad(none, pads) }"""
    onnx_case(graph, **numbers()).check([random(0, 3), random(2, 3)])


def test_hundreds_of_parts_are_joined(onnx_case):
    parts = ", ".join(f"p{index}" for index in range(300))
    graph = f"""g (float[n, 900] x) => (y) {{
        {parts} = Split<axis = 1, num_outputs = 300>(x) y = Concat<axis = 0>({parts}) }}"""
    onnx_case(graph).check([random(2, 900)], flags=SIZES)


@pytest.mark.parametrize(
    ("spelling", "codes", "words"),
    [
        ("bits = 3", [[0, 1, 2, 3, 4, 5, 6, 7]], [[136, 198, 250]]),
        ("radix = 3, group_size = 5", [[0, 1, 2, 0, 1, 1, 2]], [[102, 7]]),
    ],
)
def test_codes_are_packed_and_unpacked(onnx_case, spelling, codes, words):
    graph = f"""g (uint8[1, {len(codes[0])}] x) => (packed, y) {{
        packed = Pack<{spelling}>(x) count = Size(x) y = Unpack<{spelling}>(packed, count) }}"""
    packed, unpacked = run(build(onnx_case(graph, opset=29).path), [np.array(codes, np.uint8)])
    assert (packed.tolist(), unpacked.tolist()) == (words, codes)


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        ("y = Gather(x, c4)", "outside an axis"),
        ("y = Slice(x, v0, v1, v0, v0)", "step is 0"),
        ("y = Pad(x, v1)", "1 pads for 2 axes"),
        ("y = Reshape(x, v5)", "differ"),
        ("y = Expand(x, v4)", "cannot be expanded"),
        ("y, z = Split(x, v2)", "1 sizes for 2 outputs"),
        ("y = Range(c0, c4, c0)", "delta is 0"),
        ("y = Transpose<perm = [0, 0]>(x)", "no permutation"),
    ],
)
def test_a_malformed_node_is_refused(onnx_case, node, reason):
    assert reason in onnx_case(f"g (float[2, 3] x) => (y) {{ {node} }}", **numbers()).refusal()


def test_reshape_checks_its_one_entry_from_data(onnx_case):
    nodes = "target = Concat<axis = 0>(rows, v2) y = Reshape(x, target)"
    case = onnx_case(f"g (float[n, 4] x, int64[1] rows) => (y) {{ {nodes} }}", **numbers())
    case.check([random(3, 4), integers(6)], [random(3, 4), integers(-1)], flags=SIZES)
    for rows in (5, 0):
        assert "Reshape" in run(case.path.parent / "build/model.mln", [random(3, 4), integers(rows)], status=1)
