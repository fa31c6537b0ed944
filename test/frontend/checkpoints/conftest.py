"""One package, compiled once, that the tests point at checkpoints of their own."""

from pathlib import Path

import pytest

MANIFEST = f"""
[package]
name = "probe"
version = "0.1.0"
[build.graph]
toolchain = "cpp"
sources = ["{Path(__file__).parent / "probe.cpp"}"]
exports = ["graph"]
"""


@pytest.fixture
def manifest(tmp_path, tmp_path_factory, monkeypatch):
    """Writes the manifest, whose weights are its own folder unless `rest` says otherwise."""
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "probe-cache"))

    def write(rest='[weights]\npath = "."'):
        (tmp_path / "synps.toml").write_text(MANIFEST + rest)
        return tmp_path / "synps.toml"

    return write
