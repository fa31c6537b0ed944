"""The code blocks of the README and the tutorial, run as written in a folder that stands for a built clone.

Only the README's first block is not run here: it has the scripts that .ci/run runs.
"""

import re
import shlex
import shutil

import numpy as np
import pytest
from command import BUILD, output
from hub import fetch
from manual.pages import blocks_of

from bench.mlnc import MANIFESTS, ROOT

SCRIPTS, OWN_MODEL, PACKAGE, APPLICATION = blocks_of(ROOT / "README.md")


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "build/bin").symlink_to(BUILD / "bin")
    (tmp_path / "manifests").symlink_to(MANIFESTS)
    return tmp_path


def shell(script, folder):
    """What the script prints. Each of its commands must succeed."""
    return output("bash", "-euo", "pipefail", "-c", script, cwd=folder)


def test_ci_runs_the_readmes_scripts():
    in_ci = {line.removesuffix(" --hub") for line in (ROOT / ".ci/run").read_text().splitlines()}
    scripts = {line.partition("#")[0].strip() for line in SCRIPTS.text.splitlines()}
    assert scripts == {"tools/quickstart", "tools/check"}
    assert scripts <= in_ci


def test_readme_with_a_model_file(clone):
    shutil.copy(ROOT / "test/compatibility/kept.onnx", clone / "net.onnx")
    assert "passed" in shell(OWN_MODEL.text, clone).splitlines()
    assert {"net.o", "net.h", "net.mln", "net.ptx"} <= {path.name for path in (clone / "out").iterdir()}
    assert (clone / "net.tuned.json").exists()


def test_readme_with_a_package(clone):
    fetch("timm/resnet18.a1_in1k")
    np.save(clone / "image.npy", np.zeros((1, 3, 224, 224), np.float32))
    assert "model.layer4.1.conv2" in shell(PACKAGE.text, clone)
    assert np.load(clone / "out/output_0.npy").shape == (1, 1000)
    assert (clone / "out/passes/index.html").exists()


def test_readme_with_an_application(clone):
    fetch("HuggingFaceTB/SmolLM2-135M-Instruct")
    assert "Paris" in shell(APPLICATION.text, clone)


def as_commands(block):
    """What a reader does with a block of the tutorial. Output ends in a NUL byte, so that it can be told apart."""
    if block.language == "sh":
        return block.text
    if block.language == "text":
        return "printf '\\0'\n"
    order = re.search(r"(Save this as|Add this to) `(.+)`:$", block.lead)
    assert order, f"the tutorial does not say what to do with this:\n{block.text}"
    return f"printf %s {shlex.quote(block.text)} {'>' if order[1] == 'Save this as' else '>>'} {order[2]}\n"


def test_tutorial(clone):
    """The lines of a `text` block must be printed, in that order, by the commands since the one before it."""
    blocks = blocks_of(ROOT / "docs/tutorial.md")
    *outputs, _ = shell("".join(map(as_commands, blocks)), clone).split("\0")
    shown = [block.text for block in blocks if block.language == "text"]
    assert shown
    for text, whole in zip(shown, outputs, strict=True):
        printed = iter(whole.splitlines())
        assert all(line in printed for line in text.splitlines()), f"expected:\n{text}\nin:\n{whole}"
