"""usage: export NAME FOLDER

Writes a model of the large set as a case, with PyTorch's outputs. model.onnx has fixed shapes. Where the benchmark
needs them, open.onnx has an open batch and sequence, and eager.onnx has those and attention in plain steps.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import skimage.data
import skimage.transform
import torch
import transformers

from bench.networks import TRANSFORMERS, network
from bench.reference import PROSE
from bench.sets import BATCHED, CALIBRATED
from bench.subject import write_case
from bench.tensors import Array, Inputs

PICTURES = ["astronaut", "coffee", "hubble_deep_field", "immunohistochemistry", "rocket", "retina"]


def photograph(name: str) -> Array:
    image = skimage.transform.resize(getattr(skimage.data, name)(), (224, 224))  # type: ignore[no-untyped-call]
    return np.ascontiguousarray(((image - 0.45) / 0.225).transpose(2, 0, 1)[None], np.float32)


def inputs_of(name: str) -> Inputs:
    if name == "minilm":
        tokens = transformers.AutoTokenizer.from_pretrained(TRANSFORMERS[name])(PROSE, return_tensors="np")
        return {port: tokens[port][:, :128] for port in ("input_ids", "attention_mask")}
    if name == "whisper":
        chirp = np.sin(900 * (np.arange(5 * 16000) / 16000) ** 2)
        extractor = transformers.AutoFeatureExtractor.from_pretrained(TRANSFORMERS[name])
        return dict(extractor(chirp, sampling_rate=16000, return_tensors="np"))
    return {"image": photograph("chelsea")}


def export(module: torch.nn.Module, inputs: Inputs, path: Path, open_axes: dict[int, str]) -> None:
    tensors, axes = tuple(map(torch.from_numpy, inputs.values())), dict.fromkeys(inputs, open_axes)
    # The tracer warns that other inputs might go another way. Every result that is timed is checked.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, tensors, path, input_names=list(inputs), dynamic_axes=axes, opset_version=17, dynamo=False
        )


def main(name: str, folder: Path) -> None:
    module, inputs = network(name), inputs_of(name)
    open_axes = {0: "batch", 1: "sequence"} if name == "minilm" else {0: "batch"}
    write_case(folder, list(inputs.values()), [module(*map(torch.from_numpy, inputs.values())).numpy()])
    export(module, inputs, folder / "model.onnx", {})
    if name in BATCHED:
        export(module, inputs, folder / "open.onnx", open_axes)
    if name in TRANSFORMERS:
        export(network(name, "eager"), inputs, folder / "eager.onnx", open_axes)
    if name == CALIBRATED:
        (folder / "pictures").mkdir()
        for picture in PICTURES:
            np.save(folder / "pictures" / f"{picture}.npy", photograph(picture))


if __name__ == "__main__":
    with torch.no_grad():
        main(sys.argv[1], Path(sys.argv[2]))
