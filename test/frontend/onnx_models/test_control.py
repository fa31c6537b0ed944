"""If, Loop, Scan, and sequences."""

import numpy as np
import pytest
from command import assert_close, build, mlnc, random, run

YES, NO = np.array(True), np.array(False)
NUMBERS = {"zero": np.array(0), "one": np.array(1), "three": np.array(3), "front": np.array([0]), "yes": YES}


def branch(result, condition, then_nodes, else_nodes):
    """The arms' results are then_RESULT and else_RESULT."""
    return f"""{result} = If({condition}) <then_branch = a () => (then_{result}) {{ {then_nodes} }},
                                           else_branch = b () => (else_{result}) {{ {else_nodes} }}>"""


def test_nested_branches_capture_values_and_weights(onnx_case):
    inner = branch("then_y", "d", "then_then_y = Add(r, w)", "else_then_y = Identity(x)")
    nodes = "r = Relu(x)" + branch("y", "c", inner, "else_y = Mul(x, w)") + "z = Sub(y, w)"
    case = onnx_case(f"g (bool c, bool[1] d, float[n, 3] x) => (y, z) {{ {nodes} }}", w=random(3))
    calls = [YES, YES[None], random(2, 3)], [YES, NO[None], random(5, 3)], [NO, YES[None], random(1, 3)]
    case.check(*calls, flags=["--dim", "n=..5"])


def test_arms_of_different_extents(onnx_case):
    nodes = branch("y", "c", "then_y = Concat<axis = 1>(x, x)", "else_y = Transpose(x)")
    case = onnx_case(f"g (bool c, float[n, 3] x) => (z) {{ {nodes} z = Neg(y) }}")
    case.check([YES, random(2, 3)], [NO, random(4, 3)], flags=["--dim", "n=..5"])


def test_an_arm_that_shapes_rule_out_is_not_checked(onnx_case):
    nodes = "size = Size(x) c = Less(size, three)" + branch("y", "c", "then_y = Mystery(x)", "else_y = Neg(x)")
    case = onnx_case(f"g (float[n] x) => (y) {{ {nodes} }}", **NUMBERS)
    assert_close(run(build(case.path, "--dim", "n=3..9"), [random(4)]), [-random(4)])
    assert "Mystery" in case.refusal("--dim", "n=2..9")


def test_an_invalid_arm_is_a_warning_and_an_error_if_taken(onnx_case, tmp_path):
    nodes = branch("y", "c", "a = Mul(w, w) then_y = Add(x, a)", "else_y = Neg(x)") + "z = Neg(w)"
    case = onnx_case(f"g (bool c, float[3] x) => (y, z) {{ {nodes} }}", w=random(4))
    assert "the then arm" in mlnc("build", case.path, "-o", tmp_path).stderr
    assert_close(run(tmp_path / "model.mln", [NO, random(3)]), [-random(3), -random(4)])
    assert "not valid" in run(tmp_path / "model.mln", [YES, random(3)], status=1)
    assert "then_y" in case.refusal("--value", "c=true")


def test_a_growing_loop_with_an_invalid_condition_spoils_only_its_arm(onnx_case, tmp_path):
    body = "b (int64 i, bool d, v) => (e, w) <bool[2] e = {1, 1}> { w = Concat<axis = 0>(v, v) }"
    nodes = branch("y", "c", f"then_y = Loop<body = {body}>(n, c, x)", "else_y = Neg(x)")
    case = onnx_case(f"g (bool c, int64 n, float[3] x) => (y) {{ {nodes} }}")
    assert "the then arm" in mlnc("build", case.path, "-o", tmp_path).stderr
    assert_close(run(tmp_path / "model.mln", [NO, np.array(2), random(3)]), [-random(3)])


def test_arms_of_different_ranks_are_refused(onnx_case):
    nodes = branch("y", "c", "then_y = Unsqueeze(x, front)", "else_y = Neg(x)")
    assert "its arms give" in onnx_case(f"g (bool c, float[3] x) => (y) {{ {nodes} }}", **NUMBERS).refusal()


