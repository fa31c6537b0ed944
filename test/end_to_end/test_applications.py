"""What `mlnc build`, `inspect` and `verify` make of a manifest with an application."""

import json
import shutil
import tarfile

import numpy as np
import pytest
from command import assert_close, mlnc, result_of, run

HEAD = '[package]\nname = "other"\n'
DEPLOYMENT = HEAD + '[dependencies]\napp = { path = "../app" }\n[entrypoint]\npackage = "app"\n'
PROVIDER = HEAD + '[build.native.text]\nsources = ["../app/src/text.cpp"]\nexports = ["parse"]\n'


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("applications") / "app"
    mlnc("new", "--application", folder)
    mlnc("build", folder)
    return folder


@pytest.fixture
def beside(app, request):
    """Writes a manifest into a folder beside the application's."""

    def write(text):
        folder = app.parent / request.node.name
        folder.mkdir(exist_ok=True)
        (folder / "synps.toml").write_text(text)
        return folder

    return write


def answer(artifact, text):
    return mlnc("run", artifact, "--text", text).stdout


def test_new_application_takes_text_and_gives_text(app):
    assert [answer(app / "build/app.mln", text) for text in ["1 2 3", "-5 0 1 "]] == ["large", "rising"]
    assert "must be numbers" in mlnc("run", app / "build/app.mln", "--text", "1 x", status=1).stderr


def test_report_and_inspect_list_the_members(app):
    with tarfile.open(app / "build/app.mln") as archive:
        members = archive.getmembers()[3:]
    names = ["orchestration.wasm", "orchestration.so", "native/text.so", "assets/labels.txt"]
    assert [member.name for member in members] == names
    report = json.loads((app / "build/app.report.json").read_text())
    assert report["application"]["entry"] == "orchestration"
    assert [part["bytes"] for part in report["application"]["parts"]] == [member.size for member in members]
    found = result_of("inspect", app / "build/app.mln")
    assert found["application"] == report["application"]
    assert found["entrypoints"][0]["logical_name"] == "model.forward"
    for subject in [app, app / "build/app.mln"]:
        text = mlnc("inspect", subject).stdout
        assert "a call starts at the orchestration" in text
        assert "labels.txt" in text


def test_another_folder_and_cache_give_the_same_bytes(app, tmp_path, monkeypatch):
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path / "cache"))
    copy = shutil.copytree(app, tmp_path / "some where", ignore=shutil.ignore_patterns("build"))
    mlnc("build", copy, "--jobs", 1)
    for file in (app / "build").iterdir():
        assert (copy / "build" / file.name).read_bytes() == file.read_bytes(), file.name


def test_verify_checks_the_graph_and_writes_the_whole(app, tmp_path):
    mlnc("verify", app, "-o", tmp_path)
    assert (tmp_path / "app.mln").read_bytes() == (app / "build/app.mln").read_bytes()


def test_a_deployment_replaces_assets_and_calibrates(beside):
    folder = beside(DEPLOYMENT + '[assets]\n"labels.txt" = "german.txt"\n')
    (folder / "german.txt").write_text("groß\nsteigend\n", encoding="utf-8")
    np.save(folder / "sample.npy", np.float32([[1, 2, 3], [-5, 0, 1]]))
    mlnc("build", folder, "--dtype", "i8", "--calibration", folder / "sample.npy")
    assert answer(folder / "build/other.mln", "1 2 3") == "groß"


def test_the_entrypoint_can_be_the_graph(beside):
    folder = beside(DEPLOYMENT.replace('package = "app"', 'package = "app:graph"'))
    mlnc("build", folder)
    assert_close(run(folder / "build/other.mln", [np.float32([[1, 2, 3]])]), [np.float32([[6.5, 1.5]])])


def test_without_a_graph_there_is_only_the_artifact(beside):
    folder = beside(PROVIDER + '[entrypoint]\npackage = "other:parse"\n')
    assert "--dtype has no effect" in mlnc("build", folder, "--dtype", "f16").stderr
    assert sorted(file.name for file in (folder / "build").iterdir()) == ["other.mln", "other.report.json"]
    number = float(np.frombuffer(b"text", np.float32)[0])
    assert answer(folder / "build/other.mln", repr(number)) == "text"
    assert "a call starts at text.parse" in mlnc("inspect", folder / "build/other.mln").stdout
    for name in ("other.o", "other.record.json"):
        (folder / "build" / name).touch()
    assert "still has other.record.json, other.o from a build with a graph" in mlnc("build", folder).stderr
    assert "this command is for graphs" in mlnc("verify", folder, status=1).stderr
    beside(PROVIDER + '[policies."model"]\ndtype = "f16"\n')
    assert 'policy "model" is for a graph' in mlnc("build", folder, status=1).stderr


def test_a_call_of_providers_with_no_forward_is_told_to_name_a_function(beside):
    folder = beside(PROVIDER)
    mlnc("build", folder)
    message = mlnc("run", folder / "build/other.mln", "--text", "1", status=1).stderr
    assert "other has no entrypoint, so a call must name one" in message
    assert 'it has "text.parse"' in message


def test_a_microcontroller_cannot_run_orchestration(app, tmp_path):
    message = mlnc("build", app, "--target", "thumbv7em-none-eabihf", "-o", tmp_path / "out", status=1).stderr
    assert "orchestration runs in the runtime, which needs Linux" in message
    assert not (tmp_path / "out").exists()


def test_a_budget_counts_the_whole_artifact(beside):
    folder = beside(DEPLOYMENT)
    mlnc("build", folder)
    size = (folder / "build/other.mln").stat().st_size
    message = mlnc("build", beside(f"{DEPLOYMENT}[budget]\nsize = {size - 1}\n"), status=1).stderr
    assert f"({size}), and the limit" in message
    assert ", assets " in message
    assert ", orchestration and providers " in message
    assert "over budget.operations" in mlnc("build", beside(DEPLOYMENT + "[budget]\noperations = 1\n"), status=1).stderr


def test_without_a_graph_a_budget_has_only_a_size(beside):
    message = mlnc("build", beside(PROVIDER + '[budget]\nsize = "1 kB"\n'), status=1).stderr
    assert "other.mln is over budget.size" in message
    assert "mlnc cost" not in message
    assert "budget.memory is for a graph" in mlnc("build", beside(PROVIDER + "[budget]\nmemory = 1\n"), status=1).stderr
