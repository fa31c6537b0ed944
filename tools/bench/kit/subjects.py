"""What the kit compares with PyTorch: modules, their sizes, their targets, and the seeds of their data."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.kit.networks import Encoder, Function, resnet
from bench.tensors import Array

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
TOLERANCES = {"f32": 1e-4, "f16": 5e-3, "bf16": 4e-2}  # those of `mlnc verify`, as a share of the largest output

# A weight repeats this many random numbers, so an artifact compresses well in whatever order its weights were packed.
# It is a prime above every layer's count of outputs, so no two rows of a layer start at the same place in the pattern.
PERIOD = 16411

Random = np.random.RandomState  # NumPy promises that its streams never change, which it does not for Generator.


@dataclass(frozen=True)
class Subject:
    title: str
    make_module: Callable[[], nn.Module]
    make_inputs: Callable[[Random], list[Array]]
    dtype: str = "f16"  # what it computes in
    whole_model: bool = False
    streams_weights: bool = False  # Its one weight is read once, so it is also set against a copy of that weight.
    target: float | None = None  # a share of that copy's bandwidth, or else of PyTorch's speed

    @property
    def name(self) -> str:
        return f"{self.title}-{self.dtype}"

    @property
    def stored_dtype(self) -> torch.dtype:
        """That of the model file and the ports. Models are published in f32, and .npy files cannot hold bf16."""
        return torch.float16 if self.dtype == "f16" and not self.whole_model else torch.float32

    def module(self) -> nn.Module:
        with torch.device("meta"):
            module = self.make_module()
        random = self._random("weights")
        weights = {
            key: _weight(module.get_submodule(key.rpartition(".")[0]), key, tuple(value.shape), random)
            for key, value in module.state_dict().items()
        }
        module.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()}, assign=True)
        return module.to(self.stored_dtype).requires_grad_(False).eval()

    def inputs(self) -> list[Tensor]:
        """They are exact in the type that it computes in, so that their rounding is not counted as an error."""
        tensors = [torch.from_numpy(array) for array in self.make_inputs(self._random("inputs"))]
        return converted(converted(tensors, "cpu", DTYPES[self.dtype]), "cpu", self.stored_dtype)

    def _random(self, purpose: str) -> Random:
        return Random(zlib.crc32(f"{purpose} of {self.title}".encode()))


def converted(tensors: list[Tensor], device: str, dtype: torch.dtype) -> list[Tensor]:
    """Integers keep their type."""
    return [each.to(device, dtype if each.is_floating_point() else each.dtype) for each in tensors]


def _weight(owner: nn.Module, key: str, shape: tuple[int, ...], random: Random) -> Array:
    """Scaled so that activations stay near 1."""
    if len(shape) > 1:
        pattern = random.standard_normal(PERIOD) / np.sqrt(np.prod(shape[1:]))
        return np.resize(pattern.astype(np.float32), shape)
    if isinstance(owner, nn.BatchNorm2d) and not key.endswith(("bias", "running_mean")):
        # These are folded into the convolution. A scale for each channel would break up its pattern.
        return np.full(shape, 1.2, np.float32)
    centre = 1 if key.endswith("weight") else 0
    return random.normal(centre, 0.2, shape).astype(np.float32)


def _normal(*shapes: tuple[int, ...], mean: float = 0, deviation: float = 1) -> Callable[[Random], list[Array]]:
    return lambda random: [random.normal(mean, deviation, shape) for shape in shapes]


def _sentence(length: int, vocabulary: int, random: Random) -> list[Array]:
    """Its last tenth is padding."""
    tokens = random.randint(1, vocabulary, (1, length), np.int64)
    tokens[:, length - length // 10 :] = 0
    return [tokens, random.randint(0, 2, (1, length), np.int64)]


def matmul(rows: int, depth: int, columns: int, batch: tuple[int, ...] = ()) -> Subject:
    title = "matmul-" + "x".join(map(str, (*batch, rows, depth, columns)))
    return Subject(title, partial(Function, torch.matmul), _normal((*batch, rows, depth), (*batch, depth, columns)))


def linear_gelu(rows: int, depth: int, columns: int) -> Subject:
    title = f"linear-gelu-{rows}x{depth}x{columns}"
    return Subject(title, lambda: nn.Sequential(nn.Linear(depth, columns), nn.GELU()), _normal((rows, depth)))


def matvec(rows: int, depth: int) -> Subject:
    make_module = partial(nn.Linear, depth, rows, bias=False)
    return Subject(f"matvec-{rows}x{depth}", make_module, _normal((1, depth)), streams_weights=True)


def convolution(image: tuple[int, int, int, int], outputs: int, size: int, stride: int = 1, groups: int = 1) -> Subject:
    return Subject(
        f"conv{size}-stride{stride}-groups{groups}-{'x'.join(map(str, image))}-to{outputs}",
        lambda: nn.Sequential(nn.Conv2d(image[1], outputs, size, stride, size // 2, groups=groups), nn.ReLU()),
        _normal(image),
    )


def softmax(rows: int, length: int) -> Subject:
    """The scores are so large that exp overflows unless their maximum is taken off."""
    return Subject(f"softmax-{rows}x{length}", partial(nn.Softmax, -1), _normal((rows, length), mean=100))


def norm(kind: Callable[[int, float], nn.Module], rows: int, length: int) -> Subject:
    title = f"{kind.__name__.lower()}-{rows}x{length}"
    return Subject(title, partial(kind, length, 1e-5), _normal((rows, length), mean=1, deviation=3))


def attention(heads: int, queries: int, keys: int, width: int, *, causal: bool = False) -> Subject:
    return Subject(
        f"attention{'-causal' if causal else ''}-{heads}x{queries}x{keys}x{width}",
        partial(Function, partial(functional.scaled_dot_product_attention, is_causal=causal)),
        _normal(*((1, heads, length, width) for length in (queries, keys, keys))),
    )


# Small enough for the simulator. Most sizes fill no tile exactly.
KERNELS = [
    matmul(128, 64, 128),
    matmul(131, 77, 93),
    matmul(200, 136, 72),
    matmul(17, 2056, 24),
    matmul(33, 40, 47, batch=(3,)),
    linear_gelu(70, 96, 136),
    matvec(256, 1024),
    matvec(131, 1031),
    convolution((1, 32, 14, 14), 64, 3),
    convolution((2, 3, 23, 19), 20, 7, stride=2),
    convolution((1, 40, 9, 7), 72, 1),
    convolution((1, 24, 11, 13), 24, 3, stride=2, groups=24),
    softmax(37, 1001),
    softmax(131, 7),
    norm(nn.LayerNorm, 19, 384),
    norm(nn.LayerNorm, 3, 4099),
    norm(nn.RMSNorm, 17, 771),
    attention(2, 128, 128, 64),
    attention(3, 37, 131, 32),
    attention(2, 77, 77, 64, causal=True),
]

SMALL_BENCHMARKS = [
    matmul(64, 64, 64),
    matvec(64, 512),
    Subject("tiny-resnet", partial(resnet, (1, 2), 8, 10), _normal((1, 3, 32, 32)), whole_model=True),
    Subject("tiny-encoder", partial(Encoder, 1, 64, 2, 100), partial(_sentence, 20, 100), whole_model=True),
]

BENCHMARKS = [
    replace(matmul(4096, 4096, 4096), target=0.6),
    Subject("resnet50", resnet, _normal((1, 3, 224, 224)), whole_model=True, target=1.5),
    Subject("minilm-128", Encoder, partial(_sentence, 128, 30522), whole_model=True, target=1.5),
    replace(matvec(16384, 16384), target=0.7),
    linear_gelu(4001, 1024, 4096),
    convolution((16, 128, 56, 56), 128, 3),
    softmax(8192, 4096),
    norm(nn.LayerNorm, 8192, 4096),
    attention(16, 2048, 2048, 64),
]


def timed(*, small: bool) -> list[Subject]:
    return SMALL_BENCHMARKS if small else BENCHMARKS


def only_checked(*, small: bool) -> list[Subject]:
    """Races show only at sizes that fill a GPU, so the benchmarks are here too, in the types that are not timed."""
    large = [each for each in timed(small=small) if not each.streams_weights]
    return [replace(each, dtype=dtype) for each in KERNELS for dtype in DTYPES] + [
        replace(each, dtype=dtype) for each in large for dtype in DTYPES if dtype != each.dtype
    ]
