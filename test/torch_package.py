"""Builds one package with an output for each of many C++ expressions, to compare each with PyTorch's value."""

import pytest
from command import assert_close, build, random, run

REASON = "these tests compare with PyTorch, which `tools/check --hub` installs"
torch = pytest.importorskip("torch", reason=REASON)
safetensors = pytest.importorskip("safetensors.torch", reason=REASON)

DTYPES = {torch.float32: "Float32", torch.int64: "Int64", torch.uint8: "UInt8"}
MANIFEST = """package.name = "cases"
build.graph = { sources = ["model.cpp"], exports = ["graph"] }
weights.path = "weights.safetensors"
dimensions.n = { max = 4 }
"""


def normal(*shape, seed=0):
    return torch.from_numpy(random(*shape, seed=seed))


def declaration(name, tensor):
    """An input's dtype and shape in C++. The first axis of `x` is the open dimension n."""
    extents = ['"n"' if name == "x" and axis == 0 else str(extent) for axis, extent in enumerate(tensor.shape)]
    return f"Mln::DType::{DTYPES[tensor.dtype]}", "{" + ", ".join(extents) + "}"


def listed(value):
    return [value] if isinstance(value, torch.Tensor) else [tensor for part in value for tensor in listed(part)]


def outputs_by_case(folder, source, inputs, weights, cases):
    (folder / "model.cpp").write_text(source)
    (folder / "synps.toml").write_text(MANIFEST)
    safetensors.save_file({key: value.clone() for key, value in weights.items()}, folder / "weights.safetensors")
    outputs = iter(run(build(folder / "synps.toml"), [tensor.numpy() for tensor in inputs.values()]))
    found = {case: [next(outputs) for _ in listed(expected)] for case, expected in cases.items()}
    assert next(outputs, None) is None
    return found


def assert_matches(outputs, expected):
    assert_close(outputs, [tensor.detach().numpy() for tensor in listed(expected)])
