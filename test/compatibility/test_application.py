"""Applications that earlier releases built must keep running: their orchestration, provider, asset and graph.

Each folder whose name ends in -application holds what that release built of `mlnc new --application app`.
Never make one again with a later release.
"""

import json
import platform
from pathlib import Path

import pytest
from command import mlnc

pytestmark = pytest.mark.parametrize(
    "artifact", sorted(Path(__file__).parent.glob("*-application/app.mln")), ids=lambda path: path.parent.name
)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored code is for x86-64")
def test_it_answers_and_refuses_as_it_did(artifact):
    assert mlnc("run", artifact, "--text", "1 2 3", "--check-weights").stdout == "large"
    assert mlnc("run", artifact, "--text", "-5 0 1").stdout == "rising"
    assert "give three numbers" in mlnc("run", artifact, "--text", "1 2", status=1).stderr
    assert "must be numbers" in mlnc("run", artifact, "--text", "one", status=1).stderr


def test_it_can_be_inspected(artifact):
    parts = json.loads(mlnc("inspect", artifact, "--json").stdout)["application"]["parts"]
    assert [part["kind"] for part in parts] == ["orchestration", "orchestration", "provider", "asset"]
