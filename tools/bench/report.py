"""The benchmark's results, as Markdown or JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from bench.results import Contest, Entry, Footprint, Results, geometric_mean
from bench.table import markdown_table

BASELINE = "ONNX Runtime"
TITLES = {
    "large": "Large models",
    "float": "Small float models",
    "integer": "Small integer models",
    "int8": "Calibrated to 8 bits",
    "bounded": "A bounded sequence",
    "batch": "Batches",
}
Row = dict[str, str]


def as_json(results: Results) -> str:
    tables = {
        table: [asdict(contest) | {"ratios": _ratios(contest)} for contest in contests]
        for table, contests in results.contests.items()
    }
    means = {
        table: {threads: _means(rows) for threads, rows in _by_threads(contests).items()}
        for table, contests in results.contests.items()
        if contests[0].peers
    }
    footprints = [asdict(each) for each in results.footprints]
    return json.dumps(
        vars(results) | {"contests": tables, "footprints": footprints, "geometric_means": means}, indent=2
    )


def as_markdown(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    lines = [f"{results.cpu}; a core does {results.peak_gflops:.0f} GFLOP/s in f32.", f"{versions}."]
    lines.append(
        "Times are in milliseconds. A ratio to a peer is above 1 where mlnc is faster, and bold where it is not."
    )
    for table, title in TITLES.items():
        if contests := results.contests.get(table):
            lines += ["", f"### {title}", "", *_section(table, contests)]
    if results.footprints:
        lines += ["", "### Building, loading and memory", "", *markdown_table([*map(_footprint, results.footprints)])]
    return "\n".join(lines)


def _section(table: str, contests: Sequence[Contest]) -> list[str]:
    if table in ("bounded", "batch"):
        return markdown_table([_bounded(each) if table == "bounded" else _batch(each) for each in contests])
    rows = []
    for threads, group in _by_threads(contests).items():
        rows += [_against_peers(contest) for contest in group]
        if len(group) > 1:
            means = {heading: _ratio(mean) for heading, mean in _means(group).items()}
            rows.append(dict.fromkeys(rows[0], "") | {"Model": "Geometric mean", "Threads": str(threads)} | means)
    notes = _notes(contests)
    return [*markdown_table(rows), *([""] if notes else []), *notes]


def _by_threads(contests: Sequence[Contest]) -> dict[int, list[Contest]]:
    return {first.threads: [each for each in contests if each.threads == first.threads] for first in contests}


def _peers(contest: Contest) -> dict[str, Entry]:
    return {entry.program: contest.best_of(entry.program) for entry in contest.peers}


def _ratios(contest: Contest) -> dict[str, float | None]:
    ratios = {f"To {build.variant}": contest.ratio(build) for build in contest.builds[1:]}
    if baseline := _peers(contest).get(BASELINE):
        ratios[f"To {BASELINE}"] = contest.ratio(baseline)
    if contest.peers:
        ratios["To the fastest"] = contest.ratio(contest.fastest_peer())
    return ratios


def _means(contests: Sequence[Contest]) -> dict[str, float | None]:
    ratios = [_ratios(contest) for contest in contests]
    return {heading: geometric_mean(each[heading] for each in ratios) for heading in ratios[0]}


def _against_peers(contest: Contest) -> Row:
    return {
        **_model(contest),
        **{f"mlnc {build.variant}".strip(): _time(build) for build in contest.builds},
        **{peer: _time(entry) for peer, entry in _peers(contest).items()},
        **{heading: _ratio(ratio) for heading, ratio in _ratios(contest).items()},
    }


def _bounded(contest: Contest) -> Row:
    fixed, bounded = contest.builds
    cost = f"{bounded.times(fixed):.2f}"
    return {**_model(contest), "Fixed": _time(fixed), "Bounded": _time(bounded), "Bounded / fixed": cost}


def _batch(contest: Contest) -> Row:
    one, many = contest.builds
    size = int(many.variant)
    times = {"Batch 1": _time(one), f"Batch {size}, per item": _time(many, size)}
    return {**_model(contest), **times, "Per item / batch 1": f"{many.times(one) / size:.2f}"}


def _footprint(each: Footprint) -> Row:
    workspace = each.workspace_bytes + each.worker_bytes  # of one thread
    return {
        "Model": each.model,
        "Build, s": f"{each.build_seconds:.1f}",
        "Build, MB": f"{each.build_megabytes:.0f}",
        "Load, ms": "-" if each.load_ms is None else f"{each.load_ms:.2f}",
        "Live, kB": f"{each.live_bytes / 1e3:,.1f}",
        "Workspace, kB": f"{workspace / 1e3:,.1f}",
        "Workspace / live": f"{workspace / each.live_bytes:.2f}" if each.live_bytes else "-",
        "More per thread, kB": f"{each.worker_bytes / 1e3:,.1f}",
    }


def _notes(contests: Sequence[Contest]) -> list[str]:
    """Why each program that has no time that counts has none."""
    notes = [
        f"- {entry.program} on {contest.model}: `{entry.fault.replace('`', '')}`"
        for contest in contests
        for entry in [*contest.builds, *_peers(contest).values()]
        if entry.fault
    ]
    return list(dict.fromkeys(notes))


def _model(contest: Contest) -> Row:
    return {"Model": contest.model, "Threads": str(contest.threads)}


def _time(entry: Entry, items: int = 1) -> str:
    if not entry.rounds_ms:
        return "cannot"
    milliseconds = entry.ms / items
    text = f"{milliseconds:.0f}" if milliseconds >= 99.95 else f"{milliseconds:#.3g}"
    return f"wrong ({text})" if entry.fault else text


def _ratio(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    return f"**{ratio:.2f}**" if ratio < 1 else f"{ratio:.2f}"
