"""manifests/llama and manifests/gpt2 on tiny seeded models, against the logits of transformers. No hub is needed."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from command import assert_close, mlnc

torch = pytest.importorskip("torch", reason="the references need PyTorch, which `tools/check --hub` installs")

import gguf  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402
from transformers import AutoConfig, AutoModelForCausalLM  # noqa: E402

from bench.llm import gguf_file  # noqa: E402
from bench.llm.deployment import quantised, write_manifest  # noqa: E402
from bench.llm.player import play  # noqa: E402
from bench.mlnc import PROGRAM  # noqa: E402

torch.set_num_threads(1)

CONTEXT, VOCABULARY, PROMPT = 45, 101, 37
TOKENS = np.random.default_rng(0).integers(VOCABULARY, size=CONTEXT).tolist()
Q8_0, Q4_0 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.Q4_0

SMALL = {"num_hidden_layers": 2, "hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4}
GROUPED = SMALL | {"num_key_value_heads": 2}
YARN = {"rope_type": "yarn", "rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 256}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
CONFIGURATIONS = {
    "gpt2": {"model_type": "gpt2", "n_layer": 2, "n_embd": 64, "n_head": 2, "n_positions": 64},
    "tied": SMALL | {"model_type": "llama", "tie_word_embeddings": True},
    "biased": {
        "model_type": "llama",
        "num_hidden_layers": 3,
        "hidden_size": 96,
        "intermediate_size": 160,
        "num_attention_heads": 6,
        "num_key_value_heads": 2,
        "head_dim": 32,
        "attention_bias": True,
        "mlp_bias": True,
        "rms_norm_eps": 1e-2,
        "rope_parameters": LLAMA3 | {"original_max_position_embeddings": 64},
    },
    "mistral": SMALL
    | {
        "model_type": "mistral",
        "num_key_value_heads": 1,
        "head_dim": 10,
        "sliding_window": CONTEXT,
        "rope_parameters": {"rope_type": "linear", "rope_theta": 300.0, "factor": 3.0},
    },
    "qwen2": GROUPED | {"model_type": "qwen2", "max_position_embeddings": 1024, "rope_parameters": YARN},
    "qwen3": GROUPED | {"model_type": "qwen3", "head_dim": 24, "tie_word_embeddings": True},
    "tuned_yarn": GROUPED
    | {
        "model_type": "llama",
        "max_position_embeddings": 1024,
        "rope_parameters": YARN | {"beta_fast": 8, "beta_slow": 2, "truncate": False, "mscale": 2, "mscale_all_dim": 1},
    },
}


def seeded(name):
    """Unlike in a new model, biases and norms matter, and attention is far from even."""
    torch.manual_seed(0)
    config = AutoConfig.for_model(**CONFIGURATIONS[name], vocab_size=VOCABULARY, bos_token_id=None, eos_token_id=None)
    model = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for key, parameter in model.named_parameters():
        parameter.normal_(1 if parameter.ndim == 1 and key.endswith("weight") else 0, 0.12)
    return model


def round_matrices(model, kind):
    """Moves the matrices to values that a format holds, so that storing them in it loses nothing more."""
    for key, parameter in model.named_parameters():
        if parameter.ndim == 2:
            rows = parameter.T if ".c_" in key else parameter  # GPT-2's are transposed.
            rows.copy_(torch.from_numpy(gguf.dequantize(gguf.quantize(rows.contiguous().numpy(), kind), kind)))
    return model


def logits_of(model):
    return model(torch.tensor([TOKENS])).logits[0].numpy()


def edit_config(folder, edit):
    path = folder / "config.json"
    path.write_text(json.dumps(edit(json.loads(path.read_text()))))


def as_transformers_4(config):
    rope = config.pop("rope_parameters")
    return config | {"rope_theta": rope.pop("rope_theta"), "rope_scaling": {"type": rope.pop("rope_type"), **rope}}


def deploy(weights, *flags, package="llama", policies="", status=0):
    """Builds beside the weights. Returns the artifact, or the message if the build must fail."""
    folder = write_manifest(weights.parent / "deployed", policies, package, CONTEXT, weights)
    done = mlnc("build", folder, *flags, status=status)
    return done.stderr if status else folder / "build/model.mln"


def save(model, folder):
    model.save_pretrained(folder / "weights")
    return folder / "weights"


def predictions(artifact):
    """After the prompt, and after each later token up to a full cache."""
    with play(artifact, threads=2) as player:
        logits = [player.send("prefill", TOKENS[:PROMPT]).logits]
        return np.stack(logits + [player.send("decode", [token]).logits for token in TOKENS[PROMPT:]])


def check(artifact, model):
    assert_close([predictions(artifact)], [logits_of(model)[PROMPT - 1 :]])


@dataclass(frozen=True)
class Built:
    artifact: Path
    logits: np.ndarray  # after each of TOKENS


@pytest.fixture(
    scope="module", params=[(name, device) for name in ("biased", "gpt2") for device in ("local", "cuda-sim")], ids=str
)
def built(request, tmp_path_factory):
    name, device = request.param
    model = seeded(name)
    package = "gpt2" if name == "gpt2" else "llama"
    artifact = deploy(save(model, tmp_path_factory.mktemp(name)), "--device", device, package=package)
    return Built(artifact, logits_of(model))


def test_prefill_and_decode_match_transformers(built):
    assert_close([predictions(built.artifact)], [built.logits[PROMPT - 1 :]])


def test_prefill_continues_from_the_cache(built):
    with play(built.artifact, threads=1) as player:
        for start, end, command in [(0, 17, "prefill"), (17, 18, "prefill"), (18, 20, "decode"), (20, 45, "prefill")]:
            assert_close([player.send(command, TOKENS[start:end]).logits], [built.logits[end - 1]])


def test_a_saved_cache_can_be_restored_and_a_used_one_reset(built):
    with play(built.artifact, threads=1) as player:
        player.send("prefill", TOKENS[:7])
        player.send("save")
        player.send("reset")
        player.send("prefill", TOKENS[::-1])
        player.send("restore")
        assert_close([player.send("decode", TOKENS[7:9]).logits], [built.logits[8]])
        player.send("reset")
        assert_close([player.send("decode", TOKENS[:3]).logits], [built.logits[2]])


def test_a_full_cache_is_an_error_that_spoils_nothing(built):
    with play(built.artifact, threads=1) as player:
        player.send("prefill", TOKENS[:PROMPT])
        with pytest.raises(ValueError, match="is full"):
            player.send("prefill", TOKENS[PROMPT - 1 :])
        assert_close([player.send("prefill", TOKENS[PROMPT:]).logits], [built.logits[-1]])
        with pytest.raises(ValueError, match="is full"):
            player.send("decode", [0])


def test_generate_stops_with_an_error_at_a_full_cache(built):
    command = [Path(PROGRAM).with_name("generate"), built.artifact, "2", *map(str, TOKENS)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, f"{built.logits[-1].argmax()}\n")
    assert "is full" in done.stderr


@pytest.mark.parametrize("name", ["tied", "qwen2", "qwen3", "tuned_yarn"])
def test_other_configurations(name, tmp_path):
    model = seeded(name)
    check(deploy(save(model, tmp_path)), model)


@pytest.mark.parametrize("name", ["mistral", "biased"])
def test_folders_of_older_releases(name, tmp_path):
    model = seeded(name)
    weights = save(model, tmp_path)
    edit_config(weights, as_transformers_4)
    add_tensor(weights, "model.layers.0.self_attn.rotary_emb.inv_freq")
    check(deploy(weights), model)


def test_angles_are_accurate_at_long_positions(tmp_path):
    """A factor below 1 makes the angles those of positions up to 600,000, where transformers' own are far off."""
    factor, model = 7e-5, seeded("mistral")
    weights = save(model, tmp_path)
    edit_config(weights, lambda config: config | {"rope_parameters": config["rope_parameters"] | {"factor": factor}})
    pairs = torch.arange(0, 10, 2, dtype=torch.float64).repeat(2)
    angles = torch.arange(CONTEXT)[None, :, None] * 300 ** (-pairs / 10) / factor
    model.model.rotary_emb.forward = lambda *_, **__: (angles.cos().float(), angles.sin().float())
    check(deploy(weights), model)


