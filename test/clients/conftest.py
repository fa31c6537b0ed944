"""The artifacts that the clients' tests call, all from the sources in this folder."""

import json
from pathlib import Path

import pytest
from command import mlnc


def source(name):
    return json.dumps([str(Path(__file__).with_name(name))])


GRAPH = f"""
build.graph = {{ sources = {source("graph.cpp")}, exports = ["graph"] }}
dimensions = {{ rows = {{ max = 100000 }}, count = {{ max = 70000 }} }}
"""
ORCHESTRATION = f"build.orchestration.sources = {source('application.cpp')}\n"
PROVIDER = f'build.native.text = {{ sources = {source("provider.cpp")}, exports = ["reverse"] }}\n'
ASSETS = 'assets."greeting.txt" = "greeting.txt"\n'


def built(tmp_path_factory, tables):
    folder = tmp_path_factory.mktemp("package")
    (folder / "synps.toml").write_text(f'package.name = "subject"\n{tables}')
    (folder / "greeting.txt").write_text("hello")
    mlnc("build", folder, "-O0")
    return folder / "build" / "subject.mln"


@pytest.fixture(scope="session")
def graph_only(tmp_path_factory):
    return built(tmp_path_factory, GRAPH)


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    return built(tmp_path_factory, GRAPH + ORCHESTRATION + PROVIDER + ASSETS)


@pytest.fixture(scope="session")
def graphless(tmp_path_factory):
    return built(tmp_path_factory, ORCHESTRATION)
