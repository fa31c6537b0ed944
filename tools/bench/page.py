"""How large the page of --dump-passes is, and how soon headless Chromium has drawn each view of it."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.browser import Tab, browser
from bench.mlnc import PROGRAM

VIEWS = ["passes", "graph", "graph?stage=load&unfold=all", "kernels?tab=code", "memory", "search?q=o"]


def seconds_to_open(tab: Tab, page: Path, view: str) -> float:
    """From asking a running browser for the file until the view is drawn."""
    start = time.perf_counter()
    tab.open(page, f"#{view}")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/run page", description=__doc__)
    parser.add_argument("subjects", nargs="+", type=Path, help="a model, a manifest, or a page that is already written")
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts")
    options = parser.parse_args()
    print("| Subject | Size | " + " | ".join(f"`#{view}`" for view in VIEWS) + " |")
    print("|---|---|" + "---|" * len(VIEWS))
    for subject in options.subjects:
        with TemporaryDirectory() as scratch:
            page = subject if subject.suffix == ".html" else Path(scratch, "index.html")
            if page != subject:
                command = [PROGRAM, "build", subject, "-o", scratch, "--dump-passes", scratch]
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            with browser() as tab:
                times = [[seconds_to_open(tab, page, view) for _ in range(options.runs)] for view in VIEWS]
            if tab.faults:
                raise SystemExit(f"the page of {subject} has errors: {tab.faults}")
            cells = " | ".join(f"{statistics.median(each):.2f} s" for each in times)
            print(f"| {subject} | {page.stat().st_size / 1e6:.1f} MB | {cells} |", flush=True)


if __name__ == "__main__":
    main()
