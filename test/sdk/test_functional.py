"""The operations of Functional and the modules of Nn give PyTorch's values.

In a case, `Name(...)` stands for `operations.insert<Functional::Name>(...)`.
"""

import re

import pytest
from torch_package import assert_matches, declaration, normal, outputs_by_case, torch

F, nn = torch.nn.functional, torch.nn
attend = F.scaled_dot_product_attention

x, y, positive, v = normal(3, 5, 7), normal(5, 7), normal(5, 7, seed=1).abs(), normal(7)
line, image, volume, slopes = normal(2, 4, 11), normal(2, 4, 6, 10), normal(1, 4, 5, 6, 7), normal(4)
q, k, w, mask = normal(2, 6, 3, 8), normal(2, 2, 5, 8), normal(2, 2, 5, 8, seed=1), normal(6, 3, 5)
state = normal(4, 3, 6)
picks = torch.tensor([[4, 0, 2], [1, 3, 0]])
rows = torch.tensor([2, 0, 2, 1, 0])
octets = torch.tensor([[0x21, 0xF3, 0x80, 0x7E]], dtype=torch.uint8)
boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0.1, 2, 2.1], [3, 3, 4, 4], [1, 1, 3, 3], [3, 3.1, 4, 4]])
INPUTS = {"x": x, "y": y, "positive": positive, "v": v, "line": line, "image": image, "volume": volume}
INPUTS |= {"slopes": slopes, "q": q, "k": k, "w": w, "mask": mask, "state": state}
INPUTS |= {"picks": picks, "rows": rows, "octets": octets, "boxes": boxes}

torch.manual_seed(0)
# By name: the type and arguments in C++, and PyTorch's module.
MODULES = {
    "conv1": (
        "Conv1D",
        "{.input = 4, .output = 6, .kernel = 3, .stride = 2, .groups = 2}",
        nn.Conv1d(4, 6, 3, 2, groups=2),
    ),
    "conv3": (
        "Conv3D",
        "{.input = 4, .output = 2, .kernel = {1, 2, 3}, .padding = 1}",
        nn.Conv3d(4, 2, (1, 2, 3), 1, 1),
    ),
    "up1": (
        "ConvTranspose1D",
        "{.input = 4, .output = 3, .kernel = 3, .dilation = 2}",
        nn.ConvTranspose1d(4, 3, 3, dilation=2),
    ),
    "up2": (
        "ConvTranspose2D",
        "{4, 6, {3, 2}, 2, {1, 0}, {1, 0}, 1, 2}",
        nn.ConvTranspose2d(4, 6, (3, 2), 2, (1, 0), (1, 0), 2),
    ),
    "up3": ("ConvTranspose3D", "{.input = 4, .output = 2, .kernel = 2, .stride = 2}", nn.ConvTranspose3d(4, 2, 2, 2)),
    "rms": ("RMSNorm", "7, 0.1", nn.RMSNorm(7, 0.1)),
    "groups": ("GroupNorm", "2, 4", nn.GroupNorm(2, 4)),
    "prelu": ("PReLU", "4", nn.PReLU(4)),
    "leaky": ("LeakyReLU", "0.3", nn.LeakyReLU(0.3)),
    "dense": ("Linear", "7, 7", nn.Linear(7, 7)),
    "rnn": ("RNN", "{.input = 7, .hidden = 4, .bias = false}", nn.RNN(7, 4, bias=False)),
    "gru": ("GRU", "{.input = 7, .hidden = 6, .bidirectional = true}", nn.GRU(7, 6, bidirectional=True)),
    "lstm": ("LSTM", "{7, 6, 2, true, true, true}", nn.LSTM(7, 6, 2, batch_first=True, bidirectional=True)),
}
model = nn.ModuleDict({name: module for name, (_, _, module) in MODULES.items()}).requires_grad_(False)
for parameter in model.parameters():
    parameter.uniform_(-0.5, 0.5)
WEIGHTS = model.state_dict()


def turned(value, halves):
    """Rotates pairs by the angles in `slopes`, as complex numbers."""
    pairs = value.unflatten(-1, (2, 4)).transpose(-1, -2) if halves else value.unflatten(-1, (4, 2))
    pairs = torch.view_as_real(torch.view_as_complex(pairs.contiguous()) * torch.polar(torch.ones(4), slopes))
    return (pairs.transpose(-1, -2) if halves else pairs).flatten(-2)


def padded(value, length):
    return torch.cat([value, value.new_zeros(length - len(value), *value.shape[1:])])


def looped():
    total = y
    for _ in range(3):
        total = model.dense(total) + (v if total.sum() > 0 else -v)
    return total


