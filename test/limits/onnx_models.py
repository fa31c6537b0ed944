"""ONNX models that ask for too much."""

import pytest
from limits.cases import beyond, repeated, saved

BUILD = ["build", "model.onnx"]
RELU = "g (float[7] x) => (y) { y = Relu(x) }"
OPSETS = 'opset_import: ["": 21, "local": 1, "ai.onnx.ml": 1]'


def parsed(graph):
    onnx = pytest.importorskip("onnx", reason="these tests need ONNX, which `tools/check --hub` installs")
    return onnx.parser.parse_model(f"<ir_version: 10, {OPSETS}> {graph}")


def build(graph, *flags):
    saved("model.onnx", (parsed(graph) if isinstance(graph, str) else graph).SerializeToString())
    return [*BUILD, *flags]


def calls(depth, body, last="y = Relu(x)"):
    """Functions that each call the next, which the body names as {0}."""
    bodies = [*(body.format(f"local.F{level + 1}") for level in range(depth - 1)), last]
    functions = (f'<domain: "local", {OPSETS}> F{level} (x) => (y) {{ {text} }}' for level, text in enumerate(bodies))
    return "g (float[7] x) => (y) { y = local.F0(x) }" + "".join(functions)


def with_fields(field, count):
    """A second occurrence of the graph merges with the first. Each field takes two bytes, and holds nothing."""
    content, length, varint = bytes([field << 3 | 2, 0]) * count, 2 * count, b""
    while length > 127:
        varint, length = varint + bytes([length & 127 | 128]), length >> 7
    saved("model.onnx", parsed(RELU).SerializeToString() + b"\x3a" + varint + bytes([length]) + content)
    return BUILD


TOO_MANY_AXES = "Reshape.* the rank of its result is too high: 129 axes"


def reshaped_after(nodes, size, functions=""):
    """The nodes are valid, and make r of x."""
    shape = f"int64[{size}] s = {{{repeated(1, size)}}}"
    return parsed(f"g (float[1] x, bool c) => (y) <{shape}> {{ {nodes} y = Reshape(r, s) }} {functions}")


def numbered(text, count, separator=" "):
    return separator.join(text.format(number, number + 1) for number in range(count))


@beyond("rank", 'the rank of "x" is too high: 129 axes', inside=True)
def input_axes(size):
    return build(f"g (float[{repeated(1, size)}] x) => (y) {{ y = Relu(x) }}")


@beyond("rank", TOO_MANY_AXES)
def reshape_axes(size):
    return build(reshaped_after("r = Identity(x)", size))


@beyond("rank", TOO_MANY_AXES)
def axes_after_a_long_chain(size):
    return build(reshaped_after(f"t0 = Relu(x) {numbered('t{1} = Relu(t{0})', 50_000)} r = Relu(t50000)", size))


@beyond("rank", TOO_MANY_AXES)
def axes_after_many_captures(size):
    arm = f"arm () => (o) {{ o = Max({numbered('t{0}', 1500, ', ')}) }}"
    nodes = f"{numbered('t{0} = Relu(x)', 1500)} r = If<then_branch = {arm}, else_branch = {arm}>(c)"
    return build(reshaped_after(nodes, size))


@beyond("rank", TOO_MANY_AXES)
def axes_after_many_returned_values(size):
    names = numbered("t{0}", 20_000, ", ")
    function = f'<domain: "local", {OPSETS}> F (x) => ({names}) {{ {numbered("t{0} = Relu(x)", 20_000)} }}'
    return build(reshaped_after(f"{names} = local.F(x) r = Max({names})", size, function))


@beyond("rank", TOO_MANY_AXES)
def axes_after_a_deep_module(size):
    model = reshaped_after("r = Relu(x)", size)
    model.graph.node[0].name = "a/" * 50_000
    return build(model)


@beyond("rank", "Unsqueeze.* is too high: 65536 axes")
def unsqueeze_axes(_):
    ends = "int64 a = {0}, int64 b = {65536}, int64 c = {1}"
    return build(f"g (float x) => (y) <{ends}> {{ r = Range(a, b, c) y = Unsqueeze(x, r) }}")


@beyond("rank", 'the rank that input "x" is given is too high: 129 axes')
def shape_flag(size):
    return build(RELU, "--shape", "x=" + "x".join("1" * size))


