"""What an orchestration can do, and what it cannot do to its host: one application, built by mlnc and run."""

import random
import struct
import threading
from pathlib import Path

import mln
import numpy as np
import pytest
from command import mlnc
from mln import Status

HERE = Path(__file__).parent
LIMIT = 8 << 20
NEED_RESET = {Status.TRAPPED, Status.STACK_OVERFLOW, Status.MEMORY_LIMIT, Status.DEADLINE_PASSED}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    mlnc("build", HERE / "bench", "-o", folder)
    return mln.Model(folder / "bench.mln")


@pytest.fixture
def session(model):
    return mln.Session(model, threads=1, memory_limit=LIMIT)


def floats(*values):
    return np.float32(values).tobytes()


def assert_works(session):
    assert session.invoke(b"invoke model.forward " + floats(1, 2.5)) == floats(2, 5)


def assert_fails(session, command, status, message, **options):
    """The failed call leaves no value behind, and a reset, where one is due, makes the session work again."""
    with pytest.raises(mln.Error) as caught:
        session.invoke(command, **options)
    assert (caught.value.status, message in str(caught.value)) == (status, True), str(caught.value)
    if status in NEED_RESET:
        with pytest.raises(mln.Error) as caught:
            session.invoke("echo")
        assert caught.value.status == Status.NEEDS_RESET
        session.reset()
    assert session.invoke("calls") == b"1"
    assert "spoilt" not in session.values
    assert_works(session)


@pytest.mark.parametrize("size", [0, 1, 1_000_003])
def test_bytes_go_in_and_out(session, size):
    data = random.Random(size).randbytes(size)
    assert session.invoke(b"echo " + data) == data


def test_128_bit_integers_have_remainders(session):
    x, modulus = 2**64 - 59, 2**61 - 1
    session.values["x"] = x
    assert int(session.invoke(b"wide " + struct.pack("<Q", modulus))) == x * x % modulus


def test_members_last_until_a_reset_and_are_each_sessions_own(session, model):
    assert [session.invoke("calls") for _ in range(3)] == [b"1", b"2", b"3"]
    assert mln.Session(model).invoke("calls") == b"1"
    session.reset()
    assert session.invoke("calls") == b"1"


def test_paths_follow_a_root_that_is_named_last(session):
    assert session.invoke("path") == b"app.chain.steps.1"


def test_hooks_run_in_the_manifests_order_and_then_the_programs(session):
    middle = b"xa<app.chain.steps.0>"[::-1]
    assert session.invoke("chain x") == middle + b"b<app.chain.steps.1><plugin>"
    seen = []
    session.set_hook("app.*", lambda path, output: seen.append(path))
    session.set_hook("app.*.steps.1", lambda path, output: output + b"<program>")
    assert session.invoke("chain x") == middle + b"b<app.chain.steps.1><plugin><program>"
    assert seen == ["app.chain"]


@pytest.mark.parametrize(
    ("path", "command", "plain"),
    [
        ("app", b"echo abc", b"abc"),
        ("text.reverse", b"invoke text.reverse abc", b"cba"),
        ("model.forward", b"invoke model.forward " + floats(3), floats(6)),
    ],
)
def test_each_kind_of_path_is_hooked_once(session, path, command, plain):
    assert session.invoke(command) == plain
    session.values[path] = "longer"
    assert session.invoke(command) == plain + b"!"
    session.set_hook(path, lambda path, output: output + b"?")
    assert session.invoke(command) == plain + b"!?"


def test_a_hook_may_call_what_it_is_bound_to(session):
    session.values["model.forward"] = "again"
    assert session.invoke(b"invoke model.forward " + floats(3)) == floats(12)


def test_a_typed_run_gives_types_and_shapes(session):
    pieces = []
    assert session.invoke(b"pair " + floats(1, 2, 3, 4, 5, 6), on_emit=pieces.append) == floats(2, 4, 6, 8, 10, 12)
    assert pieces == [b"i8 3", np.int8([2, -4, 6]).tobytes(), b"f32 6", floats(2, 4, 6, 8, 10, 12)]
    assert_fails(session, b"pair " + floats(*range(20)), Status.WRONG_SHAPE, "makes n 10")


