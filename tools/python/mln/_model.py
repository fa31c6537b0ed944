"""A loaded artifact."""

import os
from collections.abc import Iterator, Mapping
from typing import Literal

from mln import _native
from mln._graphs import Dimension, Graph, Port

_Entry = Literal["graph", "native", "orchestration"]
_ENTRIES: tuple[_Entry, ...] = ("graph", "native", "orchestration")


class Model:
    """An artifact's code and mapped weights, which sessions on any threads share.

    An artifact holds executable code: load only what you trust.
    """

    name: str
    cpu: str  # the CPU variant in use
    entry: _Entry  # what Session.invoke calls if it is given no name
    dimensions: Mapping[str, Dimension]
    graphs: Mapping[str, Graph]  # the first is the default
    functions: tuple[str, ...]  # of the native providers, as in "tokenizer.encode"
    assets: Mapping[str, bytes]

    def __init__(self, path: str | os.PathLike[str], *, cpu: str | None = None) -> None:
        """`cpu` names the newest of the artifact's CPU variants that may be picked."""
        self._handle = _native.load(os.fsencode(path), cpu)
        self.name, self.cpu, entry, dimensions, graphs, self.functions, assets = _native.describe(self._handle)
        self.entry = _ENTRIES[entry]
        self.dimensions = {fields[0]: Dimension(*fields) for fields in dimensions}
        self.graphs = {
            name: Graph(name, logical, tuple(Port(*each) for each in inputs), tuple(Port(*each) for each in outputs))
            for name, logical, inputs, outputs in graphs
        }
        self.assets = _Assets(self._handle, assets)

    def graph(self, name: str | None = None) -> Graph:
        """The graph with this name or logical name, or the first."""
        return self.graphs[_native.find_graph(self._handle, name)]

    def check_weights(self) -> None:
        """Reads all the weights, and raises Error if their checksum differs. Loading has checked everything else."""
        _native.check_weights(self._handle)

    def __repr__(self) -> str:
        return f"<mln.Model {self.name!r}>"


class _Assets(Mapping[str, bytes]):
    """Reads an asset when it is asked for."""

    def __init__(self, model: "_native.ModelHandle", names: tuple[str, ...]) -> None:
        self._model, self._names = model, names

    def __getitem__(self, name: str) -> bytes:
        if name not in self._names:
            raise KeyError(name)
        return _native.read_asset(self._model, name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
