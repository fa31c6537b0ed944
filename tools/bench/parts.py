"""The parts of the benchmark: which builds and peers meet in each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from bench import contest, sets
from bench.builder import Builder
from bench.forms import variants
from bench.peers import onnx_runtime
from bench.results import Contest, Footprint
from bench.subject import Subject, load_arrays, write_case
from bench.turns import Pace

PARTS = ["large", "small", "bounded", "batch", "int8", "footprint"]
BOUND, LENGTHS = 512, [16, 77, 384]
BATCH = 16


@dataclass
class Benchmark:
    """Has a method for each part."""

    patterns: Sequence[str]  # of the models' names
    peers: Sequence[str]
    threads: Sequence[int]
    pace: Pace
    cache: Path
    scratch: Path
    contests: dict[str, list[Contest]] = field(default_factory=lambda: defaultdict(list))
    footprints: list[Footprint] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._builder = Builder(self.scratch / "builds")

    def large(self) -> None:
        for subject in self._large(sets.LARGE):
            self._hold("large", {"": subject}, self.peers)

    def small(self) -> None:
        for subject in self._small():
            self._hold("integer" if sets.is_integer(subject.model) else "float", {"": subject}, self.peers)

    def bounded(self) -> None:
        for subject in self._large(["minilm"]):
            session = onnx_runtime.session_of(subject.folder / "open.onnx", threads=1)
            for length in LENGTHS:
                inputs = [np.resize(array, (1, length)) for array in load_arrays(subject.folder, "input")]
                case = self._open(subject, f"{subject.name}, {length} tokens")
                write_case(case.folder, inputs, onnx_runtime.run(session, inputs))
                fixed, bounded = _sized(case, batch=1, sequence=length), _sized(case, batch=1, sequence=f"..{BOUND}")
                self._hold("bounded", {"fixed": fixed, "bounded": bounded})

    def batch(self) -> None:
        for subject in self._large(sets.BATCHED):
            inputs, outputs = (
                [np.repeat(array, BATCH, axis=0) for array in load_arrays(subject.folder, stem)]
                for stem in ("input", "output")
            )
            case = self._open(subject, f"{subject.name}, batch {BATCH}")
            write_case(case.folder, inputs, outputs)
            length = {"sequence": inputs[0].shape[1]} if subject.name == "minilm" else {}
            self._hold("batch", {"1": subject, str(BATCH): _sized(case, batch=BATCH, **length)})

    def int8(self) -> None:
        for subject in self._large([sets.CALIBRATED]):
            self._hold("int8", {"i8": sets.in_int8(subject, self.scratch / "int8"), "f32": subject}, self.peers)

    def footprint(self) -> None:
        subjects = [*self._large(sets.LARGE), *self._small()]
        self.footprints += [self._builder.build(subject).footprint() for subject in subjects]

    def _hold(self, table: str, subjects: dict[str, Subject], peers: Sequence[str] = ()) -> None:
        builds = {title: self._builder.build(subject) for title, subject in subjects.items()}
        first = next(iter(subjects.values()))
        files = contest.prepare(first, [each for each in variants(first) if each.peer in peers], self.cache)
        self.contests[table] += [contest.hold(builds, files, threads, self.pace) for threads in self.threads]

    def _open(self, subject: Subject, name: str) -> Subject:
        return Subject(name, subject.folder / "open.onnx", self.scratch / name)

    def _large(self, names: Sequence[str]) -> list[Subject]:
        return [sets.large(name, self.cache) for name in names if self._is_chosen(name)]

    def _small(self) -> list[Subject]:
        return [subject for subject in sets.small() if self._is_chosen(subject.name)]

    def _is_chosen(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.patterns)


def _sized(subject: Subject, **sizes: int | str) -> Subject:
    return replace(subject, flags=tuple(word for name, size in sizes.items() for word in ("--dim", f"{name}={size}")))
