"""What each field of a scheme does to a build, and what `mlnc inspect` says about it."""

import json
import subprocess

import numpy as np
import pytest
from command import assert_close, build, mlnc, random, refusal, report_of, result_of, run

onnx = pytest.importorskip("onnx", reason="these tests need ONNX, which `tools/check --hub` installs")

TWO_HEADS = """(float[3, 64] x) => (float[3, 32] y, float[3, 32] z) {
    [a] y = MatMul(x, wa)  [b] t = MatMul(x, wb)  [b] z = Add(t, bias) }"""
WA, WB, BIAS, X = random(64, 32, seed=1), random(64, 32, seed=2), random(32), random(3, 64)
ACTIVATIONS = {"scope": "internal", "lifetime": "invocation"}


def scheme(path, codec, **fields):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"format": codec, **fields}.items()]
    return "\n".join([f'[[policies."{path}".schemes]]', *lines])


def manifest(folder, *sections, graph=TWO_HEADS, weights=None):
    """Each node's label becomes its module, and the sections start on line 3."""
    net = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> net {graph}')
    weights = {"wa": WA, "wb": WB, "bias": BIAS} if weights is None else weights
    for node in net.graph.node:
        module = node.name
        node.name = f"/{module}/{node.op_type}"
        for position, name in enumerate(node.input):
            if name in weights:
                node.input[position] = f"{module}.{name}"
                net.graph.initializer.append(onnx.numpy_helper.from_array(weights[name], f"{module}.{name}"))
    onnx.save(net, folder / "net.onnx")
    (folder / "synps.toml").write_text("\n".join(['package.name = "net"', 'build.graph.model = "net.onnx"', *sections]))
    return folder / "synps.toml"


def q8_parts(values, scale_type=np.float16):
    blocks = values.reshape(*values.shape[:-1], -1, 32)
    scales = (np.abs(blocks).max(-1) / np.float32(127)).astype(scale_type)
    return np.round(blocks / scales[..., None]).astype(np.int8).reshape(values.shape), scales


def q8_values(codes, scales):
    return codes * np.repeat(scales.astype(np.float32), 32, -1)


def as_activations(values):
    """Scales that are never stored stay f32."""
    return q8_values(*q8_parts(values, np.float32))


def exact_in_q8(*shape, seed):
    """A matrix whose columns lose nothing in q8."""
    codes = np.random.default_rng(seed).integers(-127, 128, shape)
    codes[::32] = 127
    return (codes / 64).astype(np.float32)


def deployment(plan, *flags):
    return {part["path"]: part for part in result_of("inspect", plan, *flags)["deployment"]}


@pytest.mark.parametrize(
    ("flags", "tolerance"),
    [([], 1e-5), (["-O0"], 1e-5), (["--device", "cuda-sim"], 1e-5), (["--dtype", "f16"], 2e-3)],
)
def test_activations_are_rounded_before_products_with_coded_weights(tmp_path, flags, tolerance):
    wa, wb = exact_in_q8(64, 32, seed=1), exact_in_q8(64, 32, seed=2)
    plan = manifest(
        tmp_path,
        scheme("model", "q8"),
        scheme("model", "q8", **ACTIVATIONS),
        scheme("model.b", "f32", **ACTIVATIONS),
        weights={"wa": wa, "wb": wb, "bias": BIAS},
    )
    assert_close(run(build(plan, *flags), [X]), [as_activations(X) @ wa, X @ wb + BIAS], tolerance)


def test_products_of_one_value_share_its_codes_whatever_their_policies(tmp_path):
    plan = manifest(tmp_path, scheme("model", "q8", **ACTIVATIONS), '[policies."model.b"]\nexact = true')
    build(plan, "--format", "q4", "-O0", "--dump-passes", tmp_path / "dumps")
    assert (tmp_path / "dumps/00-load.ir").read_text().count("BLOCK_QUANTIZE") == 1


def test_activations_beside_float_weights_are_rounded_with_a_warning(tmp_path):
    done = mlnc("build", manifest(tmp_path, scheme("model.a", "q8", **ACTIVATIONS)))
    assert 'synps.toml:4:10: warning: the activations of "model.a' in done.stderr
    assert_close(run(tmp_path / "build/net.mln", [X]), [as_activations(X) @ WA, X @ WB + BIAS])


def test_a_row_that_the_format_cannot_hold_gets_one_that_can(tmp_path):
    graph = "(float[3, 40] x) => (float[3, 8] y) { [a] y = MatMul(x, w) }"
    message = refusal(
        manifest(tmp_path, scheme("model", "q8", **ACTIVATIONS), graph=graph, weights={"w": random(40, 8)})
    )
    assert "synps.toml:4:" in message
    assert 'the activations of "model.a' in message
    assert "int8" in message


