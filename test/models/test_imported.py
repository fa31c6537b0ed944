"""ONNX models from the hub, and exports of pretrained models, against ONNX Runtime."""

import numpy as np
import pytest
from command import assert_close, mlnc, result_of, run
from hub import fetch

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")

import onnxruntime  # noqa: E402
from models.exported import MINILM, SUBJECTS, export, padded_sentences  # noqa: E402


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
    fetch(subject.repository)
    for outputs, expected in results(export(name, exporter), subject.flags(), subject.inputs(), tmp_path):
        assert_close(outputs, expected, 1e-4)
    for large in ("model.o", "model.mln"):
        (tmp_path / large).unlink()


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
def test_resnet_keeps_only_the_transpose_of_its_input(exporter, tmp_path):
    fetch(SUBJECTS["resnet50"].repository)
    report = result_of("build", export("resnet50", exporter), "-o", tmp_path)
    kernels = [call["kernel"] for call in report["entrypoints"][0]["calls"]]
    assert [position for position, kernel in enumerate(kernels) if "transpose" in kernel] == [0]


def minilm_results(file, batches, folder):
    calls = [padded_sentences("sentence-transformers/all-MiniLM-L6-v2", lengths) for lengths in batches]
    for inputs in calls:
        inputs["token_type_ids"] = np.zeros_like(inputs["input_ids"])
    flags = ["--dim", "batch_size=..8", "--dim", "sequence_length=..512"]
    return list(results(fetch(MINILM, file), flags, calls, folder))


def distance(outputs, expected):
    return np.linalg.norm(outputs[0] - expected[0]) / np.linalg.norm(expected[0])


def test_published_minilm_matches_onnx_runtime(tmp_path):
    for outputs, expected in minilm_results("onnx/model.onnx", [[1], [9, 5], [40, 3, 17], range(1, 60, 8)], tmp_path):
        assert_close(outputs, expected, 1e-4)


def test_quantised_minilm_matches_onnx_runtime(tmp_path):
    """It quantises activations as it runs. Once the last bit of a float tips one code over, the later layers amplify
    that, so that even ONNX Runtime's own optimisation levels disagree. That is rare only in short inputs."""
    short, long = [[1], [2], [3], [4], [2, 1], [3, 1], [1, 2]], [[40, 3, 17], range(1, 60, 8)]
    quantised = minilm_results("onnx/model_quantized.onnx", short + long, tmp_path)
    assert np.median([distance(*pair) for pair in quantised[: len(short)]]) < 1e-5
    for (ours, theirs), (_, exact) in zip(
        quantised, minilm_results("onnx/model.onnx", short + long, tmp_path), strict=True
    ):
        assert distance(ours, theirs) < distance(theirs, exact)
        assert distance(ours, exact) < 1.1 * distance(theirs, exact)
