"""manifests/resnet18 and manifests/minilm against PyTorch, on real photographs and sentences."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from hub import fetch

from bench import mlnc
from bench.tensors import check_outputs

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")


from bench.reference import PROSE, MiniLM, Reference, ResNet18  # noqa: E402

torch.set_num_threads(1)


@dataclass(frozen=True)
class Model:
    artifact: Path
    reference: Reference

    def check(self, inputs):
        """Returns mlnc's outputs, having compared them with PyTorch's."""
        outputs = mlnc.run(self.artifact, inputs)
        check_outputs("mlnc", outputs, self.reference.outputs(inputs))
        return outputs


def load(kind, build):
    fetch(kind.hub)
    # Building first leaves it to mlnc to fetch weights that are not yet cached.
    return Model(build(kind.name), kind())


@pytest.fixture(scope="module")
def resnet18(build):
    return load(ResNet18, build)


@pytest.fixture(scope="module")
def minilm(build):
    return load(MiniLM, build)


@pytest.mark.parametrize("photograph", ["astronaut", "chelsea", "coffee", "rocket"])
def test_resnet18_matches_pytorch(resnet18, photograph):
    resnet18.check(resnet18.reference.inputs(photograph))


def test_resnet18_recognises_espresso(resnet18):
    espresso = 967
    (logits,) = mlnc.run(resnet18.artifact, resnet18.reference.inputs("coffee"))
    assert logits.argmax() == espresso


@pytest.mark.parametrize("length", [1, 2, 7, 17, 64, 128, 131, 511, 512])
def test_minilm_matches_pytorch(minilm, length):
    inputs = minilm.reference.inputs(PROSE * 4, length=length)
    assert inputs["attention_mask"].sum() == length
    minilm.check(inputs)


@pytest.mark.parametrize("length", [23, 512])
def test_minilm_matches_pytorch_with_padding(minilm, length):
    inputs = minilm.reference.inputs("A cat is asleep on the windowsill.", length=length)
    assert not inputs["attention_mask"].all()
    minilm.check(inputs)


def test_minilm_matches_pytorch_on_a_pair_of_sentences(minilm):
    inputs = minilm.reference.inputs("Why do glaciers look blue?", "Thick ice absorbs red light.", length=19)
    assert inputs["token_type_ids"].any()
    minilm.check(inputs)
