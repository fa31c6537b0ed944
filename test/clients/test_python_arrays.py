"""The Python package's calls of graphs."""

import array
import ctypes
import gc
import pickle
import re
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pytest
from command import assert_close, random

from bench.mlnc import ROOT

mln = pytest.importorskip("mln", reason="the build left the Python package out")

TABLE, IDS = random(7, 3), np.int64([4, 0, 6, 4])
EXPECTED = [TABLE[IDS], TABLE[IDS] ** 2]


@pytest.fixture
def session(graph_only):
    with mln.Session(graph_only) as opened:
        yield opened


def values_of(outputs):
    return list(outputs.values())


def same(session, type_name, value):
    (output,) = session.run({"x": value}, f"same_{type_name}").values()
    return output


def failure_of(call, *arguments):
    with pytest.raises(mln.Error) as caught:
        call(*arguments)
    return caught.value


class OnlyDlpack:
    def __init__(self, tensor, device=(1, 0)):
        self.tensor, self.device = tensor, device

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


def misaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def read_only(values):
    return np.frombuffer(values.tobytes(), values.dtype).reshape(values.shape)


def test_inputs_go_by_name_or_in_order(session):
    by_name = {"ids": IDS, "table": TABLE}
    for inputs in ({"table": TABLE, "ids": IDS}, by_name, MappingProxyType(by_name), [TABLE, IDS], (TABLE, IDS)):
        outputs = session.run(inputs)
        assert list(outputs) == [port.name for port in session.outputs]
        assert_close(values_of(outputs), EXPECTED)
    assert_close(values_of(session.run([TABLE, IDS], entrypoint="model.forward")), EXPECTED)


def test_a_model_describes_itself(session):
    model = session.model
    assert [(port.name, port.dtype, port.shape) for port in session.inputs] == [
        ("table", np.float32, ("rows", 3)),
        ("ids", np.int64, ("count",)),
    ]
    assert (model.name, model.entry, model.functions, dict(model.assets)) == ("subject", "graph", (), {})
    assert model.dimensions["count"] == mln.Dimension("count", 1, 70000, 1)
    assert model.graph("model.add") is model.graphs["add"]


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda values: np.repeat(values, 2, axis=0)[::2],
        lambda values: values[::-1].copy()[::-1],
        lambda values: values.astype(values.dtype.newbyteorder()),
        lambda values: memoryview(np.repeat(values, 2, axis=0)[::2]),
        lambda values: OnlyDlpack(np.asfortranarray(values)),
        misaligned,
        read_only,
        memoryview,
        OnlyDlpack,
        np.ctypeslib.as_ctypes,
        np.ndarray.tolist,
    ],
)
def test_any_layout_gives_the_same_answer(session, form):
    assert_close(values_of(session.run([form(TABLE), form(IDS)])), EXPECTED)


def test_pythons_own_buffers_and_numbers_serve(session):
    assert same(session, "u8", b"\1\2").tolist() == [1, 2]
    assert same(session, "i16", array.array("h", [-3, 4])).tolist() == [-3, 4]
    assert same(session, "u8", [255, 0]).tolist() == [255, 0]
    for total, amount in enumerate([1, 1.0, np.float32(1), np.ones((), ">f4"), ctypes.c_float(1)], 1):
        assert_close(values_of(session.run(amount, "add")), [np.asarray(total, np.float32)])


def test_dense_inputs_are_not_copied(session):
    def peak_bytes(table):
        tracemalloc.start()
        try:
            session.run([table, IDS])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    table = random(100_000, 3)
    for form in (np.asarray, read_only, memoryview, OnlyDlpack):
        assert peak_bytes(form(table)) < table.nbytes / 10
    assert peak_bytes(misaligned(table)) >= table.nbytes


def test_every_type_passes(session):
    for graph in session.model.graphs.values():
        if graph.name.startswith("same_"):
            (port,) = graph.inputs
            values = (random(17) * 9).astype(np.int64).astype(port.dtype)
            assert_close([same(session, port.type, values)], [values], tolerance=0)


def test_float32_stands_for_bf16(session):
    given = np.float32([1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20, -np.inf, 3.4e38, 0])
    given.view(np.uint32)[-1] = 0x7F800001  # A NaN that mere rounding would make infinite.
    expected = np.float32([1, 1 + 2**-6, 1 + 2**-7, -np.inf, np.inf, np.nan])
    assert_close([same(session, "bf16", given)], [expected], tolerance=0)
    assert "u16" in str(failure_of(same, session, "bf16", np.uint16([1])))


def test_torch_shares_memory_both_ways(session):
    torch = pytest.importorskip("torch", reason="this test needs PyTorch, which `tools/check --hub` installs")
    ml_dtypes = pytest.importorskip("ml_dtypes")
    outputs = values_of(session.run([torch.from_numpy(TABLE), torch.from_numpy(IDS)]))
    assert_close(outputs, EXPECTED)
    assert torch.from_dlpack(outputs[0]).data_ptr() == outputs[0].ctypes.data

    floats = torch.from_numpy(random(34))
    bfloats = floats.bfloat16()
    for given in (bfloats[::2], floats[::2], floats[::2].numpy().astype(ml_dtypes.bfloat16)):
        assert_close([same(session, "bf16", given)], [bfloats[::2].float().numpy()], tolerance=0)
    assert "bf16" in str(failure_of(same, session, "u16", bfloats))
    assert "detach" in str(failure_of(session.run, [torch.ones(7, 3, requires_grad=True), IDS]))


