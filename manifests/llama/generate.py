"""Continues a text, or answers it, with a build of manifests/llama or manifests/gpt2. Needs transformers."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/generate"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("artifact", type=Path, help="the .mln file")
    parser.add_argument("text")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder, or a hub's name")
    parser.add_argument("--chat", action="store_true", help="give the text as a user's message")
    parser.add_argument("--count", type=int, default=128, help="the most tokens to make")
    parser.add_argument("--program", type=Path, default=PROGRAM, help="generate.cpp, built")
    return parser.parse_args()


def encode(tokenizer: Any, text: str, chat: bool) -> list[int]:
    if not chat:
        return list(tokenizer.encode(text))
    messages = [{"role": "user", "content": text}]
    return list(tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False))


def generate(options: argparse.Namespace) -> int:
    tokenizer: Any = AutoTokenizer.from_pretrained(options.tokenizer)
    if not (prompt := encode(tokenizer, options.text, options.chat)):
        raise ValueError("the text is empty")
    command = [options.program, options.artifact, str(options.count), *map(str, prompt)]
    tokens, shown, ended = list(prompt), len(tokenizer.decode(prompt)), False
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for token in map(int, process.stdout or []):
            if ended := token == tokenizer.eos_token_id:
                process.terminate()
                break
            tokens.append(token)
            # A character may take several tokens, and shows as U+FFFD until it is whole.
            text = tokenizer.decode(tokens).rstrip("\ufffd")
            print(text[shown:], end="", flush=True)
            shown = len(text)
    print()
    return 0 if ended else process.returncode


if __name__ == "__main__":
    try:
        sys.exit(generate(parse_options()))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
