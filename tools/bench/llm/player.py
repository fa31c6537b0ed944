"""Talks to a process that holds a language model: player.cpp for mlnc, and peer.py for llama.cpp.

A command is a line of words: `reset`, `prefill TOKEN...`, or `decode TOKEN...`, which takes its tokens one by one.
player.cpp also has `save` and `restore`, for one copy of the state. The reply is a line `done SECONDS BYTES` and the
last token's logits, or `failed SECONDS BYTES` and a message. The process does the timing, so the pipe costs nothing.
"""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import mlnc
from bench.machine import memory_bytes
from bench.tensors import Array

Tokens = Sequence[int]


@dataclass(frozen=True)
class Reply:
    logits: Array
    seconds: float


class Player:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._commands, self._replies = process, process.stdin, process.stdout

    def send(self, command: str, tokens: Tokens = ()) -> Reply:
        """Raises ValueError with the process's message if the command fails."""
        self._commands.write(f"{command} {' '.join(map(str, tokens))}\n".encode())
        self._commands.flush()
        if not (line := self._replies.readline()):
            raise EOFError(f"{self._process.args!r} ended with status {self._process.wait()}")
        outcome, seconds, size = line.split()
        content = self._replies.read(int(size))
        if outcome != b"done":
            raise ValueError(content.decode())
        return Reply(np.frombuffer(content, np.float32), float(seconds))

    def predictions(self, prompt: Tokens, rest: Tokens) -> Iterator[Array]:
        """From an empty cache, the logits that predict each token of `rest`."""
        self.send("reset")
        yield self.send("prefill", prompt).logits
        for token in rest[:-1]:
            yield self.send("decode", [token]).logits

    def peak_bytes(self) -> int:
        """The most resident memory so far, with the pages of mapped files."""
        return memory_bytes(self._process.pid, "VmHWM")


@contextmanager
def start(*command: str | Path) -> Iterator[Player]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Player(process)


@contextmanager
def play(artifact: Path, threads: int) -> Iterator[Player]:
    with start(Path(mlnc.PROGRAM).with_name("llm-player"), artifact, str(threads)) as player:
        yield player
