"""One small model with modules and hostile names, built once with dumps."""

from types import SimpleNamespace

import onnx_text
import pytest
from command import build, mlnc, random

# "@@" becomes two bytes that are not UTF-8.
HOSTILE = "</script><img src=x onerror=window.hurt=1><!--<script>\"'\\N&amp;\n{}];@@"


def write_model(path):
    """Two residual blocks, a module with a hostile name, and a loop of three passes."""
    blocks = "".join(
        f"""["/block{i}/conv1/Conv"] a{i} = Conv<pads = [1, 1, 1, 1]>(x{i}, w{i})
            ["/block{i}/relu/Relu"] b{i} = Relu(a{i})
            ["/block{i}/conv2/Conv"] c{i} = Conv(b{i}, v{i})
            ["/block{i}/Add"] x{i + 1} = Add(c{i}, x{i})"""
        for i in range(2)
    )
    graph = f"""
        (float[n, 4, 5, 5] x0) => (y) <int64 trips = {{3}}, bool yes = {{1}}> {{
            {blocks}
            [hostile] s = Softmax<axis = 1>(x2)
            [hostile] t = CumSum(s, trips)
            y = Loop(trips, yes, t) <body = body (int64 i, bool go, float[n, 4, 5, 5] u) => (again, z) {{
                again = Identity(go)
                z = Tanh(u)
            }}>
        }}"""
    weights = {}
    for i in range(2):
        weights |= {f"w{i}": random(4, 4, 3, 3, seed=i), f"v{i}": random(4, 4, 1, 1, seed=i)}
    model = onnx_text.parse(graph, 21, **weights)
    softmax, cumulative = (node for node in model.graph.node if node.name == "hostile")
    for node in (softmax, cumulative):
        node.name = f"/{HOSTILE}/{node.op_type}"
    softmax.output[0] = cumulative.input[0] = HOSTILE
    path.write_bytes(model.SerializeToString().replace(b"@@", b"\xff\xfe"))


@pytest.fixture(scope="session")
def dumped(tmp_path_factory):
    """`plain` is the output of a build without dumps, and `profile` and `trace` are of that."""
    folder = tmp_path_factory.mktemp("dumped")
    model, profile, trace, dumps = (folder / name for name in ("model.onnx", "profile.json", "trace.json", "dumps"))
    write_model(model)
    flags = ["--dim", "n=1..4"]
    plain = build(model, *flags).parent.rename(folder / "plain")
    measuring = ["--dim", "n=2", "--threads", "1", "--runs", "3", "--profile", "--json", "--trace", trace]
    profile.write_text(mlnc("bench", plain / "model.mln", *measuring).stdout)
    output = build(model, *flags, "--dump-passes", dumps, "--dump-profile", profile).parent
    return SimpleNamespace(
        model=model,
        flags=flags,
        plain=plain,
        output=output,
        dumps=dumps,
        page=dumps / "index.html",
        profile=profile,
        trace=trace,
        hostile=HOSTILE.replace("@@", "\ufffd\ufffd"),
    )
