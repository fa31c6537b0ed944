"""Turns a call that emits into an iterator, by making the call on a thread of its own."""

import atexit
import codecs
import threading
from collections.abc import Callable, Generator
from queue import SimpleQueue
from typing import TypeAlias

from mln import _native
from mln._errors import Error, Status

Invoke: TypeAlias = Callable[[Callable[[bytes], None], "_native.CancelFlag"], bytes]


class _Call:
    """It waits at each piece until the next is wanted, so a loop that ends early always finds it unfinished."""

    def __init__(self, owner: object, invoke: Invoke) -> None:
        self.owner = owner
        self.events: SimpleQueue[bytes | BaseException | None] = SimpleQueue()  # pieces, then a failure or None
        self.wanted: SimpleQueue[bool] = SimpleQueue()
        self.thread = threading.Thread(target=self._work, args=[invoke], name="mln.stream", daemon=True)
        self._flag = _native.new_flag()
        self._has_emitted = False

    def stop(self) -> None:
        _native.raise_flag(self._flag)
        self.wanted.put(False)
        if self.thread.is_alive() and self.thread is not threading.current_thread():
            self.thread.join()

    def _work(self, invoke: Invoke) -> None:
        try:
            output = invoke(self._hand_over, self._flag)
            if not self._has_emitted:
                self.events.put(output)
            self.events.put(None)
        except BaseException as error:
            self.events.put(error)

    def _hand_over(self, piece: bytes) -> None:
        self._has_emitted = True
        self.events.put(piece)
        if not self.wanted.get():
            raise Error(Status.CANCELLED, "the call was cancelled")


_running: set[_Call] = set()


def text_pieces(owner: object, invoke: Invoke) -> Generator[str, None, None]:
    """What the call emits, or what it returns if it emits nothing."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    call = _Call(owner, invoke)
    try:
        _running.add(call)
        call.thread.start()
        while isinstance(event := call.events.get(), bytes):
            if text := decoder.decode(event):
                yield text
            call.wanted.put(True)
    finally:
        call.stop()
        _running.discard(call)
    if event is not None:
        try:
            raise event
        finally:
            del event  # Its traceback holds this frame, and the cycle would keep the session alive.
    if text := decoder.decode(b"", final=True):
        yield text


@atexit.register
def stop_streams(owner: object = None) -> None:
    """Those of one owner, or all."""
    for call in list(_running):
        if owner is None or call.owner is owner:
            call.stop()
