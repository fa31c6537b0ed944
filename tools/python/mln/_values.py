"""A session's named values, and what counts as bytes."""

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, TypeAlias

import numpy as np

from mln import _native

Data: TypeAlias = str | bytes | bytearray | memoryview | np.ndarray[Any, Any]


def as_bytes(data: Data) -> bytes | memoryview:
    """Text is UTF-8, and an array is its elements in row-major order."""
    if isinstance(data, str):
        return data.encode()
    try:
        view = data.data if isinstance(data, np.ndarray) else memoryview(data)
    except TypeError:
        raise TypeError(f"give text, bytes or an array, not {type(data).__name__}") from None
    return view if view.c_contiguous else view.tobytes()


class Values(MutableMapping[str, bytes]):
    """The values that both a program and the orchestration read and set. Text and numbers are stored as text."""

    def __init__(self, session: Callable[[], "_native.SessionHandle"]) -> None:
        self._session = session

    def __getitem__(self, name: str) -> bytes:
        value = _native.get_value(self._session(), _encoded(name))
        if value is None:
            raise KeyError(name)
        return value

    def __setitem__(self, name: str, value: Data | float) -> None:
        data = str(value).lower() if isinstance(value, int | float | np.number | np.bool_) else value
        _native.set_value(self._session(), _encoded(name), as_bytes(data))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        _native.erase_value(self._session(), _encoded(name))

    def __iter__(self) -> Iterator[str]:
        return iter(_native.list_values(self._session()).decode(errors="surrogateescape").split("\0")[:-1])

    def __len__(self) -> int:
        return _native.list_values(self._session()).count(0)

    def __repr__(self) -> str:
        return repr(dict(self))


def _encoded(name: str) -> bytes:
    return str.encode(name, errors="surrogateescape")
