"""The policies that keep a convolution from Winograd's algorithm, from the manifest to the record."""

import pytest
from command import assert_close, build, random, run


@pytest.mark.parametrize(("policy", "steps"), [("", 2), ("winograd = false", 1), ("exact = true", 1)])
def test_a_policy_keeps_the_convolutions_at_its_path_direct(onnx_case, policy, steps):
    case = onnx_case(
        """g (float[1, 32, 24, 24] x) => (y) {
            ["/first/Conv"] h = Conv<pads = [1, 1, 1, 1]>(x, v)
            ["/second/Conv"] y = Conv<pads = [1, 1, 1, 1]>(h, w) }""",
        v=random(32, 32, 3, 3, seed=1),
        w=random(32, 32, 3, 3, seed=2),
    )
    artifact = build(case.manifest(f'[policies."model.first"]\n{policy}'))
    assert artifact.with_suffix(".record.json").read_text().count('"UseWinograd"') == steps
    inputs = [random(1, 32, 24, 24)]
    assert_close(run(artifact, inputs), case.expected(inputs))