@beyond("given_extent", '"2147483648" is not an integer from . to 2147483647', inside=True, whole=True)
def dim_flag(size):
    return build("g (float[n] x) => (y) { y = Relu(x) }", "--dim", f"n=..{size}")


@beyond("tensor_bytes", r"u8\[281474976710657\] is too large: 281474976710657 bytes", inside=True)
def expanded(size):
    return build(f"g (uint8 x) => (y) <int64[1] s = {{{size}}}> {{ y = Expand(x, s) }}")


@beyond("input_elements", r'input "x" is too large: up to 4e\+18 elements')
def bounded_input(_):
    return build("g (float[n, n] x) => (y) { y = Relu(x) }", "--dim", "n=..2000000000")


@beyond("workspace_bytes", r"the workspace of the model is too large: at least 9\.\d+e\+18 bytes")
def live_tensors(_):
    chain = " ".join(f"t{i + 1} = Neg(t{i})" for i in range(20))
    outputs = ", ".join(f"t{i}" for i in range(20))
    return build(f"g (float[n, n] t0) => (y) {{ {chain} y = Max(t20, {outputs}) }}", "--dim", "n=..400000000", "-O0")


@beyond("parts", "SplitToSequence.* its sequence is too long: 65537 parts")
def sequence(size):
    return build(f"g (float[{size}] x) => (y) {{ s = SplitToSequence(x) y = ConcatFromSequence<axis = 0>(s) }}")


@beyond("nodes", "model.onnx is too large: at least 500001 nodes")
def flat_nodes(size):
    return with_fields(1, size)


@beyond("nodes", r"too large once functions are inlined and loops unrolled: at least \d+ nodes")
def doubling_functions(_):
    return build(calls(60, "a = {0}(x) y = {0}(a)"))


INLINED = r"too large once functions are inlined and loops unrolled: at least \d+ "


def branching_calls(then_nodes, else_nodes):
    """Data decides each function's branch, so both arms are imported."""
    arms = "then_branch = t () => (u) {{ " + then_nodes + " }}, else_branch = e () => (v) {{ " + else_nodes + " }}"
    return build(calls(60, f"most = ReduceMax<keepdims = 0>(x) c = Cast<to = 9>(most) y = If<{arms}>(c)"))


@beyond("nodes", INLINED + "nodes")
def doubling_in_a_branch(_):
    return branching_calls("a = {0}(x) u = {0}(a)", "v = Neg(x)")


@beyond("nodes", INLINED + "nodes")
def calls_in_both_arms(_):
    return branching_calls("u = {0}(x)", "v = {0}(x)")


def untaken_arms():
    """Large enough for a forecast, which would pass the limit on nodes if it counted the then arms."""
    arms = "then_branch = t () => (u) {{ a = {0}(x) b = {0}(a) u = {0}(b) }}"
    arms += ", else_branch = e () => (v) {{ a = {0}(x) v = {0}(a) }}"
    return build(calls(14, f"c = Constant<value_int = 0>() y = If<{arms}>(c)", "y = Identity(x)"))


def stopping_loop():
    """Its 1,000 runs would pass the limit on nodes, but it is known to stop after 21."""
    chain = " ".join(f"t{i + 1} = Identity(t{i})" for i in range(1000))
    body = f"b (int64 i, bool c, t0) => (d, u) {{ d = Less(i, last) {chain} u = Concat<axis = 0>(t1000, x) }}"
    constants = "int64 n = {1000}, int64 last = {20}"
    return build(f'g (float[1] x) => (y) <{constants}> {{ y = Loop<body = {body}>(n, "", x) }}')


def endless_loop():
    """Unrolled, its 1,024 runs would pass the limit on nodes."""
    chain = " ".join(f"t{i + 1} = Identity(t{i})" for i in range(1000))
    body = f"b (int64 i, bool c, t0) => (c, u) {{ {chain} u = Concat<axis = 0>(t1000, x) }}"
    return build(f'g (float[1] x) => (y) <int64 n = {{{2**40}}}> {{ y = Loop<body = {body}>(n, "", x) }}')


