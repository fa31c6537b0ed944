"""ONNX models from the hub, and exports of pretrained models, against ONNX Runtime."""

import json

import numpy as np
import pytest
from command import assert_close, mlnc, run

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")

import onnxruntime  # noqa: E402
from huggingface_hub import hf_hub_download  # noqa: E402
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError  # noqa: E402
from models.exported import SUBJECTS, export, padded_sentences  # noqa: E402

MINILM = "Xenova/all-MiniLM-L6-v2"


def fetch(repository, file):
    try:
        return hf_hub_download(repository, file)
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        pytest.skip(f"the Hugging Face hub does not give {repository}: {error}")


def results(model, flags, calls, folder):
    """Builds once, and gives mlnc's and ONNX Runtime's outputs for each dictionary of inputs."""
    mlnc("build", model, "-o", folder, "--name", "model", *flags)
    session = onnxruntime.InferenceSession(model)
    for inputs in calls:
        ordered = [inputs[port.name] for port in session.get_inputs()]
        yield run(folder / "model.mln", ordered), session.run(None, inputs)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", SUBJECTS)
def test_export_matches_onnx_runtime(name, exporter, tmp_path):
    subject = SUBJECTS[name]
    fetch(subject.repository, "config.json")
    for outputs, expected in results(export(name, exporter), subject.flags(), subject.inputs(), tmp_path):
        assert_close(outputs, expected, 1e-4)
    for large in ("model.o", "model.mln"):
        (tmp_path / large).unlink()
