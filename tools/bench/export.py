"""Writes a reference model as ONNX, in each form that ONNX Runtime might be fastest on."""

import warnings
from pathlib import Path

import torch
from onnxruntime.transformers.optimizer import optimize_model

from bench.cached import cached
from bench.reference import MiniLM, Reference

HERE = Path(__file__).parent
RECIPE = [HERE / "export.py", HERE / "reference.py", HERE.parent / "requirements.txt"]


def onnx_files(reference: Reference, cache: Path) -> list[Path]:
    """The forms of the model, each named for what sets it apart. They are exported again when the recipe changes."""
    return sorted(cached(cache / reference.name, RECIPE, lambda folder: _export_all(reference, folder)).glob("*.onnx"))


def _export_all(reference: Reference, folder: Path) -> None:
    _export(reference, folder / "static.onnx", open_axes={})
    if isinstance(reference, MiniLM):
        _export_fused(reference, folder)


def _export_fused(reference: MiniLM, folder: Path) -> None:
    # The optimiser recognises attention only in a graph whose batch and sequence are open.
    dynamic = folder / "dynamic.onnx"
    _export(reference, dynamic, open_axes={0: "batch", 1: "sequence"})
    config = reference.network.config
    fused = optimize_model(str(dynamic), "bert", config.num_attention_heads, config.hidden_size)
    if fused.get_fused_operator_statistics()["Attention"] != config.num_hidden_layers:
        raise ValueError("onnxruntime.transformers did not fuse every attention, so it would not be timed at its best")
    fused.save_model_to_file(str(folder / "fused.onnx"))


def _export(reference: Reference, path: Path, open_axes: dict[int, str]) -> None:
    inputs = reference.benchmark_inputs()
    # The tracer warns that other inputs might go another way. Only these are used, and their results are checked.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            reference,
            tuple(map(torch.from_numpy, inputs.values())),
            path,
            input_names=list(inputs),
            output_names=list(reference.output_names),
            dynamic_axes=dict.fromkeys(inputs, open_axes),
            opset_version=17,
            dynamo=False,
        )
