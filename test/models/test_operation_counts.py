"""`mlnc cost` against PyTorch's FlopCounterMode, which counts only products and convolutions."""

import pytest
from command import result_of
from hub import fetch

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")

import transformers  # noqa: E402
from models.exported import MINILM, SUBJECTS, export  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402


def counted_by_pytorch(kind, repository, shape, dtype=torch.float32):
    """On tensors without data. Attention is in plain steps, as the counter has no formula for the CPU's fused one."""
    fetch(repository)
    with torch.device("meta"):
        module = kind.from_config(transformers.AutoConfig.from_pretrained(repository), attn_implementation="eager")
        module.pooler = None  # The published MiniLM has none.
        with FlopCounterMode(display=False) as counter:
            module.eval()(torch.zeros(shape, dtype=dtype))
    return counter.get_total_flops()


def compare(model, flags, expected):
    (entry,) = result_of("cost", model, *flags, "--depth", 0)["entrypoints"]
    before = entry["before"]
    print(f"PyTorch {expected}, products {before['products']}, all {before['operations'] / expected - 1:+.2%}")
    assert before["products"] == expected
    assert before["operations"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", ["resnet50", "vit"])
def test_image_models(name, exporter):
    kind = transformers.AutoModelForImageClassification
    expected = counted_by_pytorch(kind, SUBJECTS[name].repository, (1, 3, 224, 224))
    compare(export(name, exporter), [], expected)


def test_minilm_at_the_bounds_of_its_dimensions():
    expected = counted_by_pytorch(
        transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2", (2, 128), torch.long
    )
    compare(fetch(MINILM, "onnx/model.onnx"), ["--dim", "batch_size=..2", "--dim", "sequence_length=..128"], expected)
