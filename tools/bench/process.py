"""A peer's worker, in a process that is stopped between turns so that its threads do not spin."""

import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.subject import Subject, load_arrays


class CannotRunError(Exception):
    """A peer, or a converter on the way to it, does not take the model."""

    @staticmethod
    def of_log(program: str, log: str) -> "CannotRunError":
        """Quotes the last error that is not just a heading, or else the last line, without folders."""
        lines = [line.strip() for line in re.sub(r"(?<![\w.])/[\w./-]+/", "", log).splitlines() if line.strip()]
        errors = [line for line in lines if "error" in line.lower() and not line.endswith(":")]
        return CannotRunError(f"{program}: {(errors or lines or ['ended without a message'])[-1][:160]}")


class Worker:
    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self._process, self._folder = process, folder
        self.pid = process.pid
        self.overhead_ms = self._answer()
        self.outputs = load_arrays(folder, "output")

    def turn(self, warm_up: int, runs: int) -> float:
        self._process.send_signal(signal.SIGCONT)
        print(warm_up, runs, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> float:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise CannotRunError.of_log("loading or running", (self._folder / "log").read_text(errors="replace"))
        self._process.send_signal(signal.SIGSTOP)
        return float(line)


@contextmanager
def start_worker(command: Sequence[str | Path], subject: Subject, threads: int) -> Iterator[Worker]:
    """The command is that of peers/worker.py, as far as the model."""
    with TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        words = [*command, str(threads), subject.folder, scratch]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                yield Worker(process, Path(scratch))
            finally:
                process.kill()
