"""Every function of the DAG builder gives PyTorch's values, in a program that a package publishes."""

import re

import pytest
from command import build, refusal, run
from torch_package import assert_matches, declaration, normal, outputs_by_case, safetensors, torch

from bench.mlnc import ROOT

F = torch.nn.functional

x, y, positive = normal(3, 5, 7), normal(5, 7), normal(5, 7, seed=1).abs()
line, image, volume = normal(2, 4, 11), normal(2, 4, 7, 9), normal(1, 4, 5, 6, 7)
INPUTS = {"x": x, "y": y, "positive": positive, "line": line, "image": image, "volume": volume}

w1, w2, w3, bias = normal(6, 2, 3), normal(6, 2, 3, 2), normal(6, 4, 2, 3, 2), normal(6)
WEIGHTS = {"w1": w1, "w2": w2, "w3": w3, "bias": bias, "first.weight": normal(7, 7), "second.weight": normal(7, 7) + 1}


def layer(value, name):
    return F.relu(value @ WEIGHTS[f"{name}.weight"])


CASES = {
    "g.abs(x)": x.abs(),
    "g.add(x, y)": x + y,
    "g.add_scalar(x, 1.5)": x + 1.5,
    "g.avg_pool2d(image, {3, 2}, {2, 1}, 1, true)": F.avg_pool2d(image, (3, 2), (2, 1), 1),
    "g.avg_pool2d(image, 3, 2, 1, false)": F.avg_pool2d(image, 3, 2, 1, count_include_pad=False),
    "g.clamp(x, -0.5, 0.25)": x.clamp(-0.5, 0.25),
    "g.concat({x, g.abs(x), x}, 0)": torch.cat([x, x.abs(), x], 0),
    "g.conv1d(line, w1, bias, 2, 1, 2, 2)": F.conv1d(line, w1, bias, 2, 1, 2, 2),
    "g.conv2d(image, w2, bias, {2, 1}, {1, 0}, {1, 2}, 2)": F.conv2d(image, w2, bias, (2, 1), (1, 0), (1, 2), 2),
    "g.conv3d(volume, w3, {}, {1, 2, 1}, {1, 0, 2}, {2, 1, 1})": F.conv3d(
        volume, w3, None, (1, 2, 1), (1, 0, 2), (2, 1, 1)
    ),
    "g.divide(x, y)": x / y,
    "g.div_scalar(x, 3)": x / 3,
    "g.elu(x, 0.7)": F.elu(x, 0.7),
    "g.flatten(x)": x.flatten(),
    "g.flatten(image, 1, -2)": image.flatten(1, -2),
    "g.ge(g.relu(x), 0)": x.relu().ge(0),
    "g.ge(x, 0.3)": x.ge(0.3),
    "g.gelu(x)": F.gelu(x),
    "g.leaky_relu(x, 0.2)": F.leaky_relu(x, 0.2),
    "g.log_softmax(x, 1)": x.log_softmax(1),
    "g.lt(g.relu(x), 0)": x.relu().lt(0),
    "g.multiply(x, g.lt(y, 0.3))": x * y.lt(0.3),
    "g.matmul(x, g.transpose(y))": x @ y.T,
    "g.matmul(g.sum(y, 1), x)": y.sum(1) @ x,
    "g.matmul(x, g.sum(y, 0))": x @ y.sum(0),
    "g.max_pool2d(image, {3, 2}, 2, {1, 0})": F.max_pool2d(image, (3, 2), 2, (1, 0)),
    "g.max_pool2d(image, 2)": F.max_pool2d(image, 2, 1),
    "g.mean(x)": x.mean(-1),
    "g.mean(x, 0)": x.mean(0),
    'g.module(layer, g.module(layer, {x}, "first"), "second")[0]': layer(layer(x, "first"), "second"),
    "g.mul_scalar(x, -2)": x * -2,
    "g.multiply(x, y)": x * y,
    "g.narrow(x, -1, -5, 3)": x.narrow(-1, -5, 3),
    "g.pad2d(image, 1, 2, 3, 0)": F.pad(image, (1, 2, 3, 0)),
    "g.rdiv_scalar(2, x)": 2 / x,
    "g.relu(x)": x.relu(),
    'g.reshape(x, {-1, "n"})': x.reshape(-1, 3),
    "g.rsub_scalar(2, x)": 2 - x,
    "g.sigmoid(x)": x.sigmoid(),
    "g.sign(g.multiply(g.relu(x), y))": (x.relu() * y).sign(),
    "g.silu(x)": F.silu(x),
    "g.softmax(x)": x.softmax(-1),
    "g.sqrt(positive)": positive.sqrt(),
    "g.squeeze(volume, 0)": volume.squeeze(0),
    "g.squeeze(volume)": volume.squeeze(-1),
    "g.sub_scalar(x, 2)": x - 2,
    "g.subtract(x, y)": x - y,
    "g.sum(x, 1)": x.sum(1),
    "g.transpose(x)": x.transpose(-2, -1),
    "g.tril(x, -1)": x.tril(-1),
    "g.unfold(image, 2, 3, 2)": image.unfold(2, 3, 2),
    "g.unsqueeze(x, -1)": x.unsqueeze(-1),
    "g.upsample2d(image, {2, 3})": F.interpolate(image, scale_factor=(2, 3)),
    "g.upsample2d(image, {3, 2}, UpsampleMode::Bilinear)": F.interpolate(image, scale_factor=(3, 2), mode="bilinear"),
    "g.upsample2d(image, 2, UpsampleMode::Bilinear, true)": F.interpolate(
        image, scale_factor=2, mode="bilinear", align_corners=True
    ),
    "g.variance(x)": x.var(-1),
    "g.variance(x, 0)": x.var(0),
    'g.add(x, g.constant("ones", {.shape = {5, 1}, .init = SymbolicInit::ones()}))': x + 1,
    'g.constant(SymbolicTensorBuilder(Mln::DType::Int64, "built").shape({2, 3}).full(7))': torch.full((2, 3), 7),
    'g.parameter("bias", SymbolicTensorBuilder().shape({6}))': bias,
    'g.constant("listed", {{2}, Mln::DType::Int64, SymbolicInit::from({4, -1})})': torch.tensor([4, -1]),
}

