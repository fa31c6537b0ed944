"""ResNet-18 calibrated to i8, as a package and as ONNX, against its own f32 answers on photographs."""

from pathlib import Path

import numpy as np
import pytest
from command import mlnc
from hub import fetch

from bench.mlnc import MANIFESTS

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")

import timm  # noqa: E402
from PIL import Image, ImageOps  # noqa: E402

HUB = "timm/resnet18.a1_in1k"
PACKAGE = MANIFESTS / "resnet18"
STAMPS = Path("/usr/share/tuxpaint/stamps")
SUBJECTS = ["animals", "food", "hobbies", "household", "plants", "vehicles"]


def prepared(file):
    """The whole object on white, normalised as in training."""
    cutout = Image.open(file).convert("RGBA")
    picture = Image.alpha_composite(Image.new("RGBA", cutout.size, "white"), cutout).convert("RGB")
    pixels = np.asarray(ImageOps.pad(picture, (224, 224), color="white")) / 255
    return ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1).astype(np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("calibrated")


@pytest.fixture(scope="module")
def pictures(folder):
    """Tux Paint's stamps are photographs of single objects. Every tenth calibrates, and the others are returned."""
    if not STAMPS.exists():
        pytest.skip("the photographs are in tuxpaint-stamps-default, which `tools/check --hub` installs")
    files = sorted(file for subject in SUBJECTS for file in (STAMPS / subject).rglob("*.png"))
    files = [file for file in files if "cartoon" not in file.parts and not file.stem.endswith("_mirror")]
    arrays = np.stack([prepared(file) for file in files])
    np.save(folder / "calibration.npy", arrays[::10, None])
    return np.delete(arrays, np.s_[::10], axis=0)


def logits_of(model, pictures, folder, *flags):
    mlnc("build", model, "-o", folder, "--name", "model", "--dim", f"batch=..{len(pictures)}", "--jobs", 1, *flags)
    np.save(folder / "pictures.npy", pictures)
    mlnc("run", folder / "model.mln", "-i", folder / "pictures.npy", "-o", folder, "--threads", 1)
    return np.load(folder / "output_0.npy")


def i8_logits_of(model, pictures, folder):
    logits = logits_of(model, pictures, folder, "--dtype", "i8", "--calibration", folder / "calibration.npy")
    # 11.7 million weights, at a byte each.
    assert (folder / "model.mln").stat().st_size < 13e6
    return logits


def root_mean_square(values):
    return np.sqrt(np.mean(values**2))


@pytest.fixture(scope="module")
def f32_logits(pictures, folder):
    fetch(HUB)
    return logits_of(PACKAGE, pictures, folder)


@pytest.fixture(scope="module")
def i8_logits(pictures, f32_logits, folder):
    return i8_logits_of(PACKAGE, pictures, folder)


def test_i8_keeps_the_answers_of_f32(i8_logits, f32_logits):
    agrees = i8_logits.argmax(axis=1) == f32_logits.argmax(axis=1)
    error = root_mean_square(i8_logits - f32_logits)
    print(f"{agrees.sum()} of {len(agrees)} agree, and the logits are off by {error:.3f}")
    assert len(agrees) == 250
    assert error < 0.12
    assert agrees.mean() >= 0.95


def test_an_onnx_export_is_as_close_as_the_package(pictures, i8_logits, f32_logits, folder):
    network = timm.create_model(f"hf-hub:{HUB}", pretrained=True).eval()
    options = {"input_names": ["image"], "dynamic_axes": {"image": {0: "batch"}}, "dynamo": False}
    torch.onnx.export(network, (torch.zeros(1, 3, 224, 224),), folder / "resnet18.onnx", **options)
    few = np.s_[::25]
    error = root_mean_square(i8_logits_of(folder / "resnet18.onnx", pictures[few], folder) - f32_logits[few])
    assert error == pytest.approx(root_mean_square(i8_logits[few] - f32_logits[few]), rel=0.3)