def test_a_count_from_data_and_values_that_swap(onnx_case):
    case = onnx_case(
        """g (int64 count, bool go, float[3] a, float[3] b) => (p, q) { p, q = Loop(count, go, a, b) <body =
            body (int64 i, bool c, float[3] u, float[3] v) => (c, next, kept) {
                f = Cast<to = 1>(i) s = Mul(v, w) next = Add(s, f) kept = Identity(u) }> }""",
        w=random(3, seed=2),
    )
    starts = [(5, YES), (0, YES), (-2, YES), (3, NO)]
    case.check(*[[np.array(count), go, random(3), random(3, seed=1)] for count, go in starts])


DOUBLING = """g (float x, int64 given) => (last{scanned}) <float most = {{100}}> {{
    go = Less(x, most)
    last, all = Loop({count}, go, x) <body = body (int64 i, bool c, float v) => (bool more, float twice, float row) {{
        twice = Add(v, v) more = Less(twice, most) row = Neg(v) }}> }}"""


def test_a_loop_that_ends_early_has_shorter_scan_outputs(onnx_case):
    case = onnx_case(DOUBLING.format(scanned=", all", count="three"), **NUMBERS)
    case.check(*[[np.array(x, "f4"), np.array(0)] for x in (1, 30, 60, 200)])


def test_scan_outputs_need_a_bound_only_if_they_are_used(onnx_case):
    onnx_case(DOUBLING.format(scanned="", count='""')).check([np.array(0.01, "f4"), np.array(0)])
    assert "no bound" in onnx_case(DOUBLING.format(scanned=", all", count='""')).refusal()
    assert "--value given=" in onnx_case(DOUBLING.format(scanned=", all", count="given")).refusal()


@pytest.mark.parametrize("least", [0, 1])
def test_slices_by_the_iteration_number_over_an_open_dimension(onnx_case, least):
    case = onnx_case(
        """g (float[n, 3] x, float[1, 3] h) => (last, all) {
            shape = Shape(x) count = Gather(shape, zero)
            last, all = Loop(count, yes, h) <body = body (int64 i, bool c, float[1, 3] v) => (c, next, row) {
                begin = Unsqueeze(i, front) end = Add(begin, one) part = Slice(x, begin, end, front)
                flat = Squeeze(part, front) same = Gather(x, i) both = Mul(flat, same)
                next = Add(v, both) row = Neg(next) }> }""",
        **NUMBERS,
    )
    case.check(*[[random(n, 3), random(1, 3)] for n in (1, 4, 7)], flags=["--dim", f"n={least}..7"])


GROWING = """g (float[2] x, int64 given) => (y) {{ y = Loop({count}, yes, x) <body =
    body (int64 i, bool c, float[k] v) => (c, longer) {{ minus = Neg(v) longer = Concat<axis = 0>(v, minus) }}> }}"""


def test_a_value_that_grows_is_unrolled_if_the_count_is_known(onnx_case):
    onnx_case(GROWING.format(count="three"), **NUMBERS).check([random(2), np.array(0)])
    assert "changes the shape" in onnx_case(GROWING.format(count="given"), **NUMBERS).refusal()


def test_a_loop_that_fills_a_sequence(onnx_case):
    onnx_case(
        """g (float[5] x) => (y) { empty = SequenceEmpty()
            full = Loop(three, yes, empty) <body = body (int64 i, bool c, seq(float[k]) s) => (c, longer) {
                next = Add(i, one) end = Unsqueeze(next, front) part = Slice(x, front, end)
                longer = SequenceInsert(s, part) }>
            y = ConcatFromSequence<axis = 0>(full) }""",
        **NUMBERS,
    ).check([random(5)])


@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_loop_over_a_sequence_of_open_length_appends_to_another(onnx_case, keepdims):
    case = onnx_case(
        f"""g (float[2, n, 3] x) => (stacked, joined, last) <int64 back = {{-1}}> {{
            rows = SplitToSequence<axis = 1, keepdims = {keepdims}>(x, one) count = SequenceLength(rows)
            h = SequenceAt(rows, back) first = SequenceConstruct(h)
            last, all = Loop(count, yes, h, first) <body = body (int64 i, bool c, v, s) => (c, next, longer) {{
                row = SequenceAt(rows, i) next = Sub(row, v) longer = SequenceInsert(s, next) }}>
            more = SequenceInsert(all, h)
            stacked = ConcatFromSequence<axis = 1, new_axis = 1>(more)
            joined = ConcatFromSequence<axis = -1>(all) }}""",
        **NUMBERS,
    )
    case.check([random(2, 1, 3)], [random(2, 4, 3)], flags=["--dim", "n=..5"])


