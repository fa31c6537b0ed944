"""An installed copy works wherever it is moved, and needs neither the sources nor the build folder."""

import json
import re
import shutil
import subprocess
import tarfile

from command import BUILD, output
from installed import answer_of, answer_through_pkg_config, files_in, install, needs_x86, try_out

from bench.mlnc import ROOT, version


def places_in(content):
    """Which of the sources, the build folder and the first prefix these bytes name. lib/mlnc/ does not name /mlnc."""
    trees = [re.escape(bytes(tree) + b"/") for tree in (ROOT, BUILD.resolve())]
    patterns = [b"%b(?<![a-z]%b)[ -~]*" % (tree, tree) for tree in trees] + [b"first place"]
    return [place for pattern in patterns for place in re.findall(pattern, content)]


def configure_project(prefix, folder, components):
    options = ["-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCOMPONENTS={components}"]
    return ["cmake", "-S", ROOT / "test/install/project", "-B", folder, *options]


def test_it_compiles_and_runs_each_kind_of_model_and_reads_nothing_of_the_trees(prefix, tmp_path):
    # As in /usr/include, which has this machine's C library.
    stranger = prefix / "include/stdint.h"
    stranger.write_text("#error a header of the prefix hides the compiler's own\n")
    trace = tmp_path / "trace"
    strace = [shutil.which("strace"), "--follow-forks", "--seccomp-bpf", "--trace=%file", "--output", trace]
    try:
        try_out(prefix, tmp_path, "graph", "onnx", "application", through=strace)
    finally:
        stranger.unlink()
    calls = trace.read_bytes()
    assert b"mln/sdk/orchestration/platform.cpp" in calls
    assert places_in(calls) == []


def test_no_file_names_a_tree_and_no_link_leads_out(prefix):
    assert places_in((BUILD / "CMakeCache.txt").read_bytes()) != []
    for name in files_in(prefix):
        path = prefix / name
        assert path.resolve(strict=True).is_relative_to(prefix), name
        if path.is_file():
            assert places_in(path.read_bytes()) == [], name


def test_every_header_and_the_schemas_are_there(prefix):
    assert files_in(prefix / "include") == files_in(ROOT / "include")
    for name in ("record", "synps"):
        assert "$schema" in json.loads((prefix / f"share/mlnc/{name}.schema.json").read_text())


def test_a_copy_of_the_program_alone_says_what_it_lacks(prefix, tmp_path):
    (tmp_path / "bin").mkdir()
    program = shutil.copy(prefix / "bin/mlnc", tmp_path / "bin")
    command = [program, "build", prefix / "share/doc/mlnc/manifests/digits", "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert f"the SDK is not installed beside this program: {tmp_path}/lib/" in done.stderr


@needs_x86
def test_find_package_gives_the_libraries_and_programs(prefix, tmp_path):
    output(*configure_project(prefix, tmp_path, "runtime;compiler"))
    assert f"mlnc {version()}\nmln-run {version()}\n" in output("cmake", "--build", tmp_path)
    assert [answer_of(tmp_path / client, tmp_path) for client in ("from_c", "from_cpp")] == ["large", "large"]


@needs_x86
def test_pkg_config_gives_the_library(prefix, tmp_path):
    assert answer_through_pkg_config(prefix, tmp_path) == "large"


def test_the_runtime_component_has_no_compiler_and_find_package_says_so(tmp_path):
    runtime = install(BUILD, tmp_path, "--component", "runtime")
    assert [name for name in files_in(runtime) if re.search(r"^bin/mlnc|^include/mln/sdk|libmln_sdk", name)] == []
    command = configure_project(runtime, tmp_path / "build", "compiler")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert 'has no component "compiler"' in " ".join(done.stderr.split())


def test_the_packages_hold_what_is_installed_and_name_what_it_needs(prefix, tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none")
    (deb,), (tarball,) = tmp_path.glob("mlnc_*.deb"), tmp_path.glob("mlnc-*.tar.gz")
    output("dpkg-deb", "--extract", deb, tmp_path / "deb")
    with tarfile.open(tarball) as archive:
        assert {member.name.split("/", 1)[1] for member in archive if not member.isdir()} == files_in(prefix)
    assert files_in(tmp_path / "deb/usr") == files_in(prefix)
    assert (tmp_path / "deb/usr/lib/mlnc/include/mln").resolve() == tmp_path / "deb/usr/include/mln"
    assert output(tmp_path / "deb/usr/bin/mlnc", "--version") == f"mlnc {version()}\n"

    depends = {each.split()[0] for each in output("dpkg-deb", "--field", deb, "Depends").split(",")}
    assert depends >= {"g++", "libc6", "libllvm22", "libonnx1", "libfmt9"}
    assert [name for name in depends if name.endswith("-dev")] == []
