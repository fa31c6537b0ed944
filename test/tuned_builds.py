"""Small models, and records of them with other steps than the strategy's, for the tests of tuned builds."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx_text
from command import mlnc, random, record_of, report_of

CPU = "x86-64-v2"
NO_SUCH_LOOP = {
    "transformation_type": "LoopTiling",
    "subgraph": {"0": {"element_id": 999, "type": "map"}},
    "parameters": {"tile_size": 3},
}


def save(folder, graph, **weights):
    return onnx_text.save(onnx_text.parse(graph, **weights), folder / "net.onnx")


def two_kernels(folder, second="Abs", rows=7):
    """The kernels are independent, so that editing one leaves the other as it is."""
    ports = f"(float[{rows}, 17] a, float[13] b) => (float[{rows}, 17] x, float[13] y)"
    return save(folder, f"{ports} {{ x = Neg(a) y = {second}(b) }}")


INPUTS = [random(7, 17), random(13)]
OUTPUTS = [-INPUTS[0], np.abs(INPUTS[1])]


@dataclass
class Built:
    folder: Path
    messages: str

    def __post_init__(self):
        self.artifact = self.folder / "net.mln"
        self.code = (self.folder / "net.o").read_bytes()
        self.record = record_of(self.artifact)
        self.report = report_of(self.artifact)
        self.steps = [kernel["steps"] for kernel in self.record["kernels"]]
        self.names = [kernel["name"] for kernel in self.record["kernels"]]

    def tuning(self):
        """The names in each of the report's lists that has any."""
        return {key: [each["name"] for each in kernels] for key, kernels in self.report["tuning"].items() if kernels}


def build(source, folder, *flags, cpus=CPU):
    return Built(folder, mlnc("build", source, "-o", folder, "--cpu", cpus, *flags).stderr)


def retuned(built):
    """Its record with each kernel's last step left off."""
    assert all(built.steps)
    return built.record | {"kernels": [each | {"steps": each["steps"][:-1]} for each in built.record["kernels"]]}


def write(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record))
    return path


def manifest(folder, *lines):
    two_kernels(folder)
    (folder / "synps.toml").write_text("\n".join(['package.name = "net"', 'build.graph.model = "net.onnx"', *lines]))
    return folder
