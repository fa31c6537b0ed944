"""One user of a model."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Self, TypeVar

from numpy.typing import ArrayLike

from mln import _native
from mln._arrays import Array
from mln._errors import Error, Status
from mln._graphs import Port
from mln._model import Model
from mln._runner import Runner
from mln._stream import stop_streams, text_pieces
from mln._values import Data, Values, as_bytes

Number = TypeVar("Number", int, float)


class Session:
    """Has its own threads, workspace and state. It takes one call at a time, and other threads run meanwhile."""

    model: Model

    def __init__(
        self,
        model: Model | str | os.PathLike[str],
        *,
        threads: int | None = None,
        deadline: float | None = None,
        memory_limit: int | None = None,
    ) -> None:
        """`deadline` is the seconds for each `invoke` or `stream`, and `memory_limit` the orchestration's bytes."""
        self.model = model if isinstance(model, Model) else Model(model)
        self._handle: _native.SessionHandle | None = _native.create(
            self.model._handle,
            _positive("threads", threads),
            _positive("memory_limit", memory_limit),
            _positive("deadline", deadline),
        )
        self._runners: dict[str | None, Runner] = {}
        self._hooks: dict[str, Callable[[str, bytes], bytes | memoryview | None] | None] = {}

    @property
    def inputs(self) -> tuple[Port, ...]:
        """Those of the first graph. `model.graphs` has the others."""
        return self.model.graph().inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self.model.graph().outputs

    @property
    def values(self) -> Values:
        return Values(self._open)

    def run(
        self, inputs: Mapping[str, object] | Sequence[object] | ArrayLike = (), entrypoint: str | None = None
    ) -> dict[str, Array]:
        """Calls a graph, by default the first, with arrays by name or in order. The outputs are in its order."""
        runner = self._runners.get(entrypoint)
        if runner is None:
            runner = self._runners[entrypoint] = Runner(self.model.graph(entrypoint))
        return runner.run(self._handle or self._open(), inputs)

    def invoke(
        self,
        data: Data = b"",
        entrypoint: str | None = None,
        *,
        on_emit: Callable[[bytes], object] | None = None,
        deadline: float | None = None,
    ) -> bytes:
        """Calls the application, or the graph or provider's function of that name, and gives what it returns."""
        seconds = _positive("deadline", deadline)
        return _native.invoke(self._open(), as_bytes(data), entrypoint, seconds, on_emit, _takes_ctrl_c())

    def stream(
        self, data: Data = b"", entrypoint: str | None = None, *, deadline: float | None = None
    ) -> Generator[str, None, None]:
        """As `invoke`, but yields the text as it is emitted. Leaving the loop cancels the call."""
        given, seconds = as_bytes(data), _positive("deadline", deadline)
        return text_pieces(
            self, lambda on_emit, flag: _native.invoke(self._open(), given, entrypoint, seconds, on_emit, flag)
        )

    def cancel(self) -> None:
        """Ends the `invoke` or `stream` that is running, if any, with Status.CANCELLED. Any thread may call this."""
        if handle := self._handle:
            _native.cancel(handle)

    def set_hook(self, pattern: str, hook: Callable[[str, bytes], Data | None] | None) -> None:
        """hook(path, output) sees the outputs at matching paths, and may return others. None removes the pattern's."""

        def replacement(path: str, output: bytes) -> bytes | memoryview | None:
            assert hook is not None
            result = hook(path, output)
            return None if result is None else as_bytes(result)

        _native.set_hook(self._open(), pattern, None if hook is None else replacement, self._hooks)

    def reset(self) -> None:
        """Makes the state and values those of a new session, and ends Status.NEEDS_RESET."""
        _native.reset(self._open())

    def save_state(self) -> bytes:
        return _native.save(self._open())

    def restore_state(self, saved: bytes | bytearray | memoryview) -> None:
        """Takes what `save_state` or --save-state gave. If it fails, the state is as it was."""
        _native.restore(self._open(), as_bytes(saved))

    def close(self) -> None:
        """Cancels any call, and frees the threads and memory once that has ended. Outputs stay valid."""
        self.cancel()
        self._handle = None
        stop_streams(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<mln.Session of {self.model.name!r}{'' if self._handle else ', closed'}>"

    def _open(self) -> "_native.SessionHandle":
        if handle := self._handle:
            return handle
        raise Error(Status.BAD_ARGUMENT, "the session is closed")


def _positive(name: str, value: Number | None) -> Number | int:
    """The C API takes 0 for the default."""
    if value is not None and not value > 0:
        raise Error(Status.BAD_ARGUMENT, f"{name} must be above 0, but is {value}; None gives the default")
    return value or 0


def _takes_ctrl_c() -> bool:
    """A program with a handler of its own decides for itself what the signal means."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
