"""Calls one graph with arrays. Each line on the way of a dense buffer costs time in every call."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from numpy import ndarray

from mln import _native
from mln._arrays import Array, dense, widened
from mln._errors import Error, Status
from mln._graphs import Graph


class Runner:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names = tuple(port.name for port in graph.inputs)
        self._takes_bfloat = any(port.type == "bf16" for port in graph.inputs)

    def run(self, session: "_native.SessionHandle", inputs: object) -> dict[str, Array]:
        graph, given = self._graph, self._in_order(inputs)
        results = None if self._takes_bfloat else _native.run(session, graph.name, given, len(graph.outputs))
        if results is None:
            arrays, bfloats = zip(*map(dense, graph.inputs, given), strict=True)
            results = _native.run(session, graph.name, arrays, len(graph.outputs), bfloats)
            assert results is not None
        outputs = {}
        for position, port in enumerate(graph.outputs):
            shape, memory = results[position]
            outputs[port.name] = widened(shape, memory) if port.type == "bf16" else ndarray(shape, port.dtype, memory)
        return outputs

    def _in_order(self, inputs: object) -> tuple[object, ...]:
        # Asking for Mapping is slow, so the usual types come first.
        if isinstance(inputs, dict):
            return self._by_name(inputs)
        if isinstance(inputs, (list, tuple)):
            given = tuple(inputs)
        elif isinstance(inputs, Mapping):
            return self._by_name(inputs)
        else:
            given = (inputs,)
        if len(given) != len(self._names):
            message = f"wrong number of inputs: the model takes {len(self._names)}, but the call gives {len(given)}"
            raise self._fault(Status.WRONG_COUNT, message)
        return given

    def _by_name(self, inputs: Mapping[Any, object]) -> tuple[object, ...]:
        if tuple(inputs) == self._names:
            return tuple(inputs.values())
        for name in inputs:
            if name not in self._names:
                near = [f'did you mean "{each}"?' for each in get_close_matches(str(name), self._names, 1)]
                raise self._fault(Status.NOT_FOUND, f'the model has no input "{name}"', *near)
        for name in self._names:
            if name not in inputs:
                raise self._fault(Status.WRONG_COUNT, f'input "{name}" is missing')
        return tuple(inputs[name] for name in self._names)

    def _fault(self, status: Status, *lines: str) -> Error:
        ports = (f"input {position} is {port}" for position, port in enumerate(self._graph.inputs))
        return Error(status, "\n  note: ".join([*lines, *ports]))