def test_loops_and_a_branch_inside_each_other(onnx_case):
    choice = branch("next", "early", "then_next = Add(u, x)", "else_next = Mul(u, w)")
    case = onnx_case(
        f"""g (float[2] x) => (y, table) {{
            y, table = Loop(three, yes, x) <body = outer (int64 i, bool c, float[2] v) => (c, last, rows) {{
                last, rows = Loop(three, yes, v) <body = inner (int64 j, bool d, float[2] u) => (d, next, row) {{
                    early = Less(j, i) {choice} row = Neg(next) }}> }}> }}""",
        w=random(2, seed=1),
        **NUMBERS,
    )
    case.check([random(2)])
    assert case.graph().count("WHILE") == 2


def test_scan_with_axes_and_directions(onnx_case):
    case = onnx_case("""g (float[3] h, float[n, 3] a, float[3, n] b) => (last, p, q) {
        last, p, q = Scan(h, a, b) <num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [0, 1],
            scan_output_axes = [-1, 0], scan_output_directions = [1, 0],
            body = body (float[3] s, float[3] u, float[3] v) => (next, first, second) {
                m = Mul(s, u) next = Add(m, v) first = Neg(next) second = Identity(v) }> }""")
    case.check(*[[random(3), random(n, 3), random(3, n)] for n in (1, 5)], flags=["--dim", "n=..6"])


def test_scan_of_opset_8_has_a_batch(onnx_case):
    graph = """g (float[2, 3] h, float[2, 4, 3] a) => (last, all) {
        last, all = Scan("", h, a) <num_scan_inputs = 1, directions = [1],
            body = body (float[3] s, float[3] u) => (float[3] next, float[3] row) {
                next = Sub(u, s) row = Neg(next) }> }"""
    onnx_case(graph, 8).check([random(2, 3), random(2, 4, 3)])


def test_sequences(onnx_case):
    onnx_case(
        """g (float[n, 7] x, int64 which) => (a, b, c, length) <int64 back = {-2}> {
            columns = SplitToSequence<axis = 1, keepdims = 0>(x) a = SequenceAt(columns, which)
            parts = SplitToSequence<axis = -1>(x, three) fewer = SequenceErase(parts, back)
            more = SequenceInsert(fewer, x, zero) b = ConcatFromSequence<axis = 1>(more) length = SequenceLength(more)
            sums = SequenceMap(columns, a) <body = body (float[n] u, float[n] v) => (float[n] s) { s = Add(u, v) }>
            c = ConcatFromSequence<axis = -1, new_axis = 1>(sums) }""",
        **NUMBERS,
    ).check([random(2, 7), np.array(-1)], [random(3, 7), np.array(2)], flags=["--dim", "n=..3"])


def test_a_branch_gives_a_sequence(onnx_case):
    nodes = branch("s", "c", "then_s = SequenceConstruct(x, w)", "else_s = SequenceConstruct(w, x)")
    case = onnx_case(f"g (bool c, float[3] x) => (y) {{ {nodes} y = ConcatFromSequence<axis = 0>(s) }}", w=random(2))
    case.check([YES, random(3)], [NO, random(3)])


def test_optionals(onnx_case):
    onnx_case("""g (float[3] x) => (y, full, empty) {
        some = Optional(x) none = Optional<type = float[3]>()
        y = OptionalGetElement(some) full = OptionalHasElement(some) empty = OptionalHasElement(none) }""").check(
        [random(3)]
    )


def test_the_body_ends_a_loop_that_has_only_a_trip_count(onnx_case):
    case = onnx_case(DOUBLING.format(scanned=", all", count="three").replace("go, x)", '"", x)'), **NUMBERS)
    case.check(*[[np.array(x, "f4"), np.array(0)] for x in (1, 30, 200)])


def test_a_body_may_take_the_number_of_the_run_as_a_vector(onnx_case):
    case = onnx_case(
        """g (float x) => (last, numbers) { last, numbers = Loop(three, yes, x) <body =
            body (int64[1] i, bool c, float v) => (more, next, row) {
                more = Identity(c) next = Neg(v) row = Identity(i) }> }""",
        **NUMBERS,
    )
    case.check([random()])
