"""The bare object on a Cortex-M under qemu: its answers, and what it asks of flash, RAM and the linker."""

import numpy as np
import onnx_text
import pytest
from command import assert_close, build, mlnc, random, refusal, run
from emulated import CORTEX_M, Case, Object, needs_cases, needs_qemu

pytestmark = needs_qemu

HARD_FLOAT = CORTEX_M + "hf"
ABIS = pytest.mark.parametrize("triple", [CORTEX_M, HARD_FLOAT])


def save(folder, text):
    return onnx_text.save(onnx_text.parse(text, 20), folder / "net.onnx")


def assert_stands_alone(built):
    others = built.undefined_symbols() - {"memcpy", "memmove", "memset"}
    assert [name for name in others if not name.startswith("__aeabi_") or "mem" in name or "unwind" in name] == []
    if built.triple == CORTEX_M:
        assert not [line for line in built.instructions() if line.startswith("v")]
    sections = built.sections()
    assert [name for name, (_, flags) in sections.items() if "SHF_WRITE" in flags] == []
    weights = [each for name, each in sections.items() if name.startswith(".rodata") and "weights" in name]
    assert weights == [(built.constant("WEIGHT_BYTES"), set())]


@needs_cases
@pytest.mark.parametrize(
    ("name", "triple", "cpu", "workspace_kib"),
    [
        ("mlperf_kws_int8", CORTEX_M, "cortex-m4", 22),
        ("mlperf_resnet8_int8", CORTEX_M, "cortex-m4", 62),
        ("mlperf_vww_int8", CORTEX_M, "cortex-m4", 78),
        ("mlperf_kws_int8", HARD_FLOAT, "cortex-m7", 22),
    ],
)
def test_mlperf_tiny(tmp_path, name, triple, cpu, workspace_kib):
    case = Case(name)
    built = case.build(tmp_path, triple, *(["--cpu", cpu] if cpu != "cortex-m4" else []))
    call = case.check(built, cpu)
    assert_stands_alone(built)
    assert built.constant("STACK_BYTES") == built.report["stack_bytes"] <= min(2 * call.stack_bytes, 1024)
    assert built.constant("WEIGHT_BYTES") <= case.model.stat().st_size
    assert built.report["entrypoints"][0]["workspace_bytes"] <= workspace_kib << 10


@needs_cases
def test_a_recurrent_model_with_state(tmp_path):
    case = Case("tflm_dtln_int8")
    built = case.build(tmp_path, CORTEX_M)
    assert built.constant("FORWARD_STATE_BYTES") > 0
    case.check(built, "cortex-m4")
    assert_stands_alone(built)


@ABIS
def test_floats_under_an_open_dimension(tmp_path, triple):
    model = save(
        tmp_path,
        """(float[n, 6, 7, 5] x, float[12, 3, 3, 3] w, float[5, 7] m) => (float[n, 12, 7, 7] y) {
            c = Conv<group = 2, pads = [1, 1, 1, 1]>(x, w)  p = MatMul(c, m)  y = Softmax(p) }""",
    )
    inputs = [random(3, 6, 7, 5), random(12, 3, 3, 3) / 4, random(5, 7) / 2]
    expected = run(build(model, "--dim", "n=1..4", "-O0"), inputs)
    built = Object(model, tmp_path / "firmware", triple, "--dim", "n=1..4")
    assert_close(built.call("cortex-m4", inputs, expected, dimensions=[3]).outputs, expected)
    bad_dimension = 3
    assert built.start("cortex-m4", [random(5, 6, 7, 5), *inputs[1:]], dimensions=[5]).returncode == bad_dimension


@ABIS
def test_square_roots_are_exact(tmp_path, triple):
    inputs = []
    for real, whole in ((np.float32, np.uint32), (np.float64, np.uint64)):
        limits, bits = np.finfo(real), np.random.default_rng(0).integers(0, np.iinfo(whole).max, 2000, whole)
        edges = [0, -0.0, 1, 2, 4, -1, np.inf, -np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
        below_powers = np.nextafter(np.array([1, 2, 4, 8], real), real(0))
        subnormal = (bits[:84] >> whole(limits.nexp + 1)).view(real)
        inputs.append(np.concatenate([np.array(edges, real), below_powers, subnormal, bits.view(real)]))
    model = save(
        tmp_path, "(float[2100] a, double[2100] b) => (float[2100] c, double[2100] d) {c = Sqrt(a) d = Sqrt(b)}"
    )
    with np.errstate(invalid="ignore"):
        expected = [np.sqrt(each) for each in inputs]
    outputs = Object(model, tmp_path, triple).call("cortex-m4", inputs, expected).outputs
    assert_close(outputs, expected, tolerance=0)
    assert [bool(np.signbit(each[1])) for each in outputs] == [True, True]


@ABIS
def test_no_function_needs_the_math_library(tmp_path, triple):
    unary = ["Exp", "Log", "Sqrt", "Tanh", "Erf", "Sin", "Cos", "Floor", "Ceil", "Round", "Abs", "Sigmoid"]
    binary = ["Pow", "Mod<fmod = 1>", "Min", "Max", "Div"]
    steps = [f"{op}(PREVIOUS)" for op in unary] + [f"{op}(PREVIOUS, NAME0)" for op in binary]
    chains = [
        f"{name}{i + 1} = {step.replace('PREVIOUS', f'{name}{i}').replace('NAME', name)}"
        for name in "fdh"
        for i, step in enumerate(steps)
    ]
    ports = "(float[3] f{0}, double[3] d{0}, float16[3] h{0})"
    model = save(tmp_path, f"{ports.format(0)} => {ports.format(len(steps))} {{ {' '.join(chains)} }}")
    assert_stands_alone(Object(model, tmp_path, triple))


def test_what_a_microcontroller_cannot_do_is_refused(tmp_path):
    model = save(tmp_path, "(float[n] x) => (float[n] y) { y = Relu(x) }")
    flags = ["--target", CORTEX_M, "--dim", "n=4"]
    assert "its CPUs are cortex-m4, cortex-m7" in refusal(model, *flags, "--cpu", "cortex-m0")
    assert "is for one CPU" in refusal(model, *flags, "--cpu", "cortex-m4,cortex-m7")
    assert "is a microcontroller" in refusal(model, *flags, "--device", "cuda")
    assert "too much for the 32-bit addresses" in refusal(model, "--target", CORTEX_M, "--dim", "n=1..600000000")
    assert "is not supported" in refusal(model, "--target", "thumbv6m-none-eabi", "--dim", "n=4")
    assert "cannot run here" in mlnc("verify", model, *flags, status=1).stderr
    assert "link model.o into the firmware" in run(build(model, *flags), [random(4)], status=1)
