"""The large set, as PyTorch modules that take their inputs in order and give one output."""

import timm
import torch
import transformers
from torch import Tensor, nn

TRANSFORMERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "vit": "google/vit-base-patch16-224",
    "whisper": "openai/whisper-tiny",
}


class FirstOutput(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, *inputs: Tensor) -> Tensor:
        output: Tensor = self.inner(*inputs)[0]
        return output


def network(name: str, attention: str = "sdpa") -> nn.Module:
    """The attention is "sdpa", which transformers chooses by itself, or "eager", in plain steps."""
    match name:
        case "mobilenetv2":
            return _seeded("mobilenetv2_100").eval()
        case "vit":
            classifier = transformers.AutoModelForImageClassification
            inner = classifier.from_pretrained(TRANSFORMERS[name], attn_implementation=attention)
        case "minilm":
            inner = transformers.AutoModel.from_pretrained(TRANSFORMERS[name], attn_implementation=attention)
        case "whisper":
            inner = transformers.AutoModel.from_pretrained(TRANSFORMERS[name], attn_implementation=attention).encoder
        case _:
            return timm.create_model(f"{name}.a1_in1k", pretrained=True).eval()
    return FirstOutput(inner).eval()


def _seeded(architecture: str) -> nn.Module:
    """Its norms take the statistics of a batch of noise, so that activations have usual sizes."""
    torch.manual_seed(0)
    seeded = timm.create_model(architecture)
    for module in seeded.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        seeded.train()(torch.randn(4, 3, 224, 224))
    return seeded
