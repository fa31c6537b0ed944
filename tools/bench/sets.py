"""The models of the benchmark."""

import shutil
import subprocess
import sys
from pathlib import Path

import onnx
from ai_edge_litert import schema_py_generated as schema

from bench import mlnc
from bench.cached import cached
from bench.subject import Subject, load_arrays, runnable_cases, write_case

LARGE = ["resnet18", "resnet50", "mobilenetv2", "vit", "minilm", "whisper"]
BATCHED = ["resnet18", "resnet50", "mobilenetv2", "minilm"]
CALIBRATED = "resnet50"
# Against f32, as a share of the largest logit. It is above what rounding to 8 bits costs, and below what a fault does.
INT8_TOLERANCE = 0.25

HERE = Path(__file__).parent
RECIPE = [HERE / "export.py", HERE / "networks.py", HERE.parent / "requirements.txt"]


def large(name: str, cache: Path) -> Subject:
    def export(folder: Path) -> None:
        print(f"exporting {name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "bench.export", name, folder], stdout=sys.stderr, check=True)

    return Subject.of_case(cached(cache / "exports" / name, RECIPE, export))


def small() -> list[Subject]:
    return runnable_cases(mlnc.CASES / "models")


def in_int8(subject: Subject, folder: Path) -> Subject:
    """The float model, for each program to quantise in its own way on the same pictures."""
    write_case(folder, load_arrays(subject.folder, "input"), load_arrays(subject.folder, "output"), INT8_TOLERANCE)
    samples = shutil.copytree(subject.folder / "pictures", folder / "calibration")
    return Subject(f"{subject.name}-int8", subject.model, folder, ("--dtype", "i8", "--calibration", str(samples)))


def is_integer(model: Path) -> bool:
    """Whether it has weights of 8 bits."""
    if model.suffix == ".onnx":
        types = {weight.data_type for weight in onnx.load(model).graph.initializer}
        return bool(types & {onnx.TensorProto.INT8, onnx.TensorProto.UINT8})
    graph = schema.Model.GetRootAs(model.read_bytes()).Subgraphs(0)
    types = {graph.Tensors(index).Type() for index in range(graph.TensorsLength())}
    return bool(types & {schema.TensorType.INT8, schema.TensorType.UINT8})