def test_a_hook_on_a_typed_run_may_change_the_bytes_but_not_their_number(session):
    pieces = []
    session.values["model.pair"] = "first"
    assert session.invoke(b"pair " + floats(1, 2), on_emit=pieces.append) == floats(2, 4)
    assert pieces[1] == b"#" + np.int8([-4, 6]).tobytes()
    session.values["model.pair"] = "longer"
    assert_fails(session, b"pair " + floats(1, 2), Status.TRAPPED, 'a hook changed the size of what "model.pair"')


def test_a_graph_tells_its_bounds_and_capacity(session):
    assert session.invoke("graph model.pair") == b"a i8 3 to 3; b f32 1 2 to 9 2; c i8 3 to 3; d f32 2 to 18; 5"
    assert session.invoke("graph model.other") == session.invoke("graph text.reverse") == b"none"


def test_graphs_keep_their_state_until_told(session):
    add = b"invoke model.add " + floats(2)
    assert [session.invoke(add) for _ in range(5)] == [floats(total) for total in (2, 4, 6, 8, 10)]
    assert_fails(session, add, Status.STATE_FULL, "")
    before = int(session.invoke("revision"))
    assert int(session.invoke("revision")) == before
    session.invoke("forget")
    assert int(session.invoke("revision")) > before
    assert session.invoke(add) == floats(2)


def test_values_are_shared_with_the_program_and_saved(session, model):
    session.invoke("set colour dark red")
    session.invoke("set empty")
    session.values["shape"] = "round"
    other = mln.Session(model)
    other.restore_state(session.save_state())
    assert [other.invoke(f"get {name}") for name in ("colour", "empty", "shape", "size")] == [
        b"dark red",
        b"",
        b"round",
        b"none",
    ]
    session.invoke("erase shape")
    assert dict(session.values) == {"colour": b"dark red", "empty": b""}


def test_assets_come_whole_or_in_parts(session):
    notes = (HERE / "bench/synps.toml").read_bytes()
    assert session.invoke("asset notes.txt") == notes
    assert (int(session.invoke("size notes.txt")), int(session.invoke("size other"))) == (len(notes), -1)
    for offset, count in [(0, 0), (7, 17), (len(notes) - 3, 100), (len(notes), 1)]:
        session.values.update(offset=offset, count=count)
        assert session.invoke("part notes.txt") == notes[offset : offset + count]
    for offset in (len(notes) + 1, 2**64 - 1):
        session.values["offset"] = offset
        assert_fails(session, "part notes.txt", Status.BAD_ARGUMENT, f"offset {offset} is beyond")
    session.values["offset"] = -1
    assert_fails(session, "part notes.txt", Status.REFUSED, 'the value "offset" is "-1", which is not a whole number')


def test_pieces_are_emitted_in_order(session):
    assert list(session.stream("spell abc")) == ["a", "b", "c"]


def test_the_standard_library_works(session):
    assert session.invoke("library") == b"a 4123659995 1.2840 1 0.250000"
    session.values["x"] = "1e0"
    assert session.invoke("library") == b"a 4123659995 2.7183 1 1.000000"
    session.values["x"] = "1.0 or so"
    assert_fails(session, "library", Status.REFUSED, "not a number")