def nested_scans(length, depth):
    """The state grows with each run, so every Scan is unrolled."""
    nodes = f"t{depth} = Concat<axis = 0>(s{depth}, row{depth})"
    for level in range(depth, 0, -1):
        body = f"b{level} (s{level}, row{level}) => (t{level}) {{ {nodes} }}"
        nodes = f"t{level - 1} = Scan<num_scan_inputs = 1, body = {body}>(s{level - 1}, x)"
    return build(f"g (float[1] s0, float[{length}, 1] x) => (t0) {{ {nodes} }}")


@beyond("nodes", INLINED + "nodes")
def long_scans(_):
    return nested_scans(1024, 2)


@beyond("imported_nodes", INLINED + "nodes")
def short_scans(_):
    return nested_scans(12, 10)


@beyond("dimensions", "the model has too many open sizes: at least 10001 dimensions")
def deep_scans(_):
    """The inner nine are just within the limit, and nothing shows how often the others copy them."""
    return nested_scans(2, 30)


@beyond("imported_nodes", INLINED + "nodes")
def calls_of_a_large_rule(_):
    """The file's own nodes stay within their limit."""
    return build(calls(18, "a = {0}(x) y = {0}(a)", "y = MeanVarianceNormalization<axes = [0]>(x)"))


@beyond("nodes", INLINED + "nodes")
def growing_loops(_):
    inner = "i (int64 j, bool d, b) => (e, t) { e = Identity(d) t = Concat<axis = 0>(b, x) }"
    outer = f'o (int64 i, bool c, a) => (f, u) {{ f = Identity(c) u = Loop<body = {inner}>(n, "", a) }}'
    return build(f'g (float[1] x) => (y) <int64 n = {{1000}}> {{ y = Loop<body = {outer}>(n, "", x) }}')


@beyond("dimensions", INLINED + "dimensions")
def doubling_loops(_):
    scan = "y = Scan<num_scan_inputs = 1, body = b (s, row) => (t) { u = Add(s, row) t = Neg(u) }>(x, x)"
    return build(calls(15, "a = {0}(x) y = {0}(a)", scan))


def searches(count, use):
    """Each finds a size in the data. The nodes in `use` make u{0} of its result, t{0}."""
    nodes, results = numbered("t{0} = NonZero(x) " + use, count), numbered("u{0}", count, ", ")
    constants = ", ".join(f"int64[1] c{number} = {{{number}}}" for number in (0, 1, 2, 100))
    return build(f"g (float[7] x) => (y) <{constants}> {{ {nodes} y = Concat<axis = 1>({results}) }}")


@beyond("dimensions", "the model has too many open sizes: at least 10001 dimensions")
def found_sizes(size):
    return searches(size, "u{0} = Identity(t{0})")


@beyond("dimensions", "the model has too many open sizes: at least 10001 dimensions")
def found_sizes_in_arithmetic(size):
    return searches(size, "s{0} = Shape(t{0}) m{0} = Mul(s{0}, c1) u{0} = Reshape(t{0}, m{0})")


@beyond("dimensions", "the model has too many open sizes: at least 10001 dimensions")
def found_sizes_in_slices(size):
    return searches(size, "u{0} = Slice(t{0}, c0, c100, c1, c2)")


@beyond("imported_nodes", r"TfIdfVectorizer.* it has too many skips: at least \d+ nodes")
def skipping_grams(size):
    lengths = f"min_gram_length = 2, max_gram_length = 2, max_skip_count = {size}"
    pool = "ngram_counts = [0, 0], ngram_indexes = [0], pool_int64s = [1, 2]"
    return build(f'g (int64[{2 * size}] x) => (y) {{ y = TfIdfVectorizer<mode = "TF", {lengths}, {pool}>(x) }}')


@beyond("imported_values", r"the model is too large once .*: at least \d+ operands and results")
def wide_calls(_):
    wide = f"all = Concat<axis = 0>({repeated('x', 10_000)}) y = ReduceMax(all)"
    return build(calls(12, "a = {0}(x) y = {0}(a)", wide))


@beyond("header_bytes", r"the names of the model's nodes are too long: at least \d+ bytes")
def long_names(_):
    return build(calls(17, f"[{'n' * 100_000}] a = {{0}}(x) y = {{0}}(a)"))


