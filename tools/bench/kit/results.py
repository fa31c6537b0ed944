"""What a run of the kit found, as Markdown or JSON."""

import json
import statistics
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Literal

from bench.kit.contents import SUITE
from bench.table import markdown_table

Verdict = Literal["passed", "failed", "not run"]
VERDICTS: tuple[Verdict, ...] = ("passed", "failed", "not run")
FAILURES_SHOWN = 40


@dataclass(frozen=True)
class Bandwidth:
    mlnc_gb_per_s: float
    copy_gb_per_s: float
    share: float  # the median of the rounds' shares


@dataclass(frozen=True)
class Timing:
    rounds_ms: dict[str, list[float]]  # each turn's time, for "mlnc", "pytorch" and perhaps "copy"
    ratio: float  # the median of the rounds' ratios; above 1 where mlnc is faster than PyTorch
    bandwidth: Bandwidth | None
    target: float | None
    target_met: bool | None
    pytorch_error: float


@dataclass
class Result:
    group: str
    name: str
    tensor_cores: bool
    verdict: Verdict = "not run"
    message: str = ""
    error: float | None = None  # against PyTorch in f64, as a share of the largest output
    timing: Timing | None = None


@dataclass
class Report:
    gpu: str | None  # None if the kit was built for the CPU or the simulator
    device: str
    versions: dict[str, str]
    rounds: int
    warm_up: int
    runs: int
    seconds: float = 0
    results: list[Result] = field(default_factory=list)

    def succeeded(self) -> bool:
        """ONNX's operator tests take only the time that is left over, so they need not all have run."""
        return all(
            each.verdict == "passed" or (each.verdict, each.group) == ("not run", SUITE) for each in self.results
        )


def as_json(report: Report) -> str:
    return json.dumps(asdict(report), indent=1)


def as_markdown(report: Report) -> str:
    """The most telling part comes last, where a terminal leaves it in view."""
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    where = report.gpu or f"NO GPU WAS USED: built for {report.device}, with PyTorch on the CPU"
    lines = [*_failures(report.results), f"{where}. {versions}. The run took {report.seconds:.0f} s.", ""]
    lines += markdown_table(_counts(report.results))
    if rows := [_columns(each, each.timing) for each in report.results if each.timing]:
        place = f"on {report.gpu}" if report.gpu else "on the CPU. These are not GPU timings"
        lines += ["", f"The median of {report.rounds} alternating rounds of {report.runs} runs {place}.", ""]
        lines += markdown_table(rows)
        lines += [
            "",
            "Above 1, mlnc is faster. Errors are mlnc / PyTorch, against f64, as a share of the largest output.",
        ]
    return "\n".join(lines)


def _failures(results: list[Result]) -> list[str]:
    failed = [each for each in results if each.verdict == "failed"]
    lines = [f"FAILED {each.group}/{each.name}: {each.message[:200]}" for each in failed[:FAILURES_SHOWN]]
    if len(failed) > FAILURES_SHOWN:
        lines.append(f"{len(failed) - FAILURES_SHOWN} more failures are in the JSON file.")
    return [*lines, ""] if lines else []


def _counts(results: list[Result]) -> list[dict[str, str]]:
    counts = Counter((each.group, each.verdict) for each in results)
    return [
        {"Checks": group} | {verdict.capitalize(): str(counts[group, verdict]) for verdict in VERDICTS}
        for group in dict.fromkeys(each.group for each in results)
    ]


def _columns(result: Result, timing: Timing) -> dict[str, str]:
    bandwidth, target = "", ""
    if rates := timing.bandwidth:
        bandwidth = f"{rates.mlnc_gb_per_s:.0f} of {rates.copy_gb_per_s:.0f} GB/s, {rates.share:.0%}"
    if timing.target is not None:
        target = f"{timing.target:.0%} of copy" if timing.bandwidth else f"{timing.target}x"
        target += ": met" if timing.target_met else ": MISSED"
    return {
        "Subject": result.name,
        "mlnc, ms": f"{statistics.median(timing.rounds_ms['mlnc']):.4f}",
        "PyTorch, ms": f"{statistics.median(timing.rounds_ms['pytorch']):.4f}",
        "Ratio": f"{timing.ratio:.2f}",
        "Against a copy": bandwidth,
        "Target": target,
        "Tensor cores": "yes" if result.tensor_cores else "no",
        "Error": f"{result.error:.0e} / {timing.pytorch_error:.0e}",
    }
