"""GGUF files as the gguf package writes them, and their values as it decodes them."""

import json

import numpy as np
import pytest
from command import build, mlnc, random, refusal, run

gguf = pytest.importorskip("gguf")
Type = gguf.GGMLQuantizationType

BLOCK_TYPES = "Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS".split()  # noqa: SIM905
IN_F32 = '[weights]\npath = "."\n[[policies."model".schemes]]\nformat = "f32"'


def random_blocks(kind, rows, length):
    """Every bit is random, so that every field matters, but the scales are finite."""
    size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    count = rows * length // size
    blocks = np.random.default_rng(int(kind)).integers(0, 256, (2 * count + 8, block_bytes), np.uint8)
    with np.errstate(invalid="ignore"):
        finite = np.isfinite(gguf.dequantize(blocks, kind)).all(axis=1)
    return blocks[finite][:count].reshape(rows, -1)


def save(path, tensors, describe=None, **options):
    writer = gguf.GGUFWriter(path, "probe", **options)
    if describe:
        describe(writer)
    for key, (stored, kind) in tensors.items():
        writer.add_tensor(key, stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def every_type():
    tensors = {f"used_{name}": (random_blocks(Type[name], 3, 512), Type[name]) for name in BLOCK_TYPES}
    for name in ("F32", "F16", "BF16"):
        tensors[f"used_{name}"] = (gguf.quantize(random(2, 3, 7), Type[name]), Type[name])
    return dict(sorted(tensors.items()))


def assert_values(manifest, tensors, tolerance=0.0):
    for output, (key, (stored, kind)) in zip(run(build(manifest), []), tensors.items(), strict=True):
        np.testing.assert_allclose(output, gguf.dequantize(stored, kind), rtol=tolerance, err_msg=key, strict=True)


def test_every_type_decodes_exactly(tmp_path, manifest):
    save(tmp_path / "model.gguf", every_type())
    assert_values(manifest(IN_F32), every_type())


def test_every_type_keeps_its_values_without_a_policy(tmp_path, manifest):
    save(tmp_path / "model.gguf", every_type())
    assert_values(manifest(), every_type(), tolerance=2**-22)  # Two scales may be applied in either order.


def test_blocks_keep_their_format_and_about_their_size(tmp_path, manifest):
    kept = {"Q4_0": "q4", "Q4_1": "q4k", "Q4_K": "q4k256", "Q5_K": "q5k", "Q6_K": "q6k", "Q8_0": "q8"}
    tensors = {f"used_{name}": every_type()[f"used_{name}"] for name in kept}
    save(tmp_path / "model.gguf", tensors)
    named = [f'[[policies."model.used_{name}".schemes]]\nformat = "{kept[name][:3]}"' for name in kept]
    for policies in ([], named):
        assert_values(manifest("\n".join(['[weights]\npath = "."', *policies])), tensors)
        formats = json.loads((tmp_path / "build/model.report.json").read_text())["formats"]
        assert [each["format"] for each in formats] == list(kept.values())
        for each, (stored, _) in zip(formats, tensors.values(), strict=True):
            assert stored.nbytes <= each["bytes"] <= 1.03 * stored.nbytes
    shown = mlnc("inspect", tmp_path).stdout
    assert all(f" {name} [" in shown for name in kept)
    assert "unsupported" not in shown


def test_blocks_are_encoded_again_for_another_format(tmp_path, manifest):
    stored = gguf.quantize(random(3, 64), Type.Q4_1)
    save(tmp_path / "model.gguf", {"used": (stored, Type.Q4_1)})
    (output,) = run(build(manifest(), "--format", "f16"), [])
    np.testing.assert_array_equal(output, gguf.dequantize(stored, Type.Q4_1).astype(np.float16))


def test_a_tensor_of_many_pieces_is_the_same_on_any_number_of_threads(tmp_path, manifest):
    tensors = {"used": (random_blocks(Type.Q5_0, 2503, 1024), Type.Q5_0), "used_too": (random(5), Type.F32)}
    save(tmp_path / "model.gguf", tensors)
    project = manifest(IN_F32)
    assert build(project, "--jobs", 1).read_bytes() == build(project, "--jobs", 5).read_bytes()
    assert_values(project, tensors)
    assert not list((tmp_path / "build").glob(".*"))


def test_metadata_are_the_settings(tmp_path, manifest):
    def describe(writer):
        writer.add_custom_alignment(256)
        for name in ("uint8", "uint16", "uint32", "uint64"):
            getattr(writer, f"add_{name}")(f"probe.{name}", 200)
        for name in ("int8", "int16", "int32", "int64", "float32", "float64"):
            getattr(writer, f"add_{name}")(f"probe.{name}", -3)
        writer.add_bool("tied", True)
        writer.add_array("tokens", ["a", "é"])
        writer.add_array("nested", [[1], [2, 3]])

    tensors = {"used": (random(3), Type.F32), "used_too": (random(2, 5), Type.F32)}
    save(tmp_path / "model.gguf", tensors, describe)
    (tmp_path / "config.json").write_text('{"from": "config"}')
    lines = mlnc("build", manifest()).stderr.splitlines()
    expected = [
        "general.architecture: text probe",
        "general.alignment: integer 256",
        *(f"probe.uint{bits}: integer 200" for bits in (8, 16, 32, 64)),
        *(f"probe.int{bits}: integer -3" for bits in (8, 16, 32, 64)),
        *(f"probe.float{bits}: number -3" for bits in (32, 64)),
        *("tied: yes", "tokens.0: text a", "tokens.1: text é"),
        *("nested.0.0: integer 1", "nested.1.0: integer 2", "nested.1.1: integer 3", "format: gguf"),
    ]
    assert lines[: len(expected)] == expected
    assert_values(manifest(), tensors)


def test_any_part_of_a_split_file_stands_for_all(tmp_path, manifest):
    tensors = {f"used_{i}": (random(3, seed=i), Type.F32) for i in range(3)}
    save(tmp_path / "net.gguf", tensors, split_max_tensors=2)
    first, second = "net-00001-of-00002.gguf", "net-00002-of-00002.gguf"
    for weights in ('path = "."', f'path = "{second}"', f'paths = ["{first}", "{second}"]'):
        assert_values(manifest("[weights]\n" + weights), tensors)
    (tmp_path / second).rename(tmp_path / "renamed.bin")
    assert f"cannot read {tmp_path}/{second}" in refusal(manifest(f'[weights]\npath = "{first}"'))
    assert "is one of 2 parts of a split GGUF file" in refusal(manifest('[weights]\npath = "renamed.bin"'))


def test_another_type_matters_only_if_it_is_used(tmp_path, manifest):
    ternary = (np.zeros((1, 66), np.uint8), Type.TQ2_0)
    save(tmp_path / "model.gguf", {"used": (random(3), Type.F32), "spare": ternary})
    build(manifest())
    save(tmp_path / "model.gguf", {"used": ternary})
    assert 'weight "used" is stored as TQ2_0 in model.gguf' in refusal(manifest())


def test_names_a_big_endian_file(tmp_path, manifest):
    save(tmp_path / "model.gguf", {"used": (random(3), Type.F32)}, endianess=gguf.GGUFEndian.BIG)
    assert "is a big-endian GGUF file" in refusal(manifest())
