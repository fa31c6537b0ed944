"""Artifacts whose entrypoint is a native provider, built from a manifest and run in a session."""

import re

import mln
import numpy as np
import pytest
from command import mlnc

from bench.mlnc import MANIFESTS, ROOT

GREETER = f"""
[build.native]
toolchain = "cpp"
sources = ["{ROOT}/test/application/providers/greeter.cpp"]
exports = ["forward", "greet"]

[toolchain.cpp.native]
flags = ["-O0"]

[assets]
greeting = "greeting.txt"
"""


def build(folder, sections, status=0):
    (folder / "synps.toml").write_text(f'[package]\nname = "app"\nversion = "1.0.0"\n{sections}')
    (folder / "greeting.txt").write_text("Hello, ")
    done = mlnc("build", folder, status=status)
    return done.stderr if status else mln.Session(folder / "build/app.mln", threads=1)


def test_an_entrypoint_without_a_graph(tmp_path):
    session = build(tmp_path, GREETER)
    pieces = []
    assert session.invoke("abc", on_emit=pieces.append) == b"abc"
    assert pieces == [b"a", b"b", b"c"]
    assert session.invoke("you", "app.greet") == b"Hello, you"

    session.invoke("a", "app.remember")
    with pytest.raises(mln.Error, match=r"app\.misbehave failed"):
        session.invoke("x", "app.misbehave")
    assert "raised" not in session.values
    assert session.invoke("b", "app.remember") == b"ab"
    session.restore_state(session.save_state())
    assert session.invoke("c", "app.remember") == b"c"
    session.reset()
    assert session.invoke("d", "app.remember") == b"d"

    with pytest.raises(mln.Error) as caught:
        session.invoke("abc", on_emit=lambda _: session.cancel())
    assert caught.value.status == mln.Status.CANCELLED
    with pytest.raises(mln.Error, match=r'did you mean "app\.greet"'):
        session.invoke("", "app.gret")


def test_an_entrypoint_that_drives_a_graph(tmp_path):
    (tmp_path / "best.cpp").write_text("""
        #include <mln/sdk/native.hpp>

        PUBLISH(forward, [](Mln::Sdk::Native::Call& call, const Mln::Buffer& picture) {
            const Mln::Buffer logits = call.invoke("model.forward", picture);
            const auto scores = logits.values<float>();
            return Mln::Buffer(std::to_string(std::ranges::max_element(scores) - scores.begin()));
        })""")
    session = build(
        tmp_path,
        f"""
        [build.graph]
        sources = ["{MANIFESTS}/digits/src/model.cpp"]
        exports = ["graph"]
        [weights]
        path = "{MANIFESTS}/digits/weights.safetensors"
        [dimensions]
        batch = 1
        [build.native]
        toolchain = "cpp"
        sources = ["best.cpp"]
        exports = ["forward"]""",
    )
    pictures = np.eye(8, dtype=np.float32).reshape(8, 1, 1, 8, 1).repeat(8, axis=4)
    expected = [session.run([each]).popitem()[1].argmax() for each in pictures]
    assert len(set(expected)) > 1
    assert [int(session.invoke(each)) for each in pictures] == expected
    with pytest.raises(mln.Error, match=r"app\.forward failed") as caught:
        session.invoke(b"123")
    assert caught.value.status == mln.Status.WRONG_SIZE


def test_a_misspelt_export_is_shown_in_the_manifest(tmp_path):
    message = build(tmp_path, GREETER.replace('"greet"', '"gret"'), status=1)
    assert re.search(r'synps.toml:8:\d+: error: provider "app" does not publish "gret"', message)
    assert 'did you mean "greet"?' in message


def test_the_examples_in_the_manual(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/providers.md").read_text(), re.DOTALL))
    (tmp_path / "src").mkdir()
    (tmp_path / "src/text.cpp").write_text(blocks["cpp"])
    (tmp_path / "reverse.c").write_text(blocks["c"].replace('"reverse"', '"forward"'))
    in_c = '[build.native.mirror]\ntoolchain = "c"\nsources = ["reverse.c"]\nexports = ["forward"]\n'
    session = build(tmp_path, blocks["toml"] + in_c)
    assert session.invoke("you", "text.greet") == b"Hello, you"
    assert [session.invoke("", "text.count") for _ in range(2)] == [b"1", b"2"]
    assert session.invoke("abc") == b"cba"
