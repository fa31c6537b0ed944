"""manifests/digits, built once, on images that it was not trained on and from the quickstart's C program."""

import subprocess

import numpy as np
import pytest

import dataset
from bench import mlnc

FOLDER = mlnc.MANIFESTS / "digits"
PICTURE = "........\n" * 8


@pytest.fixture(scope="module")
def artifact(build):
    return build("digits")


@pytest.fixture(scope="module")
def classify(artifact):
    """Runs classify.c, linked with nothing but the object, on a file of pictures."""
    folder = artifact.parent
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{folder}"]
    subprocess.run(["cc", *flags, FOLDER / "classify.c", folder / "digits.o", "-o", folder / "classify"], check=True)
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
