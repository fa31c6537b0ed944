"""The extension module: the C API, function for function. A failure raises mln.Error."""

from collections.abc import Callable
from typing import NewType, TypeAlias

ModelHandle = NewType("ModelHandle", object)
SessionHandle = NewType("SessionHandle", object)
CancelFlag = NewType("CancelFlag", object)

_Bytes: TypeAlias = bytes | memoryview
_Hook: TypeAlias = Callable[[str, bytes], _Bytes | None]
# The fields of mln.Port, mln.Graph and mln.Dimension.
_Port: TypeAlias = tuple[str, str, tuple[int | str, ...], tuple[float, ...], tuple[int, ...], int]
_Graph: TypeAlias = tuple[str, str, tuple[_Port, ...], tuple[_Port, ...]]
_Dimension: TypeAlias = tuple[str, int, int, int]

VERSION: str

def load(path: bytes, cpu: str | None, /) -> ModelHandle: ...
def check_weights(model: ModelHandle, /) -> None: ...
def describe(
    model: ModelHandle, /
) -> tuple[str, str, int, tuple[_Dimension, ...], tuple[_Graph, ...], tuple[str, ...], tuple[str, ...]]:
    """Its name, CPU variant, entry, dimensions, graphs, and the names of its functions and assets."""

def find_graph(model: ModelHandle, name: str | None, /) -> str: ...
def read_asset(model: ModelHandle, name: str, /) -> bytes: ...
def create(model: ModelHandle, threads: int, memory_limit: int, deadline: float, /) -> SessionHandle: ...
def get_value(session: SessionHandle, name: bytes, /) -> bytes | None: ...
def set_value(session: SessionHandle, name: bytes, value: _Bytes, /) -> None: ...
def erase_value(session: SessionHandle, name: bytes, /) -> None: ...
def list_values(session: SessionHandle, /) -> bytes: ...
def reset(session: SessionHandle, /) -> None: ...
def save(session: SessionHandle, /) -> bytes: ...
def restore(session: SessionHandle, saved: _Bytes, /) -> None: ...
def run(
    session: SessionHandle, graph: str, inputs: tuple[object, ...], outputs: int, bfloats: tuple[bool, ...] = ..., /
) -> list[tuple[tuple[int, ...], memoryview]] | None:
    """Each output's shape and a buffer that owns it; None, with nothing run, if an input is no dense, aligned buffer.

    `bfloats` says which inputs hold the bits of bf16.
    """

def relabel_bfloat(dlpack_capsule: object, /) -> bool:
    """If the tensor is bf16, makes it u16 and returns True."""

def invoke(
    session: SessionHandle,
    data: _Bytes,
    name: str | None,
    deadline: float,
    on_emit: Callable[[bytes], object] | None,
    stop: CancelFlag | bool,
    /,
) -> bytes:
    """`stop` is a flag that cancels the call, or whether Ctrl-C does, which only the main thread may ask for."""

def set_hook(session: SessionHandle, pattern: str, hook: _Hook | None, kept: dict[str, _Hook | None], /) -> None:
    """The hook lives in `kept`, which must outlast the session's calls."""

def cancel(session: SessionHandle, /) -> None: ...
def new_flag() -> CancelFlag: ...
def raise_flag(flag: CancelFlag, /) -> None: ...