nibbles = torch.tensor([[1, 3, 2, 15, 0, 14, 8, 7]], dtype=torch.uint8)
scales = q.unflatten(-1, (2, 4)).abs().amax(-1) / 127
codes = ((y / 0.01).round() + 100).clamp(0, 255).to(torch.uint8)
by_block = image.unflatten(2, (3, 2)).unflatten(4, (2, 5)).permute(3, 5, 0, 1, 2, 4).flatten(0, 2)

ELEMENTWISE = {
    "Sin(x), Cos(x), Log(positive), Erf(x), Square(x)": (x.sin(), x.cos(), positive.log(), x.erf(), x.square()),
    "Floor(x), Ceil(x), Round(x)": (x.floor(), x.ceil(), x.round()),
    "Pow(positive, y), Atan2(x, y), SquaredDifference(x, y)": (positive**y, x.atan2(y), (x - y) ** 2),
    "FloorDivide(picks, -3), Remainder(picks, -3), Fmod(picks, -3)": (picks // -3, picks % -3, picks.fmod(-3)),
    "Equal(rows, 1), NotEqual(rows, 1), LessEqual(rows, 1), Greater(rows, 1)": (
        rows == 1,
        rows != 1,
        rows <= 1,
        rows > 1,
    ),
    "LogicalAnd(Less(x, 0), Less(y, 0))": (x < 0) & (y < 0),
    "LogicalOr(Less(x, 0), LogicalNot(Less(y, 0)))": (x < 0) | (y >= 0),
    "BitwiseAnd(octets, 6), BitwiseOr(octets, 6), BitwiseXor(octets, 6)": (octets & 6, octets | 6, octets ^ 6),
    "BitwiseAnd(Less(x, 0), Less(y, 0)), BitwiseXor(Less(x, 0), Less(y, 0))": ((x < 0) & (y < 0), (x < 0) ^ (y < 0)),
    "LeftShift(octets, 3), RightShift(octets, 3)": (octets << 3, octets >> 3),
    "Where(Less(x, y), x, 2), Bitcast(y, DType::Int32)": (torch.where(x < y, x, 2), y.view(torch.int32)),
    "HardSwish(Multiply(y, 3)), HardSigmoid(Multiply(y, 3))": (F.hardswish(y * 3), F.hardsigmoid(y * 3)),
    "Softplus(y), Softplus(Multiply(y, 100)), Clamp(x, y, 1)": (
        F.softplus(y),
        F.softplus(y * 100),
        x.clamp(y).clamp(max=1),
    ),
    "UnpackBits(octets, {.bits = 4, .run = 2})": nibbles,
    "BlockDequantize(octets, Slice(Reshape(slopes, {1, 4}), 1, 0, 2), {.zero_point = 8})": (octets.float() - 8)
    * slopes[:2].repeat_interleave(2),
    "BlockQuantize(q, 4)": ((q / scales.repeat_interleave(4, -1)).round().to(torch.int8), scales),
    "Quantize(y, 0.01, 100, DType::UInt8), Dequantize(octets, 0.5, 3)": (codes, (octets.float() - 3) / 2),
    "FakeQuantize(y, 0.1, 3, -8, 7)": torch.fake_quantize_per_tensor_affine(y, 0.1, 3, -8, 7),
}
SHAPES = {
    'ExtentValue(x.extent(0) * 2, DType::Float32), Range("n")': (torch.tensor(6.0), torch.arange(3)),
    "Range(x.extent(0) + 7, 1, -4)": torch.arange(10, 1, -4),
    'Full(2, {"n", 2}), ZerosLike(rows)': (torch.full((3, 2), 2.0), torch.zeros_like(rows)),
    "Expand(y, {2, -1, 7}), Tile(v, {2, 3})": (y.expand(2, -1, 7), v.tile(2, 3)),
    "DiagEmbed(y), DiagonalScatter(y, Slice(v, 0, 0, 5)), Triu(x, 1)": (
        y.diag_embed(),
        y.diagonal_scatter(v[:5]),
        x.triu(1),
    ),
    "Stack({y, positive}, -1), Split(x, -1, 3)": (torch.stack([y, positive], -1), x.split(3, -1)),
    "Split(y, 0, {1, 4}), Unbind(picks, 1)": (y.split([1, 4]), picks.unbind(1)),
    "Squeeze(volume), Flip(x, {0, -1}), StridedSlice(y, 1, 1, 3, 2)": (volume.squeeze(), x.flip(0, -1), y[:, 1::2]),
    "Pad(x, {.sides = {-2, 3, 1, -1}, .value = 4})": F.pad(x, (-2, 3, 1, -1), value=4),
    "Pad(x, {{2, 3}, PaddingMode::Reflect})": F.pad(x, (2, 3), "reflect"),
    "Pad(x, {{2, 3}, PaddingMode::Replicate})": F.pad(x, (2, 3), "replicate"),
    "Pad(x, {{2, 3}, PaddingMode::Circular})": F.pad(x, (2, 3), "circular"),
    "Pad(x, {{-2, 3}, PaddingMode::Reflect})": F.pad(x, (-2, 3), "reflect"),
    "Pad(x, {{-2, 3}, PaddingMode::Circular})": F.pad(x, (-2, 3), "circular"),
    "PixelShuffle(image, 2), PixelUnshuffle(image, 2)": (F.pixel_shuffle(image, 2), F.pixel_unshuffle(image, 2)),
    "SpaceToBatch(image, {2, 5}), BatchToSpace(SpaceToBatch(image, 2), 2)": (by_block, image),
}
INDEXING = {
    "TakeAlong(y, picks, 0), OneHot(rows, 4)": (y.gather(0, picks), F.one_hot(rows, 4)),
    "GatherND(y, Transpose(picks, 0, 1))": y[picks[0], picks[1]],
    "ReverseSequence(y, rows)": torch.stack(
        [torch.cat([row[:n].flip(0), row[n:]]) for row, n in zip(y, rows, strict=True)]
    ),
    "UpdateSlice(v, slopes, Slice(rows, 0, 0, 1))": v.slice_scatter(slopes, 0, 2, 6),
    "Scatter(y, picks, Cast(picks, DType::Float32), 1)": y.scatter(1, picks, picks.float()),
    "ScatterND(y, Unsqueeze(rows, 1), positive, ScatterMode::Add)": y.index_add(0, rows, positive),
    "SegmentSum(y, rows, 4)": torch.zeros(4, 7).index_add(0, rows, y),
    "Densify(slopes, Range(1, 8, 2), {2, 4})": torch.zeros(8).index_put([torch.arange(1, 8, 2)], slopes).view(2, 4),
    "CumSum(x, 0), CumProd(y, -1), LogCumSumExp(y, 1)": (x.cumsum(0), y.cumprod(-1), y.logcumsumexp(1)),
    "Determinant(Slice(x, 2, 0, 5))": x[..., :5].det(),
    "TopK(y, 3), Sort(rows)": (y.topk(3), rows.sort(stable=True)),
    "NonZero(rows)": (padded(rows.nonzero(), 5), rows.count_nonzero()),
    "Slice(Unique(rows).values, 0, 0, 3), Unique(rows).inverse, Slice(Unique(rows).appearances, 0, 0, 3)": rows.unique(
        return_inverse=True, return_counts=True
    ),
    "Unique(rows).count": torch.tensor(len(rows.unique())),
    # The scores rise, and boxes 0 and 2 each nearly cover a later one.
    "NonMaxSuppression(boxes, Cast(Range(5), DType::Float32), 0.5, 4)": (torch.tensor([4, 3, 1, 0]), torch.tensor(3)),
}
REDUCTIONS = {
    "ReduceMin(x, {.axes = {0, 2}}), Product(y, {{1}, true})": (x.amin((0, 2)), y.prod(1, keepdim=True)),
    "Any(Less(x, -1), {.axes = {1}}), All(Less(x, 1), {.axes = {1}})": ((x < -1).any(1), (x < 1).all(1)),
    "Sum(Less(x, 0)), CumSum(Less(y, 0), 1)": ((x < 0).sum(), (y < 0).cumsum(1)),
    "Variance(x, {.correction = 0}), ArgMax(x), ArgMin(x, 0)": (x.var(correction=0), x.argmax(-1), x.argmin(0)),
    "InstanceNorm(image, slopes, slopes)": F.instance_norm(image, weight=slopes, bias=slopes),
    "LocalResponseNorm(image, 2, 0.5)": F.local_response_norm(image, 2, 0.5),
    "DepthwiseConv2D(image, Reshape(Slice(k, 0, 0, 1), {8, 1, 2, 5}), {.padding = 1})": F.conv2d(
        image, k[0].view(8, 1, 2, 5), padding=1, groups=4
    ),
    "MaxPool1D(line, {.kernel = 2, .ceil_mode = true})": F.max_pool1d(line, 2, ceil_mode=True),
    "MaxPool2D(image, {.kernel = 4, .ceil_mode = true})": F.max_pool2d(image, 4, ceil_mode=True),
    "AveragePool3D(volume, {{2, 3, 3}, 2, {0, 1, 1}, false})": F.avg_pool3d(
        volume, (2, 3, 3), 2, (0, 1, 1), count_include_pad=False
    ),
    "L2Pool2D(image, 3, 2), AdaptiveAveragePool2D(image, {2, 5})": (
        F.lp_pool2d(image, 2, 3, 2),
        F.adaptive_avg_pool2d(image, (2, 5)),
    ),
    "Interpolate(image, {.size = {4, 13}})": F.interpolate(image, (4, 13)),
    "Interpolate(image, {.size = {4, 13}, .mode = InterpolationMode::Bilinear})": F.interpolate(
        image, (4, 13), mode="bilinear"
    ),
    "Attention(q, k, w, {.mask = mask, .scale = 0.2})": attend(q, k, w, mask, scale=0.2, enable_gqa=True),
    "Attention(q, k, w, {.causal = true})": attend(q, k, w, torch.ones(3, 5).tril(2).bool(), enable_gqa=True),
    "Attention(k, k, w, {.causal = true})": attend(k, k, w, is_causal=True),
    "Attention(q, k, w, Less(rows, 2))": attend(q, k, w, (rows < 2).expand(3, 5), enable_gqa=True),
    # The first query sees no key.
    "Attention(k, k, w, {.mask = Less(rows, 2), .causal = true})": attend(k, k, w, (rows < 2).expand(5, 5).tril()),
    "RoPE(q, Cos(slopes), Sin(slopes))": turned(q, halves=True),
    "RoPE(q, Cos(slopes), Sin(slopes), {.interleaved = true})": turned(q, halves=False),
}
LAYERS = {
    "conv1.forward(line), conv3.forward(volume)": (model.conv1(line), model.conv3(volume)),
    "up1.forward(line), up2.forward(image), up3.forward(volume)": (
        model.up1(line),
        model.up2(image),
        model.up3(volume),
    ),
    "rms.forward(x), groups.forward(image)": (model.rms(x), model.groups(image)),
    "prelu.forward(image), leaky.forward(x)": (model.prelu(image), model.leaky(x)),
    "rnn.forward(x), gru.forward(x)": (model.rnn(x), model.gru(x)),
    "lstm.forward(x, state, Negate(state))": model.lstm(x, (state, -state)),
    "If(Less(Sum(positive), 0), [&] { return List{y}; }, [&] { return List{dense.forward(positive)}; })": model.dense(
        positive
    ),
    """While({ExtentValue(0), y}, [&](Values in) { return Less(in[0], ExtentValue("n")); }, [&](Values in) {
        const List step = If(Greater(Sum(in[1]), 0), [&] { return List{v}; }, [&] { return List{Negate(v)}; });
        return List{Add(in[0], 1), Add(dense.forward(in[1]), step[0])};
    })""": (torch.tensor(3), looped()),
}
CASES = ELEMENTWISE | SHAPES | INDEXING | REDUCTIONS | LAYERS

SOURCE = """#include <mln/sdk/sdk.hpp>
using namespace Mln::Sdk;
using Functional::InterpolationMode, Functional::PaddingMode, Functional::ScatterMode, Mln::DType;
using List = std::vector<Tensor>;
using Values = std::span<const Tensor>;

struct Cases final : Module {
    List outputs;
    void keep(const Tensor& tensor) { outputs.push_back(tensor); }
    void keep(const List& list) { outputs.insert(outputs.end(), list.begin(), list.end()); }
    void keep(const Functional::RecurrentResult& result) {
        keep(List{result.output, result.hidden});
        if (result.cell) keep(*result.cell);
    }
    void keep(const auto& pair) {
        const auto& [first, second] = pair;
        keep(List{first, second});
    }
    void keep_all(const auto&... results) { (keep(results), ...); }

    %(modules)s
    std::vector<Specialization> specializations() const override { return {{.inputs = {%(inputs)s}}}; }
    List graph(Values given) override {
        %(body)s
        return outputs;
    }
};
PUBLISH(graph, Cases{})
"""


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    modules = [
        f'Nn::{kind}& {name} = modules.insert<Nn::{kind}>("{name}", {arguments});'
        for name, (kind, arguments, _) in MODULES.items()
    ]
    inputs = [f'Tensor("{name}", {", ".join(declaration(name, tensor))})' for name, tensor in INPUTS.items()]
    body = [f"const Tensor& {name} = given[{position}];" for position, name in enumerate(INPUTS)]
    body += [
        "keep_all(" + re.sub(r"\b([A-Z]\w+)\(", r"operations.insert<Functional::\1>(", case) + ");" for case in CASES
    ]
    source = SOURCE % {"modules": "\n".join(modules), "inputs": ", ".join(inputs), "body": "\n".join(body)}
    return outputs_by_case(tmp_path_factory.mktemp("functional"), source, INPUTS, WEIGHTS, CASES)


@pytest.mark.parametrize("case", CASES)
def test_operation_matches_pytorch(outputs, case):
    assert_matches(outputs[case], CASES[case])