@beyond("subgraph_nesting", "the subgraphs of model.onnx nest too deeply: at least 101 levels", inside=True)
def nested_branches(size):
    model = parsed("g (bool c, float x) => (y) {}")
    graph, name = model.graph, "y"
    for level in range(size):
        node = graph.node.add(op_type="If", input=["c"], output=[name])
        other = node.attribute.add(name="else_branch").g
        other.node.add(op_type="Neg", input=["x"], output=[other.output.add(name=f"e{level}").name])
        graph = node.attribute.add(name="then_branch").g
        name = graph.output.add(name=f"t{level}").name
    graph.node.add(op_type="Relu", input=["x"], output=[name])
    return build(model)


@beyond("call_nesting", "the functions and subgraphs of the model nest too deeply: at least 201 levels", inside=True)
def nested_functions(size):
    return build(calls(size, "y = {0}(x)"))


@beyond("shape_elements", r"a value that decides a shape takes too much work: \d+ elements")
def long_way_to_a_shape(size):
    count = size // 65536 + 1
    chain = " ".join(f"t{i + 1} = Neg(t{i})" for i in range(count))
    steps = f"t0 = Expand(one, many) {chain} s = ReduceMax(t{count}) y = Reshape(x, s)"
    return build(f"g (float[1] x) => (y) <int64 one = {{1}}, int64[1] many = {{65536}}> {{ {steps} }}")


@beyond(
    "folded_bytes", r'with ".*", the folded constants are too large: at least \d+ bytes that no weight accounts for'
)
def folded_running_sums(size):
    steps = "all = Expand(one, s) sums = CumSum(all, axis) c = ReduceMax(sums) y = Add(x, c)"
    return build(
        f"g (float x) => (y) <float one = {{1}}, int64 axis = {{0}}, int64[1] s = {{{size // 2}}}> {{ {steps} }}"
    )


@beyond("folding_steps", r'with ".*", the folded constants take too long to compute: at least \d+ steps .*')
def folded_sum(size):
    steps = "all = Expand(one, s) c = ReduceSum(all) y = Add(x, c)"
    return build(f"g (float x) => (y) <float one = {{1}}, int64[1] s = {{{2 * size}}}> {{ {steps} }}")


@beyond("densified_bytes", 'the sparse tensor "w" is too large to make dense: 4294967297 bytes')
def sparse_weight(size):
    model = parsed("g (uint8 x) => (y) { y = Add(x, w) }")
    sparse = model.graph.sparse_initializer.add(dims=[size])
    sparse.values.name, sparse.values.data_type = "w", sparse.values.UINT8
    sparse.values.dims.append(0)
    return build(model)


@beyond("formula_terms", r"a product of dimensions has too many terms: \d+ terms")
def padded_dimensions(_):
    names = [f"d{axis}" for axis in range(20)]
    graph = f"g (float[{', '.join(names)}] x) => (y) <int64[40] p = {{{repeated(1, 40)}}}> {{ y = Pad(x, p) }}"
    return build(graph, *(f"--dim={name}=1..2" for name in names))


@beyond("formula_length", r"a formula of dimensions is too long: \d+ characters")
def doubling_formula(_):
    chain = " ".join(f"q{i} = Div(t{i}, a) r{i} = Mod(t{i}, b) t{i + 1} = Add(q{i}, r{i})" for i in range(40))
    steps = f"t0 = Shape(x) {chain} y = ConstantOfShape(t40)"
    constants = "int64[1] a = {3}, int64[1] b = {2}"
    return build(f"g (float[n] x) => (y) <{constants}> {{ {steps} }}", "--dim", "n=..100000000")


@beyond("formula_nesting", "a formula of dimensions is nested too deeply: 501 levels")
def strided_layers(size):
    """The strides differ, so that no quotient cancels."""
    layers = ("Conv<strides = [3, 3], pads = [1, 1, 1, 1]>", "ConvTranspose<strides = [2, 2]>")
    chain = " ".join(f"t{i + 1} = {layers[i % 2]}(t{i}, k)" for i in range(size))
    graph = f"g (float[1, 1, h, w] t0) => (t{size}) <float[1, 1, 3, 3] k = {{{repeated(1, 9)}}}> {{ {chain} }}"
    return build(graph, "--dim=h=1..1024", "--dim=w=1..1024")


@beyond("onnx_fields", "model.onnx is too large: at least 16777217 messages and strings")
def empty_initializers(size):
    return with_fields(5, size)
