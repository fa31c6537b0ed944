"""Ninja, Make and CMake run mlnc when an input has changed, and only then. Bazel's command works in its sandbox."""

import os
import platform
import re
import subprocess
import time
from pathlib import Path

import pytest
from command import BUILD, mlnc, output

from bench.mlnc import PROGRAM, ROOT

ODD_NAMES = ["o'clock & co", "a=b", "c: d", "50%", "[1]*?", "copy (1)", "(2) copy", "a|b", "x;touch ran;", "é~@!{}"]


@pytest.fixture(autouse=True)
def _mlnc_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}")


def documented(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/pipelines.md").read_text(), re.S)[1]


class Tool:
    """A build command, and a file that each run of mlnc writes anew."""

    def __init__(self, command, folder, written):
        self.command, self.folder, self.output = command, folder, folder / written

    def runs_mlnc(self):
        before = self.output.exists() and self.output.stat().st_mtime_ns
        subprocess.run(self.command, cwd=self.folder, check=True)
        time.sleep(0.02)  # A file's time is that of the kernel's last tick.
        return self.output.stat().st_mtime_ns != before

    def expect_one_run(self, cause):
        assert (self.runs_mlnc(), self.runs_mlnc()) == (True, False), cause

    def expect_to_follow(self, package):
        self.expect_one_run("the first build")
        (package / "unread.txt").touch()
        assert not self.runs_mlnc()
        for name in ("synps.toml", "net.onnx", "data/labels.txt"):
            (package / name).touch()
            self.expect_one_run(name)
        (package / "data/new.txt").write_text("new")
        self.expect_one_run("a new asset")
        (package / "data/labels.txt").unlink()
        self.expect_one_run("a removed asset")


@pytest.fixture(params=["ninja", "make"])
def tool(request, tmp_path, monkeypatch):
    """The documented rules, which build the package net in their own folder."""
    monkeypatch.delenv("MLN_BUILD_CACHE", raising=False)
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path / "cache"))
    folder = tmp_path / "my #1 $model é"
    folder.mkdir()
    (folder / {"ninja": "build.ninja", "make": "Makefile"}[request.param]).write_text(documented(request.param))
    return Tool([request.param], folder, "out/net.report.json")


def test_documented_rules_follow_each_input(tool, make_package):
    tool.expect_to_follow(make_package(tool.folder / "net"))
    assert not (tool.folder / "out/net.d.links").exists()


def test_any_name_is_followed_and_none_is_run(tool, make_package):
    package = make_package(tool.folder / "net")
    for name in ODD_NAMES:
        (package / "data" / name).write_text(name)
    tool.expect_one_run("the first build")
    for name in ODD_NAMES:
        (package / "data" / name).touch()
        tool.expect_one_run(name)
    assert not (tool.folder / "ran").exists()


def test_tuned_file_is_noticed_when_it_comes(tool, make_package):
    package = make_package(tool.folder / "net", '[passes]\ntuned = "net.tuned.json"\n')
    tool.expect_one_run("the first build")
    (package / "net.tuned.json").write_bytes((tool.folder / "out/net.record.json").read_bytes())
    tool.expect_one_run("the tuned file")


def test_targets_are_the_outputs_or_those_given(package, monkeypatch):
    monkeypatch.chdir(package)
    mlnc("build", "--depfile", "new/net.d")
    outputs = [f"build/net.{suffix}" for suffix in ("o", "h", "mln", "record.json", "report.json")]
    assert Path("new/net.d").read_text().startswith(" ".join(outputs) + ": \\\n")
    mlnc("build", "--depfile", "net.d", "--depfile-target", "a b", "--depfile-target", "#$")
    assert Path("net.d").read_text().startswith("a\\ b \\#$$: \\\n")


def test_refusals_leave_the_depfile_and_the_inputs_as_they_were(package, monkeypatch):
    monkeypatch.chdir(package)
    mlnc("build", "--depfile", "net.d")
    kept = {name: Path(name).read_bytes() for name in ("net.d", "synps.toml", "build/net.o")}
    assert "cannot name" in mlnc("build", "--depfile", "net.d", "-o", "a;b", status=1).stderr
    mlnc("build", "--depfile", "net.d", "--dim", "batch=x", status=1)
    for name in ("synps.toml", "build/net.o"):
        for targets in ([], ["--depfile-target", "stamp"]):
            assert "would overwrite" in mlnc("build", "--depfile", name, *targets, status=1).stderr
    assert {name: Path(name).read_bytes() for name in kept} == kept


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the documented rule names an x86-64 CPU")
def test_documented_genrule_works_on_links_and_writes_only_its_outputs(tmp_path):
    workspace, sandbox = tmp_path / "workspace", tmp_path / "sandbox"
    mlnc("new", workspace / "net")
    sources = set(workspace.rglob("*"))
    for name in ("net/synps.toml", "net/src/model.cpp", "net/weights.safetensors"):
        (sandbox / name).parent.mkdir(parents=True, exist_ok=True)
        (sandbox / name).symlink_to(workspace / name)
    command = re.search(r'cmd = "(.*)"', documented("starlark"))[1]
    command = re.sub(r"\$\(location (.*?)\)", r"\1", command).replace("$(RULEDIR)", "bazel-out/bin")
    output("bash", "-ec", command, cwd=sandbox, env={"PATH": os.environ["PATH"]})
    assert {"net.o", "net.h", "net.mln"} <= {path.name for path in (sandbox / "bazel-out/bin").iterdir()}
    assert set(workspace.rglob("*")) == sources

    (sandbox / "net/weights.safetensors").unlink()
    done = mlnc("build", sandbox / "net/synps.toml", status=1)
    assert "weights.safetensors" in done.stderr, "an input that is not declared is not found beside the link's target"


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_function(generator, make_package, tmp_path):
    source, binary = tmp_path / "my é project", tmp_path / "my build"
    package = make_package(source / "net #1 $x")
    (source / "main.c").write_text('#include "my_net.h"\nint main(void) { return MY_NET_DIM_BATCH_MAX; }\n')
    (source / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(app C)
        find_package(mln REQUIRED)
        add_subdirectory(models)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE my-net)
        file(GENERATE OUTPUT paths.txt CONTENT "$<TARGET_PROPERTY:loaded,MLN_ARTIFACT>")""")
    (source / "models").mkdir()
    (source / "models/CMakeLists.txt").write_text(f"""
        mln_add_model(my-net [[../{package.name}]] OPTIONS --dim batch=1..${{BATCH}} -O0)
        add_custom_command(OUTPUT made.onnx COMMAND cp "{ROOT}/test/compatibility/kept.onnx" made.onnx)
        mln_add_model(loaded ${{CMAKE_CURRENT_BINARY_DIR}}/made.onnx ARTIFACT_ONLY OPTIONS --dim batch=1 -O0)""")

    def configure(batch):
        options = [f"-DCMAKE_PREFIX_PATH={BUILD}", f"-DBATCH={batch}"]
        subprocess.run(["cmake", "-G", generator, "-S", source, "-B", binary, *options], check=True)

    configure(batch=3)
    tool = Tool(["cmake", "--build", ".", "--parallel", "2"], binary, "models/mln/my-net/my_net.report.json")
    tool.expect_to_follow(package)
    assert subprocess.run([binary / "app"], check=False).returncode == 3
    mlnc("inspect", (binary / "paths.txt").read_text())
    configure(batch=5)
    tool.expect_one_run("other options")
    assert subprocess.run([binary / "app"], check=False).returncode == 5
