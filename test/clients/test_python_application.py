"""The Python package's calls of an application."""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

mln = pytest.importorskip("mln", reason="the build left the Python package out")


@pytest.fixture
def session(application):
    with mln.Session(application) as opened:
        yield opened


def status_of(call, *arguments, **options):
    with pytest.raises(mln.Error) as caught:
        call(*arguments, **options)
    return caught.value.status.name


def python(code, application):
    environment = os.environ | {"PYTHONPATH": str(Path(mln.__file__).parents[1])}
    return subprocess.Popen(
        [sys.executable, "-c", f"import mln, sys\nsession = mln.Session(sys.argv[1])\n{code}", application],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    )


def test_invoke_takes_text_or_bytes(session):
    pieces = []
    assert session.invoke("spell é", on_emit=pieces.append) == b"spelt"
    assert pieces == [b"\xc3", b"\xa9"]
    assert session.invoke("echo ", on_emit=pieces.append) == pieces[-1] == b""
    assert session.invoke(b"\0\xff") == b"\0\xff"
    assert session.invoke(np.uint8([[1, 2], [3, 4]]).T) == b"\1\3\2\4"
    assert session.invoke(bytearray(b"abc"), "text.reverse") == b"cba"
    assert session.invoke(np.float32([2]), "model.add") == np.float32(2).tobytes()


def test_a_model_lists_its_parts(session, graphless):
    model = session.model
    assert (model.entry, model.functions) == ("orchestration", ("text.reverse",))
    assert dict(model.assets) == {"greeting.txt": b"hello"}
    assert model.assets.get("absent") is None
    assert status_of(mln.Session(graphless).run, {}) == "NOT_FOUND"


def test_a_stream_gives_whole_characters(session):
    assert list(session.stream("spell aé語🙂")) == ["a", "é", "語", "🙂"]
    assert list(session.stream(b"spell a\xff\xe8\xaa")) == ["a", "\ufffd", "\ufffd"]
    assert list(session.stream("echo once")) == ["once"]
    assert list(session.stream("only returned")) == ["only returned"]
    assert session.values["turns"] == b"4"


def test_leaving_a_stream_cancels_its_call(session):
    threads = threading.active_count()
    for text in ("chatter", "spin", "echo the last piece"):
        for _ in session.stream(text):
            assert status_of(session.invoke, "echo") == "BUSY"
            break
    assert threading.active_count() == threads
    assert "turns" not in session.values
    assert session.invoke("echo fine") == b"fine"


def test_a_stream_raises_its_calls_failure(session):
    with pytest.raises(mln.Error, match="no, thanks"):
        list(session.stream("refuse no, thanks"))
    for end in (session.cancel, session.close):
        stream = session.stream("chatter")
        assert next(stream) == "more\n"
        end()
        assert status_of(list, stream) == "CANCELLED"


def test_a_call_releases_the_gil_and_can_be_cancelled(session):
    started = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(session.invoke, "spin", on_emit=lambda _: started.set())
        started.wait()
        session.cancel()
        assert status_of(call.result) == "CANCELLED"
    assert session.invoke("echo fine") == b"fine"


@pytest.mark.parametrize("call", ["session.invoke('spin', on_emit=say)", "for _ in session.stream('spin'): say(_)"])
def test_ctrl_c_cancels_and_the_session_goes_on(application, call):
    code = f"""
say = lambda _: print("started", flush=True)
try:
    {call}
except KeyboardInterrupt:
    print(session.invoke("echo fine").decode())
"""
    with python(code, application) as process:
        assert process.stdout.readline() == b"started\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"fine\n", b"")


def test_python_exits_cleanly_in_the_middle_of_calls(application):
    code = """
import threading
stream = session.stream("chatter")
next(stream)
started, other = threading.Event(), mln.Session(session.model)
threading.Thread(target=lambda: other.invoke("chatter", on_emit=lambda _: started.set()), daemon=True).start()
started.wait()
"""
    with python(code, application) as process:
        assert process.communicate(timeout=60) == (b"", b"")
        assert process.returncode == 0


def test_limits_and_traps_need_a_reset(application):
    session = mln.Session(application, deadline=0.02, memory_limit=16 << 20)
    for text, deadline, status in [
        ("spin", None, "DEADLINE_PASSED"),
        ("hoard", 60, "MEMORY_LIMIT"),
        ("trap", 60, "TRAPPED"),
    ]:
        assert status_of(session.invoke, text, deadline=deadline) == status
        assert status_of(session.invoke, "echo") == "NEEDS_RESET"
        session.reset()
    assert session.invoke("echo fine", deadline=60) == b"fine"
    assert status_of(session.invoke, "echo", deadline=0) == "BAD_ARGUMENT"


def test_values_and_state_are_saved_and_restored(session):
    session.values.update(step=5, heat=0.5, name="é", raw=b"\0")
    assert session.invoke("add") == b"5"
    del session.values["raw"]
    assert dict(session.values) == {"step": b"5", "heat": b"0.5", "name": "é".encode(), "turns": b"1"}
    other = mln.Session(session.model)
    other.restore_state(session.save_state())
    assert other.invoke("add") == b"10"
    session.reset()
    assert len(session.values) == 0
    assert session.invoke("add") == b"1"


def test_hooks_see_and_replace_outputs(session):
    seen = []
    session.set_hook("model.*", lambda path, output: seen.append((path, output)))
    assert session.invoke("add") == b"1"
    assert seen == [("model.add", np.float32(1).tobytes())]
    session.set_hook("model.*", lambda _, output: 10 * np.frombuffer(output, np.float32))
    gc.collect()
    assert session.invoke("add") == b"20"
    session.set_hook("model.*", None)
    assert session.invoke("add") == b"3"


def test_a_callbacks_exception_comes_out_of_the_call(session):
    with pytest.raises(ZeroDivisionError):
        session.invoke("chatter", on_emit=lambda _: 1 / 0)
    session.set_hook("application", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(session.stream("echo"))
    session.set_hook("application", None)
    assert session.invoke("echo fine") == b"fine"


def test_a_session_that_its_own_hook_holds_is_collected(application):
    session = mln.Session(application)
    session.set_hook("application", lambda *_, held=session: None)
    alive = weakref.ref(session)
    del session
    gc.collect()
    assert alive() is None


def test_an_input_that_has_no_bytes_is_told_what_to_be(session):
    with pytest.raises(TypeError, match="give text, bytes or an array, not dict"):
        session.invoke({"x": 1})
