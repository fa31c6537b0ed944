"""Flags whose values a script has lost, or that name the wrong file."""

import pytest
from command import build, mlnc


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("flag", ["--output", "--depfile", "--dump-passes", "--replay", "--tuned"])
def test_an_empty_path_is_refused_by_its_flag(package, flag):
    assert f"{flag}: the path is empty" in mlnc("build", package, flag, "", status=2).stderr


def test_other_empty_values_are_pointed_out(package):
    assert "warning: --top1 has an empty value" in mlnc("verify", package, "--top1", "").stderr
    artifact = build(package / "net.onnx", "--dim", "batch=1")
    assert "warning: --trace has an empty value" in mlnc("bench", artifact, "--runs", 1, "--trace", "").stderr
    assert mlnc("build", package, "--cache", "", "-q").stderr == ""


@pytest.mark.parametrize("words", [["-o", "--json"], ["--output=", "-q"]])
def test_a_flag_that_is_taken_for_a_value_is_pointed_out(package, words):
    assert f"warning: --output takes {words[1]} as its value" in mlnc("build", package, *words).stderr


def test_no_flag_overwrites_the_artifact(package):
    artifact = build(package / "net.onnx", "--dim", "batch=1")
    before = artifact.read_bytes()
    for command, flag in [("bench", "--trace"), ("run", "--save-state")]:
        assert f"{flag} would overwrite {artifact}" in mlnc(command, artifact, flag, artifact, status=1).stderr
    assert artifact.read_bytes() == before


@pytest.mark.parametrize(("depfile", "message"), [("out/", "is a folder"), ("out/./net.o", "would overwrite")])
def test_a_bad_depfile_stops_the_outputs(package, tmp_path, depfile, message):
    assert message in mlnc("build", package, "-o", "out", "--depfile", depfile, status=1).stderr
    assert not list((tmp_path / "out").iterdir())


def test_a_name_that_takes_a_function_of_the_c_library_is_pointed_out(package):
    assert "has a function sem_init too" in mlnc("build", package, "--name", "sem").stderr
    assert mlnc("build", package, "--name", "semantic").stderr == ""
