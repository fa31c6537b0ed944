"""The benchmark's results, as Markdown or JSON."""

import json
from dataclasses import asdict, dataclass

from bench.mlnc import BuildCost
from bench.table import markdown_table


@dataclass(frozen=True)
class Speed:
    median_ms: float  # the median of the rounds
    rounds_ms: list[float]  # each round's median
    gflops: float
    share_of_peak: float
    error: float  # against PyTorch, as a share of the largest output


@dataclass(frozen=True)
class Comparison:
    model: str
    threads: int
    operations: int
    peak_gflops: float
    mlnc: Speed
    onnx_runtime: Speed
    onnx_form: str  # the export that ONNX Runtime was fastest on
    ratio: float  # the median of the rounds' ratios; above 1 where mlnc is faster


@dataclass(frozen=True)
class Report:
    cpu: str
    versions: dict[str, str]
    rounds: int
    runs: int
    comparisons: list[Comparison]
    cold_builds: dict[str, BuildCost]


def as_json(report: Report) -> str:
    return json.dumps(asdict(report), indent=2)


def as_markdown(report: Report) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    lines = [
        f"{report.cpu}; {versions}.",
        f"f32, batch 1, median of {report.rounds} alternating rounds of {report.runs} runs.",
        "",
        *markdown_table([_columns(comparison) for comparison in report.comparisons]),
        "",
        "The ratio is the median of the rounds' ratios; above 1, mlnc is faster. Pairs of figures are mlnc / ONNX",
        "Runtime. GFLOP/s counts the plain algorithm's operations, so a cheaper algorithm can pass the peak. Errors",
        "are against PyTorch, as a share of the largest output.",
    ]
    for name, cost in report.cold_builds.items():
        lines += ["", f"A cold build of {name} takes {cost.seconds:.1f} s and {cost.megabytes:.0f} MB."]
    return "\n".join(lines)


def _columns(comparison: Comparison) -> dict[str, str]:
    ours, theirs = comparison.mlnc, comparison.onnx_runtime
    return {
        "Model": comparison.model,
        "Threads": str(comparison.threads),
        "mlnc, ms": f"{ours.median_ms:.2f}",
        "ONNX Runtime, ms": f"{theirs.median_ms:.2f} ({comparison.onnx_form})",
        "Ratio": f"{comparison.ratio:.2f}",
        "GFLOP/s": f"{ours.gflops:.0f} / {theirs.gflops:.0f}",
        "Peak": f"{comparison.peak_gflops:.0f}",
        "Share of peak": f"{ours.share_of_peak:.0%} / {theirs.share_of_peak:.0%}",
        "Error": f"{ours.error:.0e} / {theirs.error:.0e}",
    }
