"""How the time and memory of `mlnc build` grow with the graph."""

import random
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench import mlnc

SIZES = [2_500, 5_000, 10_000, 20_000]
WIDTH = 16


class Graph:
    """Every weight and number in it is different."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = random.Random(0)

    def add(self, operator: str, *inputs: str, **attributes: list[int]) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], f"/layer{len(self.nodes) // 8}/{name}"))
        self.nodes[-1].attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        return name

    def weight(self, *shape: int) -> str:
        values = np.random.default_rng(len(self.weights)).uniform(-0.1, 0.1, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return str(self.weights[-1].name)


def perceptron(graph: Graph, values: list[str]) -> str:
    product = graph.add("MatMul", values[-1], graph.weight(WIDTH, WIDTH))
    return graph.add("Tanh", graph.add("Add", product, graph.weight(WIDTH)))


def residual(graph: Graph, values: list[str]) -> str:
    convolution = graph.add("Conv", values[-1], graph.weight(WIDTH, WIDTH, 3, 3), pads=[1, 1, 1, 1])
    normalised = graph.add("Mul", convolution, graph.weight(WIDTH, 1, 1))
    return graph.add("Relu", graph.add("Add", normalised, values[-1]))


def tangle(graph: Graph, values: list[str]) -> str:
    """Few of its kernels are alike."""
    other = graph.random.choice([*values[-20:], graph.weight(), graph.weight(WIDTH)])
    operator = graph.random.choice(["Add", "Mul", "Sub", "Max", "Tanh", "Relu", "Abs", "Softmax"])
    if operator in ("Add", "Mul", "Sub", "Max"):
        return graph.add(operator, values[-1], other)
    return graph.add(operator, values[-1])


def write(path: Path, grow: Callable[[Graph, list[str]], str], size: int) -> None:
    graph, values = Graph(), ["x"]
    while len(graph.nodes) < size:
        values.append(grow(graph, values))
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", WIDTH, 8, WIDTH])]
        for name in ("x", values[-1])
    ]
    body = helper.make_graph(graph.nodes, grow.__name__, ports[0], ports[1], graph.weights)
    onnx.save(helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)]), path)


def main() -> None:
    print("| Graph | " + " | ".join(f"{size:,} nodes" for size in SIZES) + " |")
    print("|---|" + "---|" * len(SIZES))
    with TemporaryDirectory() as scratch:
        model = Path(scratch, "model.onnx")
        for grow in (perceptron, residual, tangle):
            cells = []
            for size in SIZES:
                write(model, grow, size)
                cost = mlnc.cold_build_cost(model, "--dim", "batch=1..8")
                cells.append(f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
            print(f"| {grow.__name__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
