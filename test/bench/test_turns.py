"""How the benchmark shares out turns, and its workers' processes."""

import os
import signal
import sys

import numpy as np
import pytest

pytest.importorskip("onnx", reason="the benchmark needs ONNX, which `tools/check --hub` installs")

from bench.contest import is_worth_rounds
from bench.mlnc import ROOT
from bench.process import CannotRunError, start_worker
from bench.results import Entry
from bench.subject import Subject, write_case
from bench.turns import Pace, alternate

PEER = """
from bench.peers.loaded import Loaded

def load(model, inputs, threads, setting):
    print("a notice")
    if setting == "refuse":
        raise ValueError(f"{model} has an unknown operator")
    seconds = iter([9, 9, 0.004, 0.002, 0.003])
    return Loaded(lambda: next(seconds), lambda: [inputs[0] * threads], lambda: 0.0005)
"""


def test_rounds_go_back_and_forth_and_fast_programs_get_more_runs():
    calls = []

    def program(name, milliseconds):
        return lambda warm_up, runs: calls.append((name, warm_up, runs)) or milliseconds

    times = alternate([program("fast", 2), program("slow", 300)], [2, 300], Pace(rounds=3))
    fast, slow = ("fast", 5, 10), ("slow", 1, 1)
    assert calls == [fast, slow, slow, fast, fast, slow]
    assert times == [[2, 2, 2], [300, 300, 300]]


@pytest.mark.parametrize(("rounds", "seconds", "done"), [(4, 99, False), (5, 1, False), (5, 2, True), (40, 0, True)])
def test_rounds_fill_the_time_within_limits(rounds, seconds, done):
    assert Pace().is_done(rounds, seconds) == done


def test_only_variants_that_are_wrong_or_both_long_and_behind_sit_out():
    def worth(scale):
        times = [("a", 100, ""), ("a", 120, ""), ("a", 140, ""), ("b", 190, ""), ("c", 210, ""), ("d", 10, "wrong")]
        peers = [Entry(name, "", [scale * ms], fault) for name, ms, fault in times]
        return [is_worth_rounds(entry, peers) for entry in peers]

    assert worth(1) == [True, True, False, True, False, False]
    assert worth(0.01) == [True, True, True, True, True, False]


@pytest.fixture
def start(tmp_path, monkeypatch):
    (tmp_path / "made_up.py").write_text(PEER)
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'tools'}:{tmp_path}")
    write_case(tmp_path, [np.float32([1, 2])], [])
    worker = [sys.executable, "-m", "bench.peers.worker", "made_up"]
    return lambda setting: start_worker([*worker, setting, "net"], Subject("net", tmp_path, tmp_path), threads=2)


def test_a_worker_gives_outputs_and_medians_less_python_and_is_stopped_between_turns(start):
    with start("") as worker:
        assert worker.outputs[0].tolist() == [2, 4]
        assert worker.turn(1, 3) == pytest.approx(2.5)
        change = os.waitid(os.P_PID, worker.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert (change.si_code, change.si_status) == (os.CLD_STOPPED, signal.SIGSTOP)


def test_a_peer_that_refuses_a_model_says_why(start):
    with pytest.raises(CannotRunError, match="ValueError: net has an unknown operator"), start("refuse"):
        pass


@pytest.mark.parametrize(
    ("log", "quoted"),
    [
        ("a notice\n/tmp/a-b/net:4: error: no LSTM\n  ^\n", "net:4: error: no LSTM"),
        ("RuntimeError: from core.cpp:132:\nan If has no rank\n\n", "an If has no rank"),
        ("", "ended without a message"),
    ],
)
def test_a_log_is_cut_to_its_reason(log, quoted):
    assert str(CannotRunError.of_log("it", log)) == f"it: {quoted}"
