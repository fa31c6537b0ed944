"""Small ONNX models, written in ONNX's text syntax, against ONNX Runtime."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from command import assert_close, build, refusal, run


@dataclass(frozen=True)
class Case:
    path: Path

    def expected(self, inputs):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.path, options)
        return session.run(None, {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)})

    def check(self, *calls, flags=(), tolerance=1e-5):
        """Builds once, and compares the outputs for each list of inputs."""
        artifact = build(self.path, *flags)
        for inputs in calls:
            assert_close(run(artifact, inputs), self.expected(inputs), tolerance)

    def refusal(self, *flags):
        return refusal(self.path, *flags)

    def manifest(self, text):
        """Writes one beside the model. The text starts on line 5."""
        path = self.path.with_name("synps.toml")
        path.write_text(f'[package]\nname = "net"\n[build.graph]\nmodel = "{self.path.name}"\n{text}')
        return path

    def graph(self, *flags):
        """The text IR of the graph, as it is imported."""
        build(self.path, "-O0", "--dump-passes", self.path.parent / "dumps", *flags)
        return (self.path.parent / "dumps/00-load.ir").read_text()

    @contextmanager
    def edited(self):
        """Gives the model, for what the text syntax cannot say, and saves it as it is."""
        import onnx

        model = onnx.load(self.path, load_external_data=False)
        yield model
        self.path.write_bytes(model.SerializeToString())


@pytest.fixture
def onnx_case(tmp_path):
    """Saves a graph, as in `g (float[n, 3] x) => (y) { y = Add(x, w) }`. Keywords become initializers."""
    reason = "these tests need ONNX and ONNX Runtime, which `tools/check --hub` installs"
    onnx = pytest.importorskip("onnx", reason=reason)
    pytest.importorskip("onnxruntime", reason=reason)

    def save(graph, opset=21, **initializers):
        opsets = f'"": {opset}, "com.microsoft": 1, "local": 1'
        model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> {graph}")
        model.graph.initializer.extend(onnx.numpy_helper.from_array(data, name) for name, data in initializers.items())
        onnx.save(model, tmp_path / "model.onnx")
        return Case(tmp_path / "model.onnx")

    return save