def test_outputs_outlive_later_calls_and_the_session(graph_only):
    session = mln.Session(graph_only)
    outputs = values_of(session.run([TABLE, IDS]))
    session.run([-TABLE, IDS])
    session.close()
    assert "closed" in str(failure_of(session.run, [TABLE, IDS]))
    del session
    gc.collect()
    assert_close(outputs, EXPECTED)
    assert outputs[0].flags.writeable


@pytest.mark.parametrize(
    ("inputs", "status", "words"),
    [
        ({"table": TABLE}, "WRONG_COUNT", ['"ids" is missing', 'input 1 is "ids", i64 [count]']),
        ({"tabel": TABLE, "ids": IDS}, "NOT_FOUND", ['no input "tabel"', 'did you mean "table"?']),
        ({"table": TABLE, "ids": IDS, 3: IDS}, "NOT_FOUND", ['no input "3"']),
        ([TABLE], "WRONG_COUNT", ["takes 2", "gives 1"]),
        ([np.float64(TABLE), IDS], "WRONG_TYPE", ['"table"', "f64", "f32"]),
        ([np.complex64(TABLE), IDS], "WRONG_TYPE", ['"table"', "complex64", "f32"]),
        ([TABLE, IDS.astype("datetime64[s]")], "WRONG_TYPE", ['"ids"', "datetime64"]),
        ([TABLE, None], "WRONG_TYPE", ['"ids"', "object"]),
        ([TABLE, "text"], "WRONG_TYPE", ['"ids"']),
        ([TABLE, [0, 1.5]], "WRONG_TYPE", ["1.5 is no i64"]),
        ([TABLE.T, IDS], "WRONG_SHAPE", ['"table"', "[3, 7]"]),
        ([TABLE, np.int64([7])], "BAD_INDEX", ["index"]),
        ([OnlyDlpack(TABLE, device=(2, 0)), IDS], "BAD_ARGUMENT", ['"table"', "tensor.cpu()"]),
    ],
)
def test_a_wrong_input_says_what_is_wrong(session, inputs, status, words):
    error = failure_of(session.run, inputs)
    assert error.status.name == status
    assert all(word in str(error) for word in words), error
    assert_close(values_of(session.run([TABLE, IDS])), EXPECTED)


def test_other_failures_have_their_statuses(session, graph_only, tmp_path):
    assert '"forwart"; it has "forward"' in str(failure_of(session.run, [], "forwart"))
    assert failure_of(lambda: mln.Session(session.model, threads=-1)).status == mln.Status.BAD_ARGUMENT
    assert failure_of(mln.Model, tmp_path / "absent.mln").status == mln.Status.UNREADABLE
    (tmp_path / "cut.mln").write_bytes(graph_only.read_bytes()[:-5000])
    error = failure_of(mln.Model, tmp_path / "cut.mln")
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.status, str(copy)) == (mln.Status.TRUNCATED, str(error))


def test_the_statuses_are_those_of_the_headers():
    text = "".join((ROOT / "include/mln/c" / name).read_text() for name in ("abi.h", "status.h"))
    declared = {name: int(number) for name, number in re.findall(r"MLN_(\w+) = (\d+)", text)}
    assert {status.name: status for status in mln.Status} == declared


def test_sessions_of_one_model_run_on_many_threads(graph_only):
    model = mln.Model(graph_only)

    def total_of(amount):
        with mln.Session(model, threads=1) as session:
            return [values_of(session.run(amount, "add")) for _ in range(500)][-1][0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(total_of, range(8))) == [500 * amount for amount in range(8)]


def test_a_call_lets_other_threads_run(session):
    ids, gate, has_run = np.zeros(70_000, np.int64), threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(gate.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So Python itself never takes the GIL from this thread.
    try:
        other.start()
        gate.set()
        assert any(session.run([TABLE, ids]) and has_run for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


class HeapFigures(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = (("before", ctypes.c_size_t * 7), ("bytes_in_use", ctypes.c_size_t), ("after", ctypes.c_size_t * 2))


def heap_bytes():
    return ctypes.CFUNCTYPE(HeapFigures)(("mallinfo2", ctypes.CDLL(None)))().bytes_in_use


def test_calls_leak_nothing(session):
    def call(count):
        for number in range(count):
            session.run({"table": TABLE, "ids": IDS})
            if number % 20 == 0:
                session.run([TABLE, IDS[::2]])
                session.invoke(np.float32([1]), "add")
                failure_of(session.run, [TABLE, TABLE])
        gc.collect()
        sys._clear_type_cache()  # It holds thousands of names that were looked up.
        return sys.getrefcount(TABLE), sys.getrefcount(IDS)

    references = call(2000)
    heap, blocks, nones = heap_bytes(), sys.getallocatedblocks(), sys.getrefcount(None)
    assert call(100_000) == references
    assert sys.getallocatedblocks() - blocks < 100
    assert abs(sys.getrefcount(None) - nones) < 100
    assert heap_bytes() - heap < 50_000  # The rarest calls would exceed this with one smallest block each.
