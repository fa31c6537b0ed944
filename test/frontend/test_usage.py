"""Command lines as people mistype them: each gets told what to do."""

import pytest
from command import mlnc


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("buld net.onnx", 'did you mean "build"?'),
        ("net.onnx", "the commands are build, inspect"),
        ("build net.onnx --dims n=1", 'did you mean "--dim"?'),
        ("build net.onnx --shape x=1 3 8", 'the word "3" belongs to no flag'),
        ("build net.onnx -O2", "without -O, mlnc optimises"),
    ],
)
def test_wrong_usage(words, message):
    assert message in mlnc(*words.split(), status=2).stderr


def test_misspelt_file(tmp_path):
    (tmp_path / "net.onnx").touch()
    assert f'did you mean "{tmp_path}/net.onnx"?' in mlnc("build", tmp_path / "net.onxx", status=1).stderr
