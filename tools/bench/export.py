"""usage: export NAME FOLDER

Writes a model of the large set as a case, with PyTorch's outputs. model.onnx has fixed shapes. Where a part of the
benchmark needs them, open.onnx has an open batch and sequence, and eager.onnx has those and attention in plain steps.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import skimage.data
import skimage.transform
import timm
import torch
import transformers
from torch import Tensor, nn

from bench.reference import PROSE, MiniLM
from bench.subject import write_case
from bench.tensors import Array, Inputs

CALIBRATION = ["astronaut", "coffee", "hubble_deep_field", "immunohistochemistry", "rocket", "retina"]


class FirstOutput(nn.Module):
    """Takes a transformer's inputs in order."""

    def __init__(self, inner: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.inner, self.names = inner, names

    def forward(self, *inputs: Tensor) -> Tensor:
        output: Tensor = self.inner(**dict(zip(self.names, inputs, strict=True)))[0]
        return output


def photograph(name: str = "chelsea") -> Array:
    image = skimage.transform.resize(getattr(skimage.data, name)(), (224, 224))  # type: ignore[no-untyped-call]
    return np.ascontiguousarray(((image - 0.45) / 0.225).transpose(2, 0, 1)[None], np.float32)


def export(module: nn.Module, inputs: Inputs, path: Path, *open_axes: str) -> None:
    axes = {name: dict(enumerate(open_axes)) for name in inputs}
    tensors = tuple(map(torch.from_numpy, inputs.values()))
    # The tracer warns that other inputs might go another way. Every result that is timed is checked.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(), tensors, path, input_names=list(inputs), dynamic_axes=axes, opset_version=17, dynamo=False
        )


def export_case(module: nn.Module, inputs: Inputs, folder: Path) -> None:
    export(module, inputs, folder / "model.onnx")
    write_case(folder, list(inputs.values()), [module(*map(torch.from_numpy, inputs.values())).numpy()])


def export_classifier(network: nn.Module, folder: Path) -> None:
    inputs = {"image": photograph()}
    export_case(network, inputs, folder)
    export(network, inputs, folder / "open.onnx", "batch")


def export_transformer(load: Callable[[str], nn.Module], inputs: Inputs, folder: Path, *open_axes: str) -> None:
    network = FirstOutput(load("sdpa"), list(inputs))
    export_case(network, inputs, folder)
    if open_axes:
        export(network, inputs, folder / "open.onnx", "batch", *open_axes)
    export(FirstOutput(load("eager"), list(inputs)), inputs, folder / "eager.onnx", "batch", *open_axes)


def resnet18(folder: Path) -> None:
    export_classifier(timm.create_model("resnet18.a1_in1k", pretrained=True), folder)


def resnet50(folder: Path) -> None:
    export_classifier(timm.create_model("resnet50.a1_in1k", pretrained=True), folder)
    (folder / "pictures").mkdir()
    for name in CALIBRATION:
        np.save(folder / "pictures" / f"{name}.npy", photograph(name))


def mobilenetv2(folder: Path) -> None:
    """Its weights are seeded. Its norms take the statistics of a batch, so that activations have usual sizes."""
    torch.manual_seed(0)
    network = timm.create_model("mobilenetv2_100")
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    network.train()(torch.cat([torch.from_numpy(photograph()), torch.randn(3, 3, 224, 224)]))
    export_classifier(network, folder)


def vit(folder: Path) -> None:
    load = transformers.AutoModelForImageClassification.from_pretrained
    inputs = {"pixel_values": photograph()}
    export_transformer(lambda kind: load("google/vit-base-patch16-224", attn_implementation=kind), inputs, folder)


def minilm(folder: Path) -> None:
    load = transformers.AutoModel.from_pretrained
    tokens = transformers.AutoTokenizer.from_pretrained(MiniLM.hub)(PROSE, return_tensors="np")
    inputs = {name: tokens[name][:, :128] for name in ("input_ids", "attention_mask")}
    export_transformer(lambda kind: load(MiniLM.hub, attn_implementation=kind), inputs, folder, "sequence")


def whisper(folder: Path) -> None:
    hub, load = "openai/whisper-tiny", transformers.AutoModel.from_pretrained
    extractor = transformers.AutoFeatureExtractor.from_pretrained(hub)  # type: ignore[no-untyped-call]
    chirp = np.sin(900 * (np.arange(5 * 16000) / 16000) ** 2)
    inputs = dict(extractor(chirp, sampling_rate=16000, return_tensors="np"))
    export_transformer(lambda kind: load(hub, attn_implementation=kind).encoder, inputs, folder)


if __name__ == "__main__":
    exporters = {each.__name__: each for each in (resnet18, resnet50, mobilenetv2, vit, minilm, whisper)}
    with torch.no_grad():
        exporters[sys.argv[1]](Path(sys.argv[2]))
