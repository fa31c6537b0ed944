"""Measures manifests/chat with SmolLM2-135M, beside a loop over its bare graph. Use an idle machine."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import mln
import numpy as np
from tokenizers import Tokenizer

from bench import machine, mlnc
from bench.llm.deployment import quantised, write_manifest
from bench.llm.subject import HUB, read_text
from bench.options import count
from bench.table import markdown_table

MESSAGE = "Write a long story about a lighthouse keeper."
FORMATS = {"q4": {"model": "q4", "model.embed_tokens": "q8"}, "q8": {"model": "q8"}}  # q4 is as manifests/llama-q4
SAMPLINGS = {
    "greedy": [],
    "temperature": ["temperature=1"],
    "top_p": ["temperature=0.8", "top_p=0.95"],
    "top_k": ["temperature=0.8", "top_k=40", "top_p=0.95"],
}
NOTE = (
    "The bare graph takes the application's tokens, and does not read its logits. The ratio is the median of the\n"
    "rounds' ratios of speed; below 1, the application is slower."
)


@dataclass(frozen=True)
class Race:
    format: str
    threads: int
    sampling: str
    tokens: int
    application: list[float]  # tokens per second in each round
    graph: list[float]

    def columns(self) -> dict[str, str]:
        ratios = [ours / bare for ours, bare in zip(self.application, self.graph, strict=True)]
        return {
            "Format": self.format,
            "Threads": str(self.threads),
            "Sampling": " ".join(SAMPLINGS[self.sampling]) or self.sampling,
            "Tokens": str(self.tokens),
            "Application, tokens/s": f"{statistics.median(self.application):.1f}",
            "Bare graph, tokens/s": f"{statistics.median(self.graph):.1f}",
            "Ratio": f"{statistics.median(ratios):.3f}",
        }


@dataclass(frozen=True)
class Cost:
    task: str
    chat_ms: float
    tokenizers_ms: float | None = None

    def columns(self) -> dict[str, str]:
        theirs = "" if self.tokenizers_ms is None else f"{self.tokenizers_ms:.1f}"
        return {"Task": self.task, "chat, ms": f"{self.chat_ms:.1f}", "Hugging Face's tokenizers, ms": theirs}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/bench/run chat", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=["decode", "text"], default=["decode", "text"], help="to measure")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS), help="of weights")
    parser.add_argument("--samplings", nargs="+", choices=SAMPLINGS, default=list(SAMPLINGS), help="ways to choose")
    parser.add_argument("--threads", nargs="+", type=count, default=[1, 2], metavar="N", help="thread counts")
    parser.add_argument("--rounds", type=count, default=30, metavar="N", help="turns for each")
    parser.add_argument("--tokens", type=count, default=32, metavar="N", help="the most decode calls in a turn")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build there, and reuse what is up to date")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    return parser.parse_args()


def deploy(folder: Path, format_name: str) -> Path:
    artifact = folder / format_name / "model.mln"
    sources = [Path(mlnc.PROGRAM), *(file for name in ("chat", "llama") for file in (mlnc.MANIFESTS / name).rglob("*"))]
    if not artifact.exists() or any(source.stat().st_mtime > artifact.stat().st_mtime for source in sources):
        print(f"building {format_name}", file=sys.stderr)
        write_manifest(artifact.parent, quantised(FORMATS[format_name]), application="chat")
        subprocess.run([mlnc.PROGRAM, "build", artifact.parent, "-o", artifact.parent], stdout=sys.stderr, check=True)
    return artifact


def race(artifact: Path, threads: int, sampling: str, options: argparse.Namespace) -> Race:
    values = [f"max_tokens={options.tokens + 1}", *SAMPLINGS[sampling]]
    program = Path(mlnc.PROGRAM).with_name("chat-race")
    with machine.only_cpus(threads):
        output = subprocess.check_output([program, artifact, str(threads), str(options.rounds), MESSAGE, *values])
    steps, application, graph = np.loadtxt(output.decode().splitlines(), ndmin=2, unpack=True)
    speeds = (steps / application).tolist(), (steps / graph).tolist()
    return Race(artifact.parent.name, threads, sampling, int(steps[0]), *speeds)


def text_costs(artifact: Path, rounds: int) -> list[Cost]:
    def cost(task: str, *rivals: Callable[[], object]) -> Cost:
        times = [[milliseconds(rival) for rival in rivals] for _ in range(rounds)]
        return Cost(task, *(statistics.median(each) for each in zip(*times, strict=True)))

    def milliseconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        _kept = work()  # Freeing it is not part of the work.
        return (time.perf_counter() - start) * 1e3

    def first_token() -> mln.Session:
        fresh = mln.Session(artifact, threads=1)
        fresh.values["max_tokens"] = 1
        fresh.invoke(MESSAGE)
        return fresh

    session, text = mln.Session(artifact, threads=1), read_text()
    file = session.model.assets["tokenizer.json"].decode()
    peer = Tokenizer.from_str(file)
    tokens = np.frombuffer(session.invoke(text, "tokenizer.encode"), np.int64).tolist()
    if tokens != peer.encode(text).ids:
        raise ValueError("the tokens differ from those of Hugging Face's tokenizers")
    return [
        cost("Load the artifact; or tokenizer.json", lambda: mln.Model(artifact), lambda: Tokenizer.from_str(file)),
        cost("Load it, and reply with one token, on one thread", first_token),
        cost(
            f"Encode The Devil's Dictionary: {len(text.encode()):,} bytes, {len(tokens):,} tokens",
            lambda: session.invoke(text, "tokenizer.encode"),
            lambda: peer.encode_batch_fast([text]),
        ),
    ]


def report(options: argparse.Namespace, folder: Path) -> None:
    artifacts = [deploy(folder, name) for name in options.formats]
    parts: dict[str, list[Race] | list[Cost]] = {}
    if "decode" in options.parts:
        cases = [(each, threads, way) for each in artifacts for threads in options.threads for way in options.samplings]
        parts["decode"] = [race(*case, options) for case in cases]
    if "text" in options.parts:
        parts["text"] = text_costs(artifacts[0], options.rounds)
    facts = {"model": HUB, "cpu": machine.cpu_name(), "mlnc": f"mlnc {mlnc.version()}"}
    if options.json:
        print(json.dumps(facts | {part: [asdict(row) for row in rows] for part, rows in parts.items()}, indent=2))
        return
    print("; ".join(facts.values()), NOTE, sep=".\n")
    for rows in parts.values():
        print("", *markdown_table([row.columns() for row in rows]), sep="\n")


def main() -> None:
    options = parse_options()
    try:
        with TemporaryDirectory() as scratch:
            report(options, options.keep or Path(scratch))
    except (OSError, ValueError, mln.Error, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
