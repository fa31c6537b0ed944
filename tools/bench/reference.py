"""The PyTorch models that manifests/resnet18 and manifests/minilm must agree with, and real inputs for them."""

from typing import ClassVar

import skimage.data
import timm
import torch
from PIL import Image
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from bench.tensors import Array, Inputs

PROSE = (
    "The harbour was quiet when the first ferry left, and gulls followed it as far as the lighthouse. "
    "A compiler that knows every shape in advance can plan its memory once and never allocate again. "
    "She planted beans along the south wall, where the bricks stay warm long after sunset. "
    "Interest rates rose by a quarter of a point on Tuesday, although inflation had slowed since March. "
    "Fold the egg whites gently into the batter, then bake for 25 minutes at 180 degrees. "
    "Why do glaciers look blue? Thick ice absorbs red light and scatters what is left. "
    "In the second half the visitors scored twice, and the crowd began to drift towards the exits. "
    "The museum's oldest map shows a river that changed its course three centuries ago. "
)


class Reference(nn.Module):
    """The computation of manifests/NAME, with the same inputs and outputs."""

    name: ClassVar[str]
    hub: ClassVar[str]

    def outputs(self, inputs: Inputs) -> list[Array]:
        with torch.no_grad():
            return [output.numpy() for output in self(*map(torch.from_numpy, inputs.values()))]


class ResNet18(Reference):
    name = "resnet18"
    hub = "timm/resnet18.a1_in1k"

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model(f"hf-hub:{self.hub}", pretrained=True)
        self.prepare = create_transform(**resolve_model_data_config(self.network))
        self.eval()

    def forward(self, image: Tensor) -> tuple[Tensor]:
        return (self.network(image),)

    def inputs(self, photograph: str) -> Inputs:
        """One of the photographs that come with scikit-image, cropped and normalised as in training."""
        picture = Image.fromarray(getattr(skimage.data, photograph)())
        return {"image": self.prepare(picture).unsqueeze(0).numpy()}


class MiniLM(Reference):
    name = "minilm"
    hub = "sentence-transformers/all-MiniLM-L6-v2"

    def __init__(self) -> None:
        super().__init__()
        self.network = AutoModel.from_pretrained(self.hub, attn_implementation="eager")
        self.tokenizer = AutoTokenizer.from_pretrained(self.hub)
        self.eval()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.network(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        hidden = encoded.last_hidden_state
        mask = attention_mask.unsqueeze(-1).to(hidden.dtype)
        mean = (hidden * mask).sum(1) / mask.sum(1)
        return hidden, nn.functional.normalize(mean, dim=-1)

    def inputs(self, *texts: str, length: int) -> Inputs:
        """One text or a pair of them, as tokens cut or padded to the length."""
        tokens = self.tokenizer(*texts, padding="max_length", max_length=length, return_tensors="np")
        return {name: tokens[name][:, :length] for name in ("input_ids", "attention_mask", "token_type_ids")}