FAULTS = [
    ("refuse not {today}", Status.REFUSED, "not {today}"),
    ("refuse a" + "é" * 5000, Status.REFUSED, "a" + "é" * 2047 + "..."),
    ("invoke model.forwart", Status.NOT_FOUND, '"model.forward"'),
    ("invoke model.forward abc", Status.WRONG_SIZE, ""),
    ("asset other", Status.NOT_FOUND, 'no asset "other"'),
    ("trap", Status.TRAPPED, ""),
    ("divide", Status.TRAPPED, "zero"),
    ("wild", Status.TRAPPED, "memory"),
    ("abort", Status.TRAPPED, "it called abort()"),
    ("exit", Status.TRAPPED, "it called exit(3)"),
    ("assert", Status.TRAPPED, "assert(zero == 1) failed in break_language"),
    ("at", Status.TRAPPED, 'out_of_range was thrown in -fno-exceptions mode with message "vector"'),
    ("optional", Status.TRAPPED, "bad_optional_access"),
    ("index abcd", Status.TRAPPED, "an access does not fit its Mln::Buffer"),
    ("no-child", Status.TRAPPED, '"app" has no orchestration "nobody"'),
    ("no-point", Status.TRAPPED, '"app" has no point "nowhere"'),
    ("twice", Status.TRAPPED, 'inserts the name "chain" twice'),
    ("star", Status.TRAPPED, '"a.*" cannot be part of a path'),
    ("other-type", Status.TRAPPED, "another type"),
    ("recurse", Status.STACK_OVERFLOW, ""),
    ("recurse-with-array", Status.STACK_OVERFLOW, ""),
    ("hoard", Status.MEMORY_LIMIT, ""),
    ("huge", Status.MEMORY_LIMIT, ""),
    ("values", Status.MEMORY_LIMIT, ""),
    ("values " + "x" * 100_000, Status.MEMORY_LIMIT, ""),
    ("echo " + "x" * LIMIT, Status.MEMORY_LIMIT, "memory limit"),
]


@pytest.mark.parametrize(("command", "status", "message"), FAULTS, ids=[each[0][:24] for each in FAULTS])
def test_a_fault_is_an_error(session, command, status, message):
    assert_fails(session, command, status, message)


@pytest.mark.parametrize("command", ["spin", "chatter"])
def test_a_deadline_ends_an_endless_loop(session, command):
    assert_fails(session, command, Status.DEADLINE_PASSED, "deadline", deadline=0.02)


def test_another_thread_cancels_an_endless_loop(session):
    canceller = threading.Timer(0.02, session.cancel)
    assert_fails(session, "started", Status.CANCELLED, "cancelled", on_emit=lambda piece: canceller.start())
    canceller.join()


# Requests as include/mln/c/request.h has them. The numbers are spelt out, as artifacts depend on them.
BEGIN, TAKE, FINISH, FAIL, INVOKE, RUN, GRAPH = range(1, 8)
EMIT, ASSET_SIZE, ASSET, VALUE, SET_VALUE, ERASE_VALUE, APPLY_HOOKS = range(9, 16)
NO_ANSWER = 2**32 - 1


class Raw:
    """Lays a request out in the application's scratch memory."""

    def __init__(self, session):
        (self.base,) = struct.unpack("<I", session.invoke("where"))
        self.data = b""

    def put(self, data, skew=0):
        self.data += bytes(-len(self.data) % 16 + skew) + data
        return self.base + len(self.data) - len(data), len(data)

    def command(self, kind, name=b"model.forward", data=(0, 0), number=0, count=0, at=None):
        name = self.put(name) if isinstance(name, bytes) else name
        address, _ = self.put(struct.pack("<4I2Q", *name, *data, number, count), skew=1)
        return b"raw " + struct.pack("<2I", kind, address if at is None else at) + self.data

    def run(self, dtype=0, shape=(2,), elements=None, extents=None, times=1):
        extents = extents or self.put(np.int64(shape).tobytes(), skew=1)
        tensor = struct.pack("<5I", dtype, *extents, *(elements or self.put(floats(1, 2))))
        return self.command(RUN, data=self.put(tensor * times, skew=1))


def test_a_raw_request_gets_the_size_of_its_answer(session):
    raw = Raw(session)
    assert session.invoke(raw.command(INVOKE, data=raw.put(floats(1, 2, 3), skew=1))) == struct.pack("<I", 12)
    assert session.invoke(raw.run()) == struct.pack("<I", 5 * 8 + 8)
    assert session.invoke(raw.command(VALUE)) == struct.pack("<I", NO_ANSWER)


