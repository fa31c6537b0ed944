"""Published models, compiled here for 64-bit Arm and run under qemu."""

import pytest
from emulated import ARM, UNSUPPORTED_CPU, Case, needs_cases, needs_qemu

pytestmark = [needs_qemu, needs_cases]

WITHOUT_SDOT, WITH_SDOT = "cortex-a53", "cortex-a76"


@pytest.mark.parametrize("name", ["mlperf_resnet8_f32", "mnist_cntk", "dtln_onnx", "mlperf_resnet8_int8"])
def test_the_triple_is_enough(tmp_path, name):
    case = Case(name)
    built = case.build(tmp_path, ARM)
    case.check(built, WITHOUT_SDOT)
    assert built.undefined_symbols() <= {"memcpy", "memmove", "memset"}


@pytest.mark.parametrize("name", ["mlperf_kws_int8", "tflm_micro_speech_int8"])
def test_integers_take_sdot_where_the_cpu_has_it(tmp_path, name):
    case = Case(name)
    built = case.build(tmp_path, ARM, "--cpu", f"{WITH_SDOT},{WITHOUT_SDOT}", "--emit", "asm")
    assert "sdot" in (tmp_path / "net.s").read_text()
    assert built.undefined_symbols() <= {"memcpy", "memmove", "memset", "getauxval"}
    older, newer = case.check(built, WITHOUT_SDOT), case.check(built, WITH_SDOT)
    assert (older.variant, newer.variant) == (1, 2)
    assert older.outputs[0].tolist() == newer.outputs[0].tolist()


def test_a_cpu_without_sdot_is_refused(tmp_path):
    case = Case("tflm_micro_speech_int8")
    built = case.build(tmp_path, ARM, "--cpu", WITH_SDOT)
    case.check(built, WITH_SDOT)
    assert built.start(WITHOUT_SDOT, case.inputs).returncode == UNSUPPORTED_CPU