@pytest.mark.parametrize(
    ("name", "kind"), [("biased", Q4_0), ("qwen2", Q8_0), ("qwen3", gguf.GGMLQuantizationType.F16)]
)
def test_gguf(name, kind, tmp_path):
    gguf_file.write(seeded(name), tmp_path / "model.gguf", kind)
    check(deploy(tmp_path / "model.gguf"), round_matrices(seeded(name), kind))


@pytest.mark.parametrize("device", ["local", "cuda-sim"])
@pytest.mark.parametrize(("name", "format_name", "kind"), [("biased", "q4", Q4_0), ("gpt2", "q8", Q8_0)])
def test_quantised(name, format_name, kind, device, tmp_path):
    model = round_matrices(seeded(name), kind)
    package, policies = "gpt2" if name == "gpt2" else "llama", quantised({"model": format_name})
    artifact = deploy(save(model, tmp_path), "--device", device, package=package, policies=policies)
    expected = logits_of(model)[PROMPT - 1 :]
    # Rounding a block of activations to 8 bits moves it by about half a percent, in each of a dozen products.
    error = np.linalg.norm(predictions(artifact) - expected) / np.linalg.norm(expected)
    assert 1e-3 < error < 4e-2


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda name: save(seeded(name), tmp_path_factory.mktemp(name)))