def test_halves_at_the_boundary_are_one_array_of_any_shape(tmp_path):
    graph = "(float[2, n] x, float s, int32[2] i) => (float[2, n] y, int32[2] j) { [a] y = Mul(x, s) [b] j = Neg(i) }"
    plan = manifest(
        tmp_path, scheme("model", "f16", scope="input"), scheme("model", "f16", scope="output"), graph=graph
    )
    artifact = build(plan, "--dim", "n=..9")
    x, s, i = random(2, 7), np.float32(3), np.int32([1, 2])
    expected = [(x.astype(np.float16).astype(np.float32) * s).astype(np.float16), -i]
    assert_close(run(artifact, [x.astype(np.float16), np.float16(3), i]), expected, tolerance=0)
    assert_close(run(artifact, [x, s, i]), expected, tolerance=0)


@pytest.mark.parametrize("device", ["local", "cuda-sim"])
def test_a_block_format_has_a_port_for_each_component(tmp_path, device):
    plan = manifest(tmp_path, scheme("model", "q8", scope="input"), scheme("model.outputs.y", "q8", scope="output"))
    artifact = build(plan, "--device", device)
    codes, scales, z = run(artifact, q8_parts(X))
    x = q8_values(*q8_parts(X))
    assert_close([z], [x @ WB + BIAS])
    assert_close([q8_values(codes, scales)], [x @ WA], tolerance=0.51 / 127)

    entry = report_of(artifact)["entrypoints"][0]
    assert [(port["name"], port["dtype"], port.get("format")) for port in entry["inputs"] + entry["outputs"]] == [
        ("x.codes", "i8", "q8"),
        ("x.scales", "f16", "q8"),
        ("y.codes", "i8", "q8"),
        ("y.scales", "f16", "q8"),
        ("z", "f32", None),
    ]
    header = artifact.with_suffix(".h").read_text()
    assert "#define MODEL_FORWARD_INPUT_X_SCALES 1" in header
    assert header.count("component of the format q8") == 4
    assert '"x.scales", f16 [3, 2]' in run(artifact, [X], status=1)


def test_verify_allows_for_a_code_that_falls_the_other_way(tmp_path):
    graph = """(float[40, 256] x) => (float[40, 256] y) {
        [a] s = MatMul(x, wa) [a] t = Tanh(s) [b] u = MatMul(t, wb) [b] v = Tanh(u) [c] y = MatMul(v, wc) }"""
    weights = {name: random(256, 256, seed=seed) / 16 for seed, name in enumerate(["wa", "wb", "wc"])}
    mlnc(
        "verify",
        manifest(tmp_path, scheme("model", "q8"), scheme("model", "q8", **ACTIVATIONS), graph=graph, weights=weights),
    )
    mlnc("verify", manifest(tmp_path, scheme("model", "q8", scope="any", lifetime="any"), graph=graph, weights=weights))


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        (scheme("model.a", "f16", scope="output"), '"model.outputs.y", "model.outputs.z"'),
        (scheme("model", "f16", lifetime="session", update="region"), "it needs a KV cache"),
        (scheme("model.a.wa", "q8", **ACTIVATIONS), "it needs a matrix product"),
        ("\n".join(scheme(path, "q8") for path in ["model", "model.a", "model.b"]), "a more specific policy"),
    ],
)
def test_a_scheme_that_applies_to_nothing_is_refused(tmp_path, section, expected):
    message = refusal(manifest(tmp_path, section))
    assert "synps.toml:4:10: error: this scheme" in message
    assert expected in message


def test_a_port_has_a_path_for_its_schemes_only(tmp_path):
    assert 'did you mean "model.inputs.x"' in refusal(manifest(tmp_path, scheme("model.input.x", "f16", scope="input")))
    assert "matches no module" in refusal(manifest(tmp_path, '[policies."model.inputs.x"]\ndtype = "f16"'))


def test_f32_for_weights_changes_nothing_wherever_it_is(tmp_path):
    graph = "(float[3, 64] x) => (float[3, 32] y) { [a] t = MatMul(x, wa) [b] y = Relu(t) }"
    plain = build(manifest(tmp_path, graph=graph)).read_bytes()
    assert (
        build(manifest(tmp_path, scheme("model", "f32"), scheme("model.b", "f32"), graph=graph)).read_bytes() == plain
    )


@pytest.mark.parametrize(
    ("typed", "meant"), [("Q8_0", "q8"), ("Q4", "q4"), ("float16", "f16"), ("Q4_K_M", "q4k"), ("i8", "int8")]
)
def test_another_spelling_of_a_format_gets_ours(tmp_path, typed, meant):
    assert f'did you mean "{meant}"' in refusal(manifest(tmp_path, scheme("model", typed, scope="input")))
    message = refusal(manifest(tmp_path), "--format", typed)
    assert f'did you mean "{meant}"' in message
    assert message.startswith("--format: error: ")