SOURCE = """#include <mln/sdk/dag.hpp>
using namespace Mln::Sdk::Dag;
const auto layer = dag_module([](DagBuilder& g, const std::vector<GraphValue>& in) {
    const GraphValue weight = g.parameter("weight", {.shape = {7, 7}, .init = SymbolicInit::zeros()});
    return std::vector{g.relu(g.matmul(in[0], weight))};
});
void define(DagBuilder& g) {
%s
}
PUBLISH(graph, dag(define))
"""


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    lines = []
    for name, tensor in (INPUTS | {key: value for key, value in WEIGHTS.items() if "." not in key}).items():
        dtype, shape = declaration(name, tensor)
        lines.append(f'auto {name} = g.{"input" if name in INPUTS else "parameter"}("{name}", {{{shape}, {dtype}}});')
    lines += [f"g.output({case});" for case in CASES]
    return outputs_by_case(tmp_path_factory.mktemp("dag"), SOURCE % "\n".join(lines), INPUTS, WEIGHTS, CASES)


@pytest.mark.parametrize("case", CASES)
def test_function_matches_pytorch(outputs, case):
    assert_matches(outputs[case], CASES[case])


def test_no_function_lacks_a_case():
    header = (ROOT / "include/mln/sdk/dag/builder.hpp").read_text()
    functions = set(re.findall(r"^    GraphValue (\w+)\(", header, re.MULTILINE)) - {"input"}
    assert functions | {"module"} == set(re.findall(r"g\.(\w+)\(", " ".join(CASES)))


def test_initialisers_stand_in_only_for_a_whole_checkpoint(tmp_path):
    body = 'g.add(g.input("x", {{7}}), g.parameter("shift", {.shape = {7}, .init = SymbolicInit::full(2)}));'
    (tmp_path / "model.cpp").write_text(SOURCE % body)
    manifest = tmp_path / "synps.toml"
    manifest.write_text('package.name = "shift"\nbuild.graph = { sources = ["model.cpp"], exports = ["graph"] }\n')
    assert_matches(run(build(manifest), [y[0].numpy()]), y[0] + 2)

    safetensors.save_file({"shfit": y[1]}, tmp_path / "weights.safetensors")
    manifest.write_text(manifest.read_text() + 'weights.path = "weights.safetensors"\n')
    assert '"shift"' in refusal(manifest)
