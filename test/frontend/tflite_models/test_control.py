import numpy as np
from command import mlnc
from tflite_writer import BOOL, F32, I32, RESOURCE, TANH, Session, options, table


def add(graph, a, b):
    return graph.add("ADD", [a, b], options("Add"), shape=a.shape)


def counted_loop(model, values, count, step):
    """A WHILE of `count` rounds. `step` takes the body, the counter and the values, and gives the next values."""
    test, body = model.subgraph(), model.subgraph()
    counter, *_ = [test.parameter(I32), *(test.parameter(each.type, each.shape) for each in values)]
    test.add("LESS", [counter, count], to=BOOL)
    counter, *inner = [body.parameter(I32), *(body.parameter(each.type, each.shape) for each in values)]
    body.returns(add(body, counter, 1), *step(body, counter, *inner))
    settings = options("While", cond_subgraph_index=test.index, body_subgraph_index=body.index)
    return model.main.add("WHILE", [0, *values], settings, to=[I32, *(each.type for each in values)])[1:]


def branch(model, condition, values, results, then_arm, else_arm):
    arms = [model.subgraph(), model.subgraph()]
    for arm, fill in zip(arms, (then_arm, else_arm), strict=True):
        fill(arm, *(arm.parameter(each.type, each.shape) for each in values))
    settings = options("If", then_subgraph_index=arms[0].index, else_subgraph_index=arms[1].index)
    return model.main.add("IF", [condition, *values], settings, to=results)


def test_if(model, graph):
    condition, x = graph.input(BOOL, data=[True]), graph.input(F32, 3, 5)
    branch(
        model,
        condition,
        [x],
        F32,
        lambda arm, y: add(arm, y, arm.constant(F32, 5)),
        lambda arm, y: arm.add("SLICE", [y, [1, 0], [2, 4]]),
    )
    model.check(graph.feed, [np.array([False]), graph.feed[1]])


def test_a_loop_that_reads_and_writes_rows_as_converted_layers_do(model, graph):
    def step(body, time, source, shape, rows):
        def vector(*parts):
            return body.add("PACK", list(parts), options("Pack", values_count=2), to=I32)

        row = body.add("RESHAPE", [body.add("GATHER", [source, time], options("Gather")), shape])
        before = body.add("SLICE", [rows, [0, 0], vector(time, -1)])
        after = body.add("SLICE", [rows, vector(add(body, time, 1), 0), [-1, -1]])
        return (
            source,
            shape,
            body.add("CONCATENATION", [before, body.add("EXP", [row]), after], options("Concatenation")),
        )

    values = [graph.input(F32, 4, 3), graph.constant(I32, data=[1, 3]), graph.constant(F32, 4, 3)]
    graph.returns(counted_loop(model, values, 4, step)[2])
    model.check()


def handle(graph, name):
    return graph.add("VAR_HANDLE", [], options("VarHandle", container="", shared_name=name), to=RESOURCE)


def accumulate(graph, resource, x):
    total = add(graph, graph.add("READ_VARIABLE", [resource], to=F32, shape=x.shape), x)
    graph.add("ASSIGN_VARIABLE", [resource, total], to=[])
    return total


def initialize(model, graphs, **values):
    start = model.subgraph()
    for name, value in values.items():
        start.add("ASSIGN_VARIABLE", [handle(start, name), start.constant(F32, data=value)], to=[])
    for graph in graphs:
        graph.add("CALL_ONCE", [], options("CallOnce", init_subgraph_index=start.index), to=[])


def test_resource_variables(model, graph):
    initialize(model, [graph], plain=[1, 2, 3], zeros=[0, 0, 0], looped=[4, 5, 6], chosen=[7, 8, 9])
    x = graph.input(F32, 3)
    totals = [accumulate(graph, handle(graph, name), x) for name in ("plain", "zeros")]

    def step(body, _, y):
        return [accumulate(body, handle(body, "looped"), y)]

    totals += counted_loop(model, [x], 3, step)
    first = graph.add("GATHER", [x, [0]], options("Gather"))
    condition = graph.add("LESS", [first, graph.constant(F32, data=0)], to=BOOL)
    arms = [lambda arm, y: arm.returns(accumulate(arm, handle(arm, "chosen"), y)), lambda arm, y: arm.add("NEG", [y])]
    graph.returns(*totals, branch(model, condition, [x], F32, *arms))
    model.check_in_turn(calls=6)


def test_composites_are_inlined(model, graph):
    inner = model.subgraph()
    inner.add("TANH", [add(inner, inner.parameter(F32, [3]), inner.constant(F32, 3))], shape=[3])
    settings = options("StableHLOComposite", name="example.layer", decomposition_subgraph_index=inner.index)
    settings.compositeAttributes = [0]
    once = graph.add("STABLEHLO_COMPOSITE", [graph.input(F32, 3)], settings, shape=[3])
    graph.add("STABLEHLO_COMPOSITE", [once], settings, shape=[3])
    model.check()


def test_signatures_share_their_variables(model, graph):
    other = model.subgraph()
    initialize(model, [graph, other], total=[1, 2])
    graph.returns(accumulate(graph, handle(graph, "total"), graph.input(F32, 2)))
    other.add("NEG", [other.add("READ_VARIABLE", [handle(other, "total")], to=F32, shape=[2])])
    model.table.signatureDefs = [
        table("SignatureDef", signature_key=key, subgraph_index=index) for index, key in enumerate(["feed", "peek"])
    ]
    session, x = Session(model.save()), np.array([10, 20], np.float32)
    assert session.call([], [x], "peek")[0].tolist() == [-1, -2]
    assert session.call([x], [x], "feed")[0].tolist() == [11, 22]
    assert session.call([], [x], "peek")[0].tolist() == [-11, -22]

    np.save(model.folder / "x.npy", x)
    mlnc("run", model.folder / "build/model.mln", "-i", model.folder / "x.npy", "-o", model.folder)
    assert np.load(model.folder / "output_0.npy").tolist() == [11, 22]


def test_variable_tensors_of_called_subgraphs_last_for_one_operator(model, graph):
    def recur(inner, *arguments):
        weights = [inner.constant(F32, *shape) for shape in [(3, 3), (3, 3), (3,)]]
        settings = options("RNN", fused_activation_function=TANH)
        return [inner.add("RNN", [arguments[-1], *weights, inner.variable(F32, 1, 3)], settings, shape=(1, 3))]

    x = graph.input(F32, 1, 3)
    chosen = [
        branch(model, condition, [x], F32, recur, recur)
        for condition in (graph.input(BOOL), graph.constant(BOOL, data=True))
    ]
    graph.returns(*counted_loop(model, [x], 3, recur), *chosen)
    model.check_in_turn()


def test_a_resource_that_is_first_used_in_a_branch(model, graph):
    def store(arm, y):
        arm.add("ASSIGN_VARIABLE", [handle(arm, "kept"), y], to=[])
        arm.add("NEG", [y])

    def load(arm, y):
        arm.add("READ_VARIABLE", [handle(arm, "kept")], to=F32, shape=y.shape)

    condition, x = graph.input(BOOL, data=True), graph.input(F32, 1, 3)
    graph.returns(branch(model, condition, [x], F32, store, load))
    model.check_in_turn(feeds=[[np.array(stores), graph.values(F32, (1, 3))] for stores in (True, False, True, False)])
