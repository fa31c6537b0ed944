"""Pretrained models from the hub, exported to ONNX by either of PyTorch's exporters. Exports are cached."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import skimage.data
import skimage.transform
import torch
import transformers

from bench.mlnc import CACHE
from bench.reference import PROSE

EXPORTS = CACHE / "exports"
MINILM = "Xenova/all-MiniLM-L6-v2"  # Published as ONNX.
BOUNDS = {"batch": 4, "sequence": 128}


def photograph(_repository, height, width):
    image = skimage.transform.resize(skimage.data.chelsea(), (height, width))
    return {"pixel_values": ((image - 0.45) / 0.225).transpose(2, 0, 1)[None].astype(np.float32, order="C")}


def padded_sentences(repository, lengths):
    """A batch whose rows have these counts of words."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    words = PROSE.split()
    texts = [" ".join(words[3 * row : 3 * row + length]) for row, length in enumerate(lengths)]
    batch = tokenizer(texts, padding=True, return_tensors="np")
    return {name: batch[name].astype(np.int64) for name in ("input_ids", "attention_mask")}


def chirp(repository):
    seconds = np.arange(5 * 16000) / 16000
    extractor = transformers.AutoFeatureExtractor.from_pretrained(repository)
    return dict(extractor(np.sin(900 * seconds**2), sampling_rate=16000, return_tensors="np"))


class Outputs(torch.nn.Module):
    """Takes the inputs in order, and gives some of the outputs."""

    def __init__(self, inner, inputs, outputs):
        super().__init__()
        self.inner, self.inputs, self.outputs = inner, inputs, outputs

    def forward(self, *tensors):
        results = self.inner(**dict(zip(self.inputs, tensors, strict=True)))
        return tuple(results[name] for name in self.outputs)


@dataclass(frozen=True)
class Subject:
    repository: str
    load: Callable
    outputs: list[str]
    make_inputs: Callable
    samples: list[tuple]  # arguments for make_inputs; the first is the one that is exported
    open_axes: list[str] = field(default_factory=list)

    def inputs(self):
        return [self.make_inputs(self.repository, *sample) for sample in self.samples]

    def flags(self):
        return [word for axis in self.open_axes for word in ("--dim", f"{axis}=..{BOUNDS[axis]}")]


def without_cache(repository):
    return transformers.AutoModelForCausalLM.from_pretrained(repository, use_cache=False)


def encoder_of(repository):
    return transformers.AutoModel.from_pretrained(repository).encoder


CLASSIFIER = transformers.AutoModelForImageClassification.from_pretrained
TEXT = padded_sentences, [([9, 5],), ([1],), ([40, 3, 17],)], ["batch", "sequence"]
SUBJECTS = {
    "resnet50": Subject("microsoft/resnet-50", CLASSIFIER, ["logits"], photograph, [(224, 224)]),
    "vit": Subject("google/vit-base-patch16-224", CLASSIFIER, ["logits"], photograph, [(224, 224)]),
    "distilbert": Subject(
        "distilbert/distilbert-base-uncased", transformers.AutoModel.from_pretrained, ["last_hidden_state"], *TEXT
    ),
    "gpt2": Subject("openai-community/gpt2", without_cache, ["logits"], *TEXT),
    "whisper": Subject("openai/whisper-tiny", encoder_of, ["last_hidden_state"], chirp, [()]),
    "detr": Subject(
        "facebook/detr-resnet-50",
        transformers.AutoModelForObjectDetection.from_pretrained,
        ["logits", "pred_boxes"],
        photograph,
        [(320, 416)],
    ),
}


def export(name, exporter):
    """The exporter is "torchscript" or "dynamo"."""
    folder = EXPORTS / f"{name}-{exporter}-torch{torch.__version__}-transformers{transformers.__version__}"
    if not folder.exists():
        subject = SUBJECTS[name]
        inputs = subject.inputs()[0]
        module = Outputs(subject.load(subject.repository), list(inputs), subject.outputs).eval()
        axes = dict(enumerate(subject.open_axes))
        if exporter == "dynamo":
            options = {"dynamo": True, "dynamic_shapes": ((axes,) * len(inputs),) if axes else None}
        else:
            options = {"dynamo": False, "dynamic_axes": dict.fromkeys(inputs, axes)}
        unfinished = EXPORTS / f"unfinished-{name}-{exporter}"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        tensors = tuple(map(torch.from_numpy, inputs.values()))
        with torch.no_grad():
            torch.onnx.export(module, tensors, unfinished / "model.onnx", input_names=list(inputs), **options)
        unfinished.rename(folder)
    return folder / "model.onnx"