def test_the_flag_replaces_the_format_of_every_matrix(tmp_path):
    plan = manifest(tmp_path, scheme("model.a", "q4"), scheme("model.b.bias", "q8"))
    artifact = build(plan, "--format", "f16")
    wa, wb = (each.astype(np.float16).astype(np.float32) for each in (WA, WB))
    assert_close(run(artifact, [X]), [X @ wa, X @ wb + BIAS])
    assert report_of(artifact)["formats"] == [
        {"subject": "weights", "path": path, "format": "f16", "bytes": 4096} for path in ("model.a.wa", "model.b.wb")
    ]


@pytest.mark.parametrize("device", ["local", "cuda-sim"])
def test_volatile_weights_have_pages_of_their_own(tmp_path, device):
    backend = f'[policies."model.a".backend]\ndevice = "{device}"'
    artifact = build(manifest(tmp_path, backend, scheme("model.b", "f32", volatile=True)))
    assert_close(run(artifact, [X]), [X @ WA, X @ WB + BIAS])
    header = artifact.with_suffix(".h").read_text()
    assert "#define MODEL_VOLATILE_BYTES 12288" in header
    assert f"#define MODEL_VOLATILE_OFFSET {0 if device == 'local' else 8192}" in header
    metadata = subprocess.run(["tar", "-xOf", artifact, "metadata.json"], capture_output=True, check=True).stdout
    assert json.loads(metadata)["format_version"] == 4


def test_inspect_says_where_each_choice_was_made(tmp_path):
    plan = manifest(
        tmp_path,
        scheme("model", "q4", volatile=True),
        scheme("model.a", "q8", **ACTIVATIONS),
        scheme("model.outputs.z", "bf16", scope="output"),
        '[policies."model.b"]\ndtype = "f16"',
    )
    parts = deployment(plan, "--device", "cuda")
    assert parts["model.a.wa"] == {
        "kind": "weight",
        "path": "model.a.wa",
        "bytes": 64 * 18,
        "dtype": {"value": "f32"},
        "device": {"value": "cuda", "flag": "--device"},
        "format": {"value": "q4", "file": "synps.toml", "line": 4},
        "volatile": {"value": "true", "file": "synps.toml", "line": 5},
    }
    assert (parts["model.b.bias"]["format"], parts["model.b.bias"]["bytes"]) == ({"value": "f32"}, 128)
    assert parts["model.b"]["dtype"]["line"] == 14
    assert [part["activations"]["line"] for part in parts.values() if "activations" in part] == [7]
    assert [parts[f"model.outputs.{name}"]["format"]["value"] for name in "yz"] == ["f32", "bf16"]
    assert deployment(plan, "--format", "q8")["model.b.wb"]["format"] == {"value": "q8", "flag": "--format"}


def test_inspect_gives_equal_layers_one_row(tmp_path):
    body = " ".join(f'["layers.{i}"] h{i + 1} = MatMul(h{i}, w)' for i in range(30))
    graph = f"(float[1, 32] h0) => (float[1, 32] h30) {{ {body} }}"
    plan = manifest(
        tmp_path, scheme("model", "q4"), scheme("model.layers.7", "q8"), graph=graph, weights={"w": random(32, 32)}
    )
    table = mlnc("inspect", plan).stdout.split("Policy of the weights\n")[1].split("\n\n")[0]
    assert [" ".join(line.split()) for line in table.splitlines()] == [
        "count path bytes dtype device format",
        "29 model.layers.{0-6,8-29}.w 16.7 kB f32 local q4 (synps.toml:4)",
        "1 model.layers.7.w 1.09 kB f32 local q8 (synps.toml:6)",
    ]
    assert mlnc("inspect", plan, "--all").stdout.count("q4 (synps.toml:4)") == 29


def test_inspect_shows_a_file_that_still_lacks_its_shapes(tmp_path):
    plan = manifest(tmp_path, scheme("model", "q8"), graph=TWO_HEADS.replace("[3,", "[n,"))
    done = mlnc("inspect", plan)
    assert "[n, 64]" in done.stdout
    assert "warning" in done.stderr
    assert deployment(plan, "--dim", "n=2")["model.a.wa"]["format"]["value"] == "q8"


def test_one_state_of_a_model_file_is_picked_by_its_path(tmp_path):
    graph = """(float[4] x, float[4] h, float[4] c) => (float[4] y, float[4] h2, float[4] c2) {
        [a] h2 = Add(x, h) [a] c2 = Mul(x, c) [a] y = Add(h2, c2) }"""
    narrow = scheme("model.state.c", "f16", lifetime="session", update="whole")
    parts = deployment(manifest(tmp_path, narrow, '[state]\nh = "h2"\nc = "c2"', graph=graph))
    states = [(path, part["format"]["value"], part["bytes"]) for path, part in parts.items() if part["kind"] == "state"]
    assert states == [("model.state.h", "f32", 16), ("model.state.c", "f16", 8)]
