"""With --json, each line on standard error is a message in JSON."""

import json
import re
import shutil
import subprocess

import pytest
from command import MLN_RUN, mlnc, result_of

from bench.mlnc import PROGRAM, ROOT

COMMANDS = ["build", "inspect", "cost", "verify", "run", "bench", "opt", "tune", "new"]


def messages(*arguments, status):
    """Checks that they say what the same command says as text."""
    done = mlnc(*arguments, "--json", status=status)
    found = [json.loads(line) for line in done.stderr.splitlines()]
    assert "".join(each["rendered"] + "\n" for each in found) == mlnc(*arguments, status=status).stderr
    assert status == 0 or done.stdout == ""
    return found


def test_each_fault_has_its_place_and_hint(make_package, tmp_path):
    package = make_package(tmp_path / "é", '[target]\ncups = []\n[budget]\nsise = "1 MB"\n')
    first, second = messages("build", package, status=1)
    assert first.pop("rendered").endswith('\n  note: did you mean "cpus"?')
    assert "cups" in first.pop("message")
    assert first == {
        "format_version": 1,
        "severity": "error",
        "file": str(package / "synps.toml"),
        "line": 10,
        "column": 1,
        "length": 4,
        "flag": None,
        "hint": 'did you mean "cpus"?',
    }
    assert (second["line"], second["hint"]) == (12, 'did you mean "size"?')


def test_flag_is_not_taken_for_a_file(package):
    (fault,) = messages("build", package, "--cpu", "x86-46", "--target", "x86_64-linux-gnu", status=1)
    assert (fault["flag"], fault["file"], fault["line"], fault["column"]) == ("--cpu", None, None, None)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_gives_usage_errors_and_faults(command, tmp_path):
    (usage,) = messages(command, "x", "--no-such-flag", status=2)
    assert (usage["severity"], usage["message"]) == ("error", "there is no flag --no-such-flag")
    assert usage["hint"].endswith(f"see `mlnc {command} --help`")
    (tmp_path / "junk").write_text("junk")
    (fault,) = messages(command, tmp_path / "junk", status=1)
    assert fault["severity"] == "error"
    assert not fault["message"].startswith("error")


def test_mln_run_gives_them_too():
    done = subprocess.run([MLN_RUN, "rum", "--json"], capture_output=True, check=False)
    assert (done.returncode, json.loads(done.stderr)["message"]) == (2, 'there is no command "rum"')


def test_json_as_a_value_asks_for_nothing():
    assert mlnc("run", "missing.mln", "--text", "--json", status=1).stderr.startswith("error: ")


def test_bytes_that_are_no_text_stay_on_their_line():
    done = subprocess.run([PROGRAM, "inspect", b"a\xff\n\x1b.onnx", "--json"], capture_output=True, check=False)
    assert (done.stderr.isascii(), done.stderr.count(b"\n")) == (True, 1)
    assert "a\ufffd\n\x1b.onnx" in json.loads(done.stderr)["message"]


def test_warnings_and_what_a_compiler_prints_leave_the_result_as_it_is(make_package, tmp_path, monkeypatch):
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path / "cache"))
    package = make_package(tmp_path / "net", '[build.native]\ntoolchain = "c"\nsources = ["p.c"]\nexports = ["f"]\n')
    (package / "p.c").write_text("""
        #include <mln/c/provider.h>
        #include <stdio.h>
        #warning from the compiler
        static int f(mln_provider_call* call) { return call == NULL; }
        const mln_provider* mln_provider_table(void) {
            static const mln_provider_function functions[] = {{"f", f, NULL}};
            static const mln_provider table = {MLN_PROVIDER_VERSION, sizeof table, .functions = functions,
                                               .function_count = 1};
            puts("from the provider");
            return &table;
        }""")
    done = mlnc("build", package, "--simulate", "--json")
    assert done.stdout == (package / "build/net.report.json").read_text()
    *printed, warning = map(json.loads, done.stderr.splitlines())
    sources = {(each["severity"], re.search(r"from the (\w+)", each["message"])[1]) for each in printed}
    assert sources == {("info", "compiler"), ("info", "provider")}
    assert (warning["severity"], warning["hint"]) == ("warning", "--device cuda-sim puts everything there")


@pytest.mark.skipif(not shutil.which("jq"), reason="the documented workflow needs jq")
def test_documented_workflow_makes_annotations(make_package, tmp_path):
    package = make_package(tmp_path / "a,b", "[target]\ncups = []\n")
    (tmp_path / "messages.json").write_text(mlnc("build", package, "--json", status=1).stderr)
    page = (ROOT / "docs/pipelines.md").read_text()
    script = re.search(r"jq -r 'def .*? messages.json", page, re.S)[0]
    (line,) = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True).splitlines()
    assert line.startswith("::error file=a%2Cb/synps.toml,line=10,col=1::")
    assert line.endswith('%0A  note: did you mean "cpus"?')


def test_new_lists_its_files(tmp_path):
    listed = result_of("new", tmp_path / "net")["files"]
    assert set(listed) == {str(path) for path in tmp_path.rglob("*") if path.is_file()}
