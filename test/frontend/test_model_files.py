"""Files that people take for models: each gets its own cause, and what to do."""

import gzip
import io
import json
import pickle
import struct
import zipfile

import pytest
from command import mlnc, refusal


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("archive/data.pkl", pickle.dumps({}))
    return archive.getvalue()


def safetensors():
    """The length of its header starts with the byte that ONNX files start with."""
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode().ljust(0x108)
    return struct.pack("<Q", len(header)) + header + bytes(4)


IMPOSTORS = {
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer", "git lfs pull"),
    "empty": (b"", "it is empty", "again"),
    "html": (b"\n<!DOCTYPE html>\n<html></html>", "HTML page", "raw file"),
    "text": (b"Entry not found", "it is text", "binary"),
    "zip": (zipped(), "zip archive", "torch.onnx.export"),
    "pickle": (pickle.dumps({"w": 1}), "pickle", "torch.onnx.export"),
    "safetensors": (safetensors(), "safetensors", "[weights]"),
    "gguf": (b"GGUF\x03\0\0\0", "GGUF", "export"),
    "ort": (b"\x14\0\0\0ORTM\0\0", "ORT format", ".onnx file"),
    "gzip": (gzip.compress(b"model"), "gzip", "unpack"),
}


@pytest.mark.parametrize("name", ["model.onnx", "model.TFLITE"])
@pytest.mark.parametrize("kind", IMPOSTORS)
def test_impostor_is_named(tmp_path, kind, name):
    content, cause, advice = IMPOSTORS[kind]
    (tmp_path / name).write_bytes(content)
    message, note = refusal(tmp_path / name).splitlines()
    assert cause in message.removeprefix(f"error: {tmp_path}")
    assert advice in note
    assert mlnc("inspect", tmp_path / name, status=1).stderr.splitlines() == [message, note]


@pytest.mark.parametrize(("kind", "name"), [("zip", "net.pt"), ("safetensors", "net.safetensors"), ("lfs", "net.bin")])
def test_checkpoint_is_not_read_as_a_manifest(tmp_path, kind, name):
    (tmp_path / name).write_bytes(IMPOSTORS[kind][0])
    assert f"it is a {IMPOSTORS[kind][1]}" in refusal(tmp_path / name)


def test_flatbuffer_without_an_identifier(tmp_path):
    (tmp_path / "model.tflite").write_bytes(b"\x1c\0\0\0ABCD" + bytes(64))
    assert "TFL3" in refusal(tmp_path / "model.tflite")


def test_folders_and_missing_files(tmp_path):
    assert "cannot read" in refusal(tmp_path / "net.onnx")
    assert "there is no manifest" in refusal(tmp_path)
    (tmp_path / "net.onnx").mkdir()
    assert "it is a folder" in refusal(tmp_path / "net.onnx")
    assert f"name the model itself: {tmp_path}/net.onnx" in refusal(tmp_path)
    (tmp_path / "saved_model.pb").touch()
    assert "SavedModel" in refusal(tmp_path)
