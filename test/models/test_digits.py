"""manifests/digits, built once, on images that it was not trained on and from the quickstart's C program."""

import os
import subprocess
from pathlib import Path

import command
import numpy as np
import pytest

import dataset
from bench import mlnc

FOLDER = mlnc.MANIFESTS / "digits"
STRICT_C = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
PICTURE = "........\n" * 8


@pytest.fixture(scope="module")
def artifact(build):
    return build("digits")


@pytest.fixture(scope="module")
def classify(artifact):
    """Runs classify.c, linked with nothing but the object, on a file of pictures."""
    folder = artifact.parent
    sources = [FOLDER / "classify.c", folder / "digits.o"]
    subprocess.run([*STRICT_C, f"-I{folder}", *sources, "-o", folder / "classify"], check=True)
    return lambda samples: subprocess.run([folder / "classify", samples], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("batch", [1, 7, 256])
def test_scores_97_percent_on_held_out_images(artifact, batch):
    digits = dataset.held_out()
    batches = np.split(digits.images, range(batch, len(digits.images), batch))
    logits = np.concatenate([mlnc.run(artifact, {"image": images})[0] for images in batches])
    assert logits.shape == (360, 10)
    assert np.mean(logits.argmax(1) == digits.labels) >= 0.97


def test_no_held_out_image_is_trained_on():
    held_out = {image.tobytes() for image in dataset.held_out().images}
    assert held_out.isdisjoint(image.tobytes() for image in dataset.training().images)


def test_c_program_classifies_the_samples(classify):
    result = classify(FOLDER / "samples.txt")
    assert result.returncode == 0, result.stderr
    answers = [word for word in result.stdout.split() if word.isdigit()]
    assert answers == list("0123456789")


def test_cuda_program_classifies_the_samples_on_the_simulator(tmp_path):
    headers = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
    if not (headers / "cuda.h").exists():
        pytest.skip("this needs the CUDA toolkit's cuda.h; set CUDA_HOME")
    mock = command.BUILD / "mock"
    command.mlnc("build", FOLDER, "--device", "cuda-sim", "-o", tmp_path)
    sources = [FOLDER / "classify_cuda.c", tmp_path / "digits.o", mock / "libcuda.so.1"]
    flags = [f"-I{tmp_path}", "-isystem", headers, f"-Wl,-rpath,{mock}"]
    subprocess.run([*STRICT_C, *flags, *sources, "-o", tmp_path / "classify"], check=True)
    printed = subprocess.check_output([tmp_path / "classify", FOLDER / "samples.txt"], text=True)
    assert [word for word in printed.split() if word.isdigit()] == list("0123456789")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("", "no pictures", id="empty"),
        pytest.param("// note\n....\n", "samples.txt:2: error: a row", id="short row"),
        pytest.param("...x....\n", "samples.txt:1: error: a row", id="unknown shade"),
        pytest.param(PICTURE + "........\n", "last picture", id="short picture"),
        pytest.param(PICTURE * 257, "more than 256", id="too many"),
    ],
)
def test_c_program_refuses_bad_pictures(classify, tmp_path, text, message):
    samples = tmp_path / "samples.txt"
    samples.write_text(text)
    result = classify(samples)
    assert result.returncode == 1
    assert message in result.stderr
