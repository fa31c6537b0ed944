"""The benchmark of calls, without its times."""

import pytest
from command import assert_close

pytest.importorskip("onnxruntime", reason="this test needs ONNX Runtime, which `tools/check --hub` installs")
pytest.importorskip("mln", reason="the build left the Python package out")

from bench.calls.callers import Tiny


def test_every_caller_gives_the_models_answer(tmp_path):
    tiny = Tiny(tmp_path)
    with tiny.callers(threads=1) as callers:
        assert_close([caller(3) for caller in callers.values()], [tiny.expected] * 7)