def add_tensor(weights, key):
    file = weights / "model.safetensors"
    save_file({name: each.clone() for name, each in load_file(file).items()} | {key: torch.zeros(3)}, file)


@pytest.mark.parametrize(
    ("name", "changes", "named"),
    [
        ("tied", {"model_type": "gemma"}, "model_type"),
        ("tied", {"hidden_act": "gelu"}, "hidden_act"),
        ("tied", {"num_local_experts": 8}, "num_local_experts"),
        ("tied", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("tied", {"rope_scaling": {"type": "dynamic", "factor": 2}}, "rope_scaling.type"),
        ("tied", {"rope_parameters": {"rope_type": "longrope"}}, "rope_parameters.rope_type"),
        ("tied", {"rope_parameters": YARN | {"llama_4_scaling_beta": 0.1}}, "llama_4_scaling_beta"),
        ("tied", {"rope_scaling": {"type": "linear"}}, "rope_scaling.factor"),
        ("tied", {"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ("tied", {"rope_interleaved": True}, "rope_interleaved"),
        ("tied", {"num_key_value_heads": 3}, "num_key_value_heads"),
        ("tied", {"num_attention_heads": 0}, "num_attention_heads"),
        ("tied", {"hidden_size": "64"}, "hidden_size"),
        ("tied", {"num_hidden_layers": 1}, "model.layers.1.input_layernorm.weight"),
        ("tied", {"tie_word_embeddings": False}, "lm_head.weight"),
        ("biased", {"mlp_bias": False}, "model.layers.0.mlp.down_proj.bias"),
        ("mistral", {"sliding_window": CONTEXT - 1}, "sliding_window"),
        ("qwen2", {"sliding_window": 8, "layer_types": ["full_attention", "sliding_attention"]}, "sliding_window"),
        (
            "qwen2",
            {"sliding_window": 8, "use_sliding_window": True, "max_window_layers": 1, "layer_types": None},
            "sliding_window",
        ),
        ("gpt2", {"activation_function": "relu"}, "activation_function"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("gpt2", {"n_positions": CONTEXT - 1}, "n_positions"),
    ],
)
def test_names_what_it_cannot_do(name, changes, named, saved, tmp_path):
    weights = shutil.copytree(saved(name), tmp_path / "weights")
    edit_config(weights, lambda config: config | changes)
    assert named in deploy(weights, package="gpt2" if name == "gpt2" else "llama", status=1)


def test_names_a_tensor_that_it_does_not_use_and_a_key_that_it_does_not_know(saved, tmp_path):
    weights = shutil.copytree(saved("tied"), tmp_path / "weights")
    add_tensor(weights, "model.layers.0.self_attn.sinks")
    edit_config(weights, lambda config: config | {"trainer_version": "3"})
    message = deploy(weights, status=1)
    assert "model.layers.0.self_attn.sinks" in message
    assert "ignores trainer_version" in message


@pytest.mark.parametrize(
    ("key", "value"),
    [("llama.expert_count", 8), ("llama.attention.sliding_window", 8), ("llama.attn_logit_softcapping", 30)],
)
def test_names_gguf_metadata_that_it_cannot_follow(key, value, tmp_path):
    gguf_file.write(seeded("tied"), tmp_path / "model.gguf", integers={key: value})
    assert key in deploy(tmp_path / "model.gguf", status=1)
