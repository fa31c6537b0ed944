"""The benchmark's check of a program's outputs."""

import json

import numpy as np
import pytest

from bench.subject import Subject, load_arrays, runnable_cases, save_arrays, write_case

FIRST, SECOND = np.float32([[1, -100]]), np.float32([[0.5, 0]])


def case(folder, outputs, **rules):
    write_case(folder, [], outputs)
    (folder / "model.onnx").touch()
    path = folder / "case.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | rules))
    return Subject.of_case(folder)


def test_holds_each_output_to_its_own_scale(tmp_path):
    subject = case(tmp_path, [FIRST, SECOND])
    assert subject.fault([FIRST + 0.005, SECOND]) == ""
    assert subject.fault([FIRST, SECOND + 0.005]) == "2 of the 2 values of output 1 are out of tolerance"


@pytest.mark.parametrize("rest", [[], [SECOND[:, :1]], [np.float64(SECOND)], [np.float32([[0.5, np.nan]])]])
@pytest.mark.parametrize("any_order", [False, True])
def test_refuses_a_missing_output_another_size_or_type_and_nan(tmp_path, rest, any_order):
    assert "output 1" in case(tmp_path, [FIRST, SECOND]).fault([FIRST, *rest], any_order=any_order)


def test_only_a_peer_may_reorder_outputs_and_each_counts_once(tmp_path):
    subject = case(tmp_path / "different", [FIRST, SECOND])
    assert subject.fault([SECOND, FIRST], any_order=True) == ""
    assert "output 0" in subject.fault([SECOND, FIRST])
    assert "output 1" in case(tmp_path / "same", [FIRST, FIRST]).fault([FIRST, SECOND], any_order=True)


def test_codes_have_no_relative_tolerance_and_a_share_may_differ(tmp_path):
    subject = case(tmp_path, [np.uint8([0, 200, 200, 200])], rtol=0.5, atol=[1], share=0.75)
    assert subject.fault([np.uint8([255, 201, 199, 200])]) == ""
    assert subject.fault([np.uint8([255, 202, 200, 200])]).startswith("2 of the 4")


def test_arrays_keep_their_order_past_ten_and_their_rank(tmp_path):
    save_arrays(tmp_path, "output", [np.array(number) for number in range(12)])
    assert [array.tolist() for array in load_arrays(tmp_path, "output")] == list(range(12))


def test_cases_that_must_be_refused_are_not_timed(tmp_path):
    case(tmp_path / "runs", [FIRST], args=["--dim", "batch=1"])
    case(tmp_path / "refused", [FIRST], refused=["Custom"])
    assert [(each.name, each.flags) for each in runnable_cases(tmp_path)] == [("runs", ("--dim", "batch=1"))]
