"""manifests/gpt2, manifests/llama and manifests/chat with their published weights, against transformers."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import command
import mln
import pytest
from hub import fetch

from bench import mlnc

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")

from transformers import AutoModelForCausalLM, AutoTokenizer  # noqa: E402

from bench.llm import subject  # noqa: E402
from bench.llm.deployment import quantised, write_manifest  # noqa: E402
from bench.llm.perplexity import PASSAGES, passages_of, perplexity  # noqa: E402
from bench.llm.player import play  # noqa: E402
from bench.reference import PROSE  # noqa: E402

torch.set_num_threads(1)

HUBS = {"gpt2": "openai-community/gpt2", "llama": subject.HUB}
GENERATE = Path(mlnc.PROGRAM).with_name("generate")


@cache
def load(name):
    fetch(HUBS[name])
    model = AutoModelForCausalLM.from_pretrained(HUBS[name], dtype=torch.float32).requires_grad_(False)
    return model, AutoTokenizer.from_pretrained(HUBS[name])


@pytest.mark.parametrize("name", HUBS)
def test_64_greedy_tokens_are_those_of_transformers(name, build):
    model, tokenizer = load(name)
    prompt = tokenizer.encode(PROSE)[:40]
    made = list(map(int, subprocess.check_output([GENERATE, build(name), "64", *map(str, prompt)]).split()))
    # If each token is transformers' choice after those before it, all are what it would generate.
    assert made == model(torch.tensor([prompt + made[:-1]]), logits_to_keep=64).logits[0].argmax(-1).tolist()


def test_q8_has_the_perplexity_of_f32(tmp_path):
    model, tokenizer = load("llama")
    passages = passages_of(tokenizer.encode(subject.read_text(), verbose=False), PASSAGES)
    tokens = torch.tensor(passages)
    logits = model(tokens[:, :-1], logits_to_keep=subject.PROMPT).logits
    in_f32 = torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, subject.PROMPT :].flatten()).exp()

    command.mlnc("build", write_manifest(tmp_path, quantised({"model": "q8"})), "-o", tmp_path)
    with play(tmp_path / "model.mln", threads=1) as player:
        assert perplexity(player, passages) == pytest.approx(float(in_f32), rel=0.01)


def test_the_q4_deployment_answers_a_question(build):
    load("llama")
    artifact = build("llama-q4")
    assert artifact.stat().st_size < 100e6  # 106 million weights of 4.5 bits, and 28 million of 8.5
    script = [sys.executable, mlnc.MANIFESTS / "llama/generate.py", "--program", GENERATE, "--count", "16"]
    assert "Paris" in subprocess.check_output(
        [*script, "--chat", artifact, "What is the capital of France?"], text=True
    )


def test_chat_replies_as_transformers_does(build):
    model, tokenizer = load("llama")
    session = mln.Session(build("chat"), threads=1)
    session.values["max_tokens"] = 16
    for conversation in [
        ["What is the capital of France?", "And of Spain?"],
        ["Translate into Chinese: 你好, мир 👋"],
        ["def add(a, b):\r\n\treturn 12345 +"],
    ]:
        messages, session.values["conversation"] = [], b""
        for text in conversation:
            messages.append({"role": "user", "content": text})
            prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
            made = model.generate(**prompt, do_sample=False, max_new_tokens=16)[0, prompt["input_ids"].shape[1] :]
            messages.append({"role": "assistant", "content": tokenizer.decode(made, skip_special_tokens=True)})
            assert "".join(session.stream(text)) == messages[-1]["content"]
