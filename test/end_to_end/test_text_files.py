"""Text as people save and type it: files from Windows, and other tools' spellings."""

import json
import re
import shutil
from pathlib import Path

import onnx_text
import pytest
from command import mlnc

TEST = Path(__file__).parents[1]
MANIFEST = """# A deployment
package = { name = "net" }
build.graph.model = 'model.onnx'
policies.'*'.backend = { device = '''
cpu''' }
[dimensions]
n = 2  # fixed
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a manifest, and with each kind of text file that mlnc writes for it and reads again."""
    folder = tmp_path_factory.mktemp("text")
    graph = "(float[n, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }"
    onnx_text.save(onnx_text.parse(graph, 21), folder / "model.onnx")
    (folder / "synps.toml").write_text(MANIFEST)
    mlnc("build", folder, "-o", folder)
    (folder / "cost.json").write_text(mlnc("cost", folder, "--json").stdout)
    (folder / "profile.json").write_text(mlnc("bench", folder / "net.mln", "--runs", 1, "--profile", "--json").stdout)
    (folder / "steps.json").write_text("[\n]\n")
    (folder / "synps.lock").write_text("# No pins\nversion = 1\n")
    shutil.copy(TEST / "compatibility/0.1.0/windows.ir", folder / "graph.ir")
    shutil.copy(TEST / "compatibility/0.1.0/windows.lowered.ir", folder / "program.ir")
    return folder


@pytest.fixture
def folder(built, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(built, tmp_path / "copy"))
    return Path()


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("synps.toml", "build"),
        ("synps.lock", "build"),
        ("net.record.json", "build --replay net.record.json"),
        ("net.record.json", "build --tuned net.record.json"),
        ("profile.json", "build --dump-passes dumps --dump-profile profile.json"),
        ("cost.json", "cost --against cost.json"),
        ("graph.ir", "opt graph.ir"),
        ("program.ir", "opt program.ir"),
        ("steps.json", "opt graph.ir --steps steps.json"),
    ],
)
def test_crlf_and_a_byte_order_mark_change_nothing_and_utf16_is_named(folder, file, command):
    def result():
        shutil.rmtree("build", ignore_errors=True)
        return mlnc(*command.split()).stdout, [each.read_bytes() for each in folder.glob("build/*.o")]

    expected = result()
    text = "\ufeff" + (folder / file).read_text().replace("\n", "\r\n")
    (folder / file).write_bytes(text.encode())
    assert result() == expected
    for encoding in ("utf-16-le", "utf-16-be"):
        (folder / file).write_bytes(text.encode(encoding))
        assert f"{file} is saved as UTF-16\n  note: save it as UTF-8" in mlnc(*command.split(), status=1).stderr


def test_an_extension_may_be_in_capitals(folder):
    expected = mlnc("cost", "--against", "cost.json").stdout
    (folder / "cost.json").rename("cost.JSON")
    assert mlnc("cost", "--against", "cost.JSON").stdout == expected.replace("cost.json", "cost.JSON")


@pytest.mark.parametrize(
    ("field", "typed", "meant"),
    [
        *(("dtype", typed, "f16") for typed in ("F16", "float16", "FP16", "half", "torch.float16", "np.float16")),
        *(("dtype", "BFloat16", "bf16"), ("dtype", "INT8", "i8"), ("dtype", "uint8", "u8"), ("dtype", "float", "f32")),
        *(("device", typed, "cuda") for typed in ("CUDA", "GPU", "cuda:0")),
        *(("device", "CPU", "cpu"), ("device", "cuda_sim", "cuda-sim")),
        *(("format", "Q8_0", "q8"), ("format", "Q4_K_M", "q4k"), ("format", "int4", "q4"), ("format", "FP16", "f16")),
    ],
)
def test_another_spelling_gets_ours_back(folder, field, typed, meant):
    advice = f'did you mean "{meant}"?'
    assert advice in mlnc("build", f"--{field}", typed, status=1).stderr
    table = {"dtype": "[policies.model]", "device": "[policies.model.backend]", "format": "[[policies.model.schemes]]"}
    (folder / "synps.toml").write_text(f'{MANIFEST}{table[field]}\n{field} = "{typed}"')
    assert advice in mlnc("build", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "status", "advice"),
    [
        ("--dump_passes d", 2, '"--dump-passes"'),
        ("--DTYPE f16", 2, '"--dtype"'),
        ("--emit LL", 2, "ll,asm,so"),
        ("--device cuda --cuda 8.0", 1, "sm_80"),
        ("--target x86_64-linux-gnu --cpu X86_64_V3", 1, '"x86-64-v3"'),
    ],
)
def test_a_misspelt_flag_gets_the_right_one_back(folder, flags, status, advice):
    assert advice in mlnc("build", *flags.split(), status=status).stderr


@pytest.mark.parametrize(
    ("setting", "start", "keys"),
    [
        ("[passes]\ndisable = ['?']", "the passes are", ["definitions", "pass"]),
        ("[[policies.model.schemes]]\nformat = '?'", "the built-in formats are", ["definitions", "format"]),
        ("[target]\ncuda = '?'", "the architectures are", ["properties", "target", "properties", "cuda"]),
    ],
)
def test_the_schema_suggests_the_words_that_the_compiler_knows(folder, setting, start, keys):
    """The parser takes any word for these, so test/manifest/schema_test.cpp cannot ask it."""
    rule = json.loads((TEST.parent / "lib/manifest/synps.schema.json").read_text())
    for key in keys:
        rule = rule[key]
    (folder / "synps.toml").write_text(MANIFEST + setting)
    known = re.search(f"{start} ([^;\n]*)", mlnc("build", "--device", "cuda-sim", status=1).stderr)
    assert rule["anyOf"][0]["enum"] == known[1].split(", ")