def test_a_range_may_end_where_the_memory_does(session):
    raw, pieces = Raw(session), []
    (end,) = struct.unpack("<I", session.invoke("memory"))
    session.invoke(raw.command(EMIT, data=(end - 5, 5)), on_emit=pieces.append)
    assert [len(piece) for piece in pieces] == [5]
    assert_fails(session, raw.command(EMIT, data=(end - 5, 6)), Status.TRAPPED, "memory")


@pytest.mark.parametrize("outside", [(LIMIT, 8), (0, LIMIT), (2**32 - 8, 40), (64, 2**32 - 16)])
def test_every_range_is_checked(session, outside):
    commands = [Raw(session).command(EMIT, at=max(outside))]
    for kind in (INVOKE, RUN, GRAPH, ASSET_SIZE, ASSET, VALUE, SET_VALUE, ERASE_VALUE, APPLY_HOOKS):
        commands.append(Raw(session).command(kind, name=outside))
    for kind in (TAKE, FINISH, FAIL, INVOKE, RUN, EMIT, SET_VALUE, APPLY_HOOKS):
        commands.append(Raw(session).command(kind, data=outside))
    commands += [Raw(session).run(elements=outside), Raw(session).run(extents=outside)]
    for command in commands:
        assert_fails(session, command, Status.TRAPPED, "memory")


@pytest.mark.parametrize(
    ("make", "status", "message"),
    [
        (lambda raw: raw.command(0), Status.TRAPPED, "unknown kind 0"),
        (lambda raw: raw.command(2**32 - 1), Status.TRAPPED, "unknown kind"),
        (lambda raw: raw.command(BEGIN, number=2), Status.NEWER_FORMAT, "newer runtime"),
        (lambda raw: raw.command(TAKE, data=raw.put(b"x")), Status.TRAPPED, "has 0 left"),
        (lambda raw: raw.command(FAIL, data=raw.put(b"fine"), number=0), Status.TRAPPED, "fine"),
        (lambda raw: raw.command(SET_VALUE, name=b"x" * 1025), Status.BAD_ARGUMENT, "1025 bytes"),
        (lambda raw: raw.command(ASSET, name=b"notes.txt\0x"), Status.BAD_ARGUMENT, "zero byte"),
        (lambda raw: raw.command(RUN, data=raw.put(bytes(21))), Status.TRAPPED, "no whole number of tensors"),
        (lambda raw: raw.run(times=1025), Status.WRONG_COUNT, "1025 tensors"),
        (lambda raw: raw.run(times=2), Status.WRONG_COUNT, ""),
        (lambda raw: raw.run(dtype=15), Status.WRONG_TYPE, "no dtype"),
        (lambda raw: raw.run(dtype=2), Status.WRONG_TYPE, "i32"),
        (lambda raw: raw.run(shape=[1] * 33), Status.WRONG_SHAPE, "33 extents"),
        (lambda raw: raw.run(shape=[1, 2]), Status.WRONG_SHAPE, "rank"),
        (lambda raw: raw.run(shape=[-1, -2]), Status.WRONG_SHAPE, "negative"),
        (lambda raw: raw.run(shape=[2**62 + 2]), Status.WRONG_SHAPE, "too large"),
        (lambda raw: raw.run(shape=[3]), Status.WRONG_SIZE, "8 bytes, but f32 [3] takes 12"),
        (lambda raw: raw.run(extents=raw.put(bytes(9))), Status.TRAPPED, "no whole number of extents"),
        (lambda raw: raw.run(elements=raw.put(floats(1, 2), skew=2)), Status.TRAPPED, "misaligned for f32"),
    ],
)
def test_a_malformed_request_is_an_error(session, make, status, message):
    assert_fails(session, make(Raw(session)), status, message)
