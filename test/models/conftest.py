"""Fixtures for the tests that build the example models and compare them with what they should compute."""

import pytest

from bench import mlnc


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds manifests/NAME into a new folder, and returns the artifact."""
    return lambda name: mlnc.build(name, tmp_path_factory.mktemp(name))
