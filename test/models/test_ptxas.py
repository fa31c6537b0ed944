"""NVIDIA's assembler must accept the PTX of every model, and keep the heavy kernels' values in registers."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from command import mlnc
from hub import fetch

from bench.mlnc import CASES, MANIFESTS

PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path=Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin"))
ARCHITECTURES = ["sm_80", "sm_90"]
HEAVY = re.compile("matmul|fully_connected|conv|attention")  # An entry's name starts with its kernel's.
PROPERTIES = re.compile(
    r"Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
)

pytestmark = pytest.mark.skipif(not PTXAS, reason="ptxas is not on PATH; `tools/check --hub` installs it")


def local_bytes(subject, architecture, *flags):
    """Builds and assembles. For each entry, gives the bytes of its stack frame, spill stores and spill loads."""
    with TemporaryDirectory() as folder:
        mlnc("build", subject, "-o", folder, "--name", "model", "--device", "cuda", "--cuda", architecture, *flags)
        ptx = Path(folder, "model.ptx")
        command = [PTXAS, "--verbose", "--gpu-name", architecture, ptx, "--output-file", ptx.with_suffix(".cubin")]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        entries = set(re.findall(r"\.entry (\w+)", ptx.read_text()))
    found = {name: list(map(int, sizes)) for name, *sizes in PROPERTIES.findall(done.stdout + done.stderr)}
    assert entries <= found.keys()
    return {name: found[name] for name in entries}


def check(subject, builds):
    """Each build is an architecture and flags. They run side by side."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda build: local_bytes(subject, *build), builds))
    for build, entries in zip(builds, results, strict=True):
        heavy = {name: sizes for name, sizes in entries.items() if HEAVY.search(name)}
        assert heavy, f"no product or convolution is among {sorted(entries)}"
        assert not {name: sizes for name, sizes in heavy.items() if any(sizes)}, build


def published_models():
    for rules_file in sorted(CASES.glob("models/*/case.json")):
        rules, case = json.loads(rules_file.read_text()), rules_file.parent
        if "refused" not in rules:
            yield pytest.param(next(case.glob("model.*")), rules["args"], id=case.name)


@pytest.mark.parametrize(("model", "flags"), list(published_models()))
def test_published_model(model, flags):
    check(model, [(architecture, *flags) for architecture in ARCHITECTURES])


def manifest(name, weights_from=None):
    """The folder of manifests/NAME. Skips the test if its weights are on a hub that cannot be reached."""
    plan = tomllib.loads((MANIFESTS / (weights_from or name) / "synps.toml").read_text())
    if repository := plan.get("weights", {}).get("hub"):
        fetch(repository, "model.safetensors")
    return MANIFESTS / name


# Each build of these writes hundreds of megabytes, so they get fewer.
LANGUAGE_MODELS = {
    "gpt2": [("sm_80", "--dtype", "f32")],
    "llama": [("sm_80", "--dtype", "f32"), ("sm_90", "--dtype", "f16")],
    "llama-q4": [("sm_80",)],
}


@pytest.mark.parametrize(
    "name", sorted({path.parent.name for path in MANIFESTS.glob("*/synps.toml")} - {*LANGUAGE_MODELS})
)
def test_manifest(name):
    builds = [(architecture, "--dtype", dtype) for architecture in ARCHITECTURES for dtype in ("f32", "f16")]
    check(manifest(name), [*builds, ("sm_75", "--dtype", "f16"), ("sm_75", "--dtype", "f32")])


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_language_model(name):
    check(manifest(name, weights_from=name.removesuffix("-q4")), LANGUAGE_MODELS[name])


@pytest.mark.parametrize("codec", ["f16", "q8"])
def test_attention_over_a_cache_in_a_format(codec, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "end_to_end/decoder/model.cpp", tmp_path)
    (tmp_path / "synps.toml").write_text(
        'package.name = "decoder"\nbuild.graph = { sources = ["model.cpp"], exports = ["graph"] }\n'
        "dimensions = { capacity = 2048, heads = 3, group = 3, size = 64, tokens.max = 256 }\n"
        f'[[policies."model".schemes]]\nupdate = "region"\nformat = "{codec}"\n'
    )
    check(tmp_path, [("sm_90", "--dtype", dtype) for dtype in ("f32", "f16")])
