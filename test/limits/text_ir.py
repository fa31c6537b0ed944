"""Text IR, which is also what a package's graph arrives as, and steps that ask for too much."""

import json

from limits.cases import beyond, saved


def graph(nodes, *flags, dimensions=("n",)):
    declared = "".join(f"dimension {name} in 0..9\n" for name in dimensions)
    return ["opt", saved("graph.ir", f"{declared}entrypoint forward {{\n{nodes}\n}}"), *flags]


def of_extent(formula, dimensions=("n",)):
    return graph(f"%1 = CIRCLEINPUT(shape = [{formula}])", dimensions=dimensions)


def kernel(body, steps=()):
    listed = [
        {"transformation_type": name, "subgraph": {"0": {"element_id": loop, "type": "for"}}, "parameters": parameters}
        for name, loop, parameters in steps
    ]
    text = f"kernel k(output y: f32[1]) {{\n{body}\n}}"
    return ["opt", saved("kernel.ir", text), "--steps", saved("steps.json", json.dumps(listed))]


def nest(extents, marks=""):
    loops = "".join(f"for i{level} in 0..{extent} {marks} {{\n" for level, extent in enumerate(extents))
    return loops + "y[0] = 1.0" + "}" * len(extents)


@beyond("nodes", "a node's id must be from 1 to 500000, not 500001", whole=True)
def node_id(size):
    return graph(f"%{size} = CIRCLEINPUT(shape = [1])")


@beyond("dimensions", "the model has too many open sizes: at least 10001 dimensions", inside=True)
def declared_dimensions(size):
    return of_extent("1", [f"d{number}" for number in range(size)])


@beyond("fused_chain", "the chain that is fused after %2 is too long: at least 1001 nodes", inside=True)
def fused_nodes(size):
    chain = "".join(f"%{node + 1} = NEG(%{node}) fused\n" for node in range(1, size))
    ends = f"%{size + 1} = NEG(%{size}) %{size + 2} = CIRCLEOUTPUT(%{size + 1})"
    return graph(f"%1 = CIRCLEINPUT(shape = [1])\n{chain}{ends}", "--passes", "lower")


@beyond("literal_steps", r"cannot be evaluated: it takes too long: \d+ steps")
def padded_literal(size):
    pool = f"MAX_POOL_2D(%1, window = [1, {size}], padding = [0, {size - 1}, 0, 0])"
    return graph(f"%1 = CIRCLECONST(shape = [1, 1, 1, 1], reals = [1.0]) %2 = {pool}", "-s", "ConstantFolding(2)")


@beyond("formula_factors", "a product of dimensions is too long: 257 factors", inside=True)
def power(size):
    return of_extent(f"({' * '.join('n' * 100)}) * ({' * '.join('n' * (size - 100))})")


@beyond("formula_length", "a formula of dimensions is too long: 1048577 characters", inside=True)
def long_minimum(size):
    name = "n" * (size - len("min(4, )"))
    return of_extent(f"min(4, {name})", [name])


@beyond("formula_nesting", r"a formula of dimensions is nested too deeply: 50\d levels")
def substituted_formula(_):
    """Text cannot be that deep, but tiling puts the loop's bound into its body."""
    begin, value = ("(" * 150 + name + " / 2 * 3 + 1)" * 150 for name in "ni")
    loop = f"dimension n in 0..9 for i in {begin}..{begin} + 4 {{ y[0] = f32(index({value})) }}"
    return kernel(loop, [("LoopTiling", 1, {"tile_size": 2})])


@beyond("written_terms", "this product has too many terms: 1001 terms", inside=True)
def product_of_a_sum(size):
    names = [f"d{number}" for number in range(size)]
    return of_extent(f"2 * ({' + '.join(names)})", names)


@beyond("written_nesting", "this expression is nested too deeply: at least 201 levels", inside=True)
def parentheses(size):
    return of_extent("(" * size + "1" + ")" * size)


@beyond("block_nesting", "this is nested too deeply: at least 501 levels", inside=True)
def nested_blocks(size):
    return kernel(nest([2] * (size - 1)))


@beyond("block_nesting", "step 2 of .* kernel k is nested too deeply: at least 501 levels")
def tiles_of_tiles(size):
    return kernel(nest([4] * (size - 2)), [("LoopTiling", loop, {"tile_size": 2}) for loop in (1, 2)])


@beyond("kernel_statements", "step .* kernel k is too long: at least 100001 statements")
def doubling_splits(_):
    return kernel(nest([4] * 40), [("LoopSplit", loop, {"split_point": 2}) for loop in range(40, 0, -1)])


@beyond("kernel_statements", "step .* kernel k is too long: at least 100001 statements")
def doubling_splits_of_open_loops(_):
    loops = "dimension n in 4..9\n" + nest(["n"] * 40)
    return kernel(loops, [("LoopSplit", loop, {"split_point": 2}) for loop in range(40, 0, -1)])


@beyond("unrolled_copies", "step 3 of .* the body of loop i2 is unrolled too often: 262144 copies")
def unrolling_steps(_):
    return kernel(nest([64] * 4), [("UnrollTransform", loop, {}) for loop in range(1, 5)])


@beyond("unrolled_copies", "the body of loop i0 is unrolled too often: 65537 copies", inside=True)
def unrolled_loop(size):
    return kernel(nest([size], "unroll"))


@beyond("vector_lanes", "loop i is too wide: 2048 lanes", inside=True)
def wide_vector(size):
    return kernel(f"map i in 0..1 vector({1 << (size - 1).bit_length()}) {{ y[i] = 1.0 }}")
