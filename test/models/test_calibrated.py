"""ResNet-18 calibrated to i8, as a package and as ONNX, against its own f32 answers on photographs."""

from pathlib import Path

import numpy as np
import pytest
from command import mlnc, run

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")

import timm  # noqa: E402
from huggingface_hub import hf_hub_download  # noqa: E402
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError  # noqa: E402
from PIL import Image, ImageOps  # noqa: E402

HUB = "timm/resnet18.a1_in1k"
PACKAGE = Path(__file__).parents[2] / "manifests/resnet18"
STAMPS = Path("/usr/share/tuxpaint/stamps")
SUBJECTS = ["animals", "food", "hobbies", "household", "plants", "vehicles"]
BATCH = 5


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
    """Tux Paint's stamps are photographs of single objects. Every tenth calibrates, and the others are returned.
    Plants are not, as ImageNet has next to no classes for them."""
    if not STAMPS.exists():
        pytest.skip("the photographs are in tuxpaint-stamps-default, which `tools/check --hub` installs")
    files = sorted(file for subject in SUBJECTS for file in (STAMPS / subject).rglob("*.png"))
    files = [file for file in files if "cartoon" not in file.parts and not file.stem.endswith("_mirror")]
    arrays = np.stack([prepared(file) for file in files])
    np.save(folder / "calibration.npy", arrays[::10, None])
    return arrays[[index % 10 != 0 and "plants" not in file.parts for index, file in enumerate(files)]]


def answers(model, pictures, folder, *flags):
    mlnc("build", model, "-o", folder, "--name", "model", "--dim", f"batch=..{BATCH}", *flags)
    batches = np.split(pictures, range(BATCH, len(pictures), BATCH))
    return np.concatenate([run(folder / "model.mln", [batch])[0] for batch in batches]).argmax(axis=1)


@pytest.fixture(scope="module")
def f32_answers(pictures, folder):
    try:
        hf_hub_download(HUB, "config.json")
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        pytest.skip(f"the Hugging Face hub does not give {HUB}: {error}")
    return answers(PACKAGE, pictures, folder)


def exported(folder):
    network = timm.create_model(f"hf-hub:{HUB}", pretrained=True).eval()
    options = {"input_names": ["image"], "dynamic_axes": {"image": {0: "batch"}}, "dynamo": False}
    torch.onnx.export(network, (torch.zeros(1, 3, 224, 224),), folder / "resnet18.onnx", **options)
    return folder / "resnet18.onnx"


@pytest.mark.parametrize("source", ["package", "onnx"])
def test_i8_keeps_the_answers_of_f32(source, pictures, f32_answers, folder):
    model = PACKAGE if source == "package" else exported(folder)
    got = answers(model, pictures, folder, "--dtype", "i8", "--calibration", folder / "calibration.npy")
    print(f"{np.sum(got == f32_answers)} of {len(pictures)} agree")
    assert len(pictures) >= 200
    assert np.mean(got == f32_answers) >= 0.95
    # 11.7 million weights, at a byte each.
    assert (folder / "model.mln").stat().st_size < 13e6
