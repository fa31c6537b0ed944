"""Fixtures for the tests that build the example models and compare them with what they should compute."""

from pathlib import Path

import pytest

from bench import mlnc


def pytest_collection_modifyitems(items):
    """These files take the longest, so they start first, and the workers finish together."""
    items.sort(key=lambda item: item.path.parent != Path(__file__).parent)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds manifests/NAME into a new folder, and returns the artifact."""
    return lambda name: mlnc.build(name, tmp_path_factory.mktemp(name))
