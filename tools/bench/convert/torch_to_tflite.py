"""Converts with litert-torch, from the PyTorch module of which the source is an export."""

import sys
from pathlib import Path

import litert_torch
import torch

from bench.networks import network
from bench.subject import load_arrays


def main(source: Path, target: Path, case: Path) -> None:
    inputs = tuple(map(torch.from_numpy, load_arrays(case, "input")))
    litert_torch.convert(network(source.parent.name), inputs).export(str(target))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
