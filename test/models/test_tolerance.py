"""The comparison that the other tests and the benchmark rest on."""

import numpy as np
import pytest

from bench.tensors import check_outputs

EXPECTED = [np.float32([1, -100]), np.float32([0.5, 0])]


def test_accepts_an_error_that_is_small_beside_the_largest_value():
    assert check_outputs("it", [np.float32([1.005, -100]), EXPECTED[1]], EXPECTED) == pytest.approx(5e-5, rel=1e-3)


@pytest.mark.parametrize("wrong", [2e-4, np.nan, np.inf])
def test_holds_each_output_to_its_own_scale(wrong):
    with pytest.raises(ValueError, match="output 1 of it differs"):
        check_outputs("it", [EXPECTED[0], np.float32([0.5, wrong])], EXPECTED)


@pytest.mark.parametrize("rest", [[], [np.float32([[0.5, 0]])], [np.float64([0.5, 0])]])
def test_refuses_another_count_shape_or_type(rest):
    with pytest.raises(ValueError, match="but PyTorch gives"):
        check_outputs("it", [EXPECTED[0], *rest], EXPECTED)
