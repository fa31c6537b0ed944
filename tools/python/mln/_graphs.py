"""Descriptions of a model's graphs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

_KINDS = {"f": "float", "i": "int", "u": "uint"}
# NumPy has no bf16 and no 4-bit integers.
_DTYPES = {"bool": "bool", "bf16": "float32", "i4": "int8", "u4": "uint8"}


@dataclass(frozen=True)
class Port:
    """An input or output. If it has scales, a real value is scale * (code - zero_point)."""

    name: str
    type: str  # as a manifest spells it: "f32", "bf16", "u8"
    shape: tuple[int | str, ...]  # an open extent is text, as in "2 * batch"
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    scale_axis: int  # along which they run, if there are several

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """That of its arrays."""
        return np.dtype(_DTYPES.get(self.type) or _KINDS[self.type[0]] + self.type[1:])

    def __str__(self) -> str:
        return f'"{self.name}", {self.type} [{", ".join(map(str, self.shape))}]'


@dataclass(frozen=True)
class Graph:
    """One entrypoint of the compiled graphs. Calls take either of its names."""

    name: str  # as in "decode"
    logical_name: str  # as in "model.decode"
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


@dataclass(frozen=True)
class Dimension:
    """The values that an open dimension may have."""

    name: str
    min: int
    max: int
    multiple_of: int
