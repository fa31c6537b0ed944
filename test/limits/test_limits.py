"""Input beyond each limit is refused with status 1 in 2 GB of address space, and docs/limits.md states them all."""

import re
import subprocess

import pytest
from limits import files, onnx_models, text_ir, tflite_models  # noqa: F401
from limits.cases import CASES, LIMITS, ROOT

from bench.mlnc import PROGRAM


def capped(arguments):
    return subprocess.run(
        ["prlimit", "--as=2000000000", PROGRAM, *arguments], capture_output=True, text=True, check=False
    )


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.limit}-{case.write.__name__}")


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "probe-cache"))
    monkeypatch.chdir(tmp_path)
    yield
    for file in tmp_path.glob("*.*"):
        file.unlink()


@pytest.fixture
def too_much(case):
    """Apart from the test, so that `tools/bench/run refusals` times only mlnc."""
    return case.write(LIMITS[case.limit] + 1)


@each_of(CASES)
def test_refused(case, too_much):
    done = capped(too_much)
    assert done.returncode == 1, done.stderr[:1000]
    assert re.search(case.message, done.stderr), done.stderr[:1000]


@each_of([case for case in CASES if case.inside])
def test_accepted_just_inside(case):
    done = capped(case.write(LIMITS[case.limit]))
    assert done.returncode == 0, done.stderr[:1000]


def test_arms_that_are_not_taken_do_not_count():
    done = capped(onnx_models.untaken_arms())
    assert done.returncode == 0, done.stderr[:1000]


def test_loops_that_stop_early_do_not_count_in_full():
    done = capped(onnx_models.stopping_loop())
    assert done.returncode == 0, done.stderr[:1000]


def test_a_loop_that_cannot_stop_is_not_unrolled():
    assert "its body changes the shape" in capped(onnx_models.endless_loop()).stderr


def test_npz_is_not_unpacked_beyond_its_stated_size():
    done = capped(files.npz(files.deflated_zeros(2**32), claimed=1000))
    assert done.returncode == 1, done.stderr[:1000]
    assert "x.npz: it is damaged" in done.stderr


def test_every_limit_has_a_case():
    assert {case.limit for case in CASES} == set(LIMITS)


def test_the_page_states_every_limit():
    rows = re.findall(
        r"^\| `(\w+)` \| ([\d,]+)(?:\^(\d+))? ?(MiB|GiB)? \|", (ROOT / "docs/limits.md").read_text(), re.M
    )
    units = {"": 1, "MiB": 2**20, "GiB": 2**30}
    stated = {name: int(base.replace(",", "")) ** int(power or 1) * units[unit] for name, base, power, unit in rows}
    assert stated == LIMITS
