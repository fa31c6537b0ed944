"""What an object that is built for CUDA asks of its caller's driver table."""

import ctypes

import numpy as np
import onnx_text
from command import build

BAD_CONTEXT, BAD_INDEX, BAD_POINTER, DEVICE_ERROR = 1, 4, 5, 6
TO_HOST = 1
DENSE = "(float[4, 8] x) => (float[4, 8] y) { a = Exp(x) b = Softmax(a) y = Tanh(b) }"
LOOKUP = "(float[7, 4] table, int64[3] rows) => (float[3, 4] y) { y = Gather(table, rows) }"


class Caller:
    """Calls the object with a driver table that runs nothing and notes what it is asked for."""

    def __init__(self, folder, graph):
        path = onnx_text.save(onnx_text.parse(graph), folder / "net.onnx")
        word = ctypes.c_size_t
        self.library = ctypes.CDLL(build(path, "--device", "cuda", "--emit", "so").with_suffix(".so"))
        self.asked, self.failing, self.status_word = [], None, 0
        self.functions = [
            ctypes.CFUNCTYPE(ctypes.c_int, *[word] * 4)(lambda *_: self.note("launch")),
            ctypes.CFUNCTYPE(ctypes.c_int, *[word] * 4, ctypes.c_int)(self.copy),
            ctypes.CFUNCTYPE(ctypes.c_int, *[word] * 3)(lambda *_: self.note("clear")),
        ]
        addresses = [ctypes.cast(function, ctypes.c_void_p).value for function in self.functions]
        # Device addresses lead nowhere, so the host must never follow one.
        self.table = np.array([56, 0, *addresses, 0x100, 0x200], np.uint64)
        self.context = np.array([80, 0, 0, 0, 0, 0, self.table.ctypes.data, 0, 0, 0], np.uint64)
        self.inputs, self.outputs = np.array([0x310, 0x410], np.uint64), np.array([0x510], np.uint64)
        assert self.library.model_init(self.context.ctypes) == 0

    def note(self, name):
        self.asked.append(name)
        return int(name == self.failing)

    def copy(self, _self, target, source, size, kind):
        assert (source, size, kind) == (0x200, 4, TO_HOST)
        ctypes.c_int32.from_address(target).value = self.status_word
        return self.note("copy")

    def __call__(self):
        self.asked = []
        return self.library.model_forward(
            self.context.ctypes, None, self.inputs.ctypes, self.outputs.ctypes, None, None
        )


def test_a_model_without_indices_only_launches(tmp_path):
    call = Caller(tmp_path, DENSE)
    assert call() == 0
    assert set(call.asked) == {"launch"}


def test_the_status_word_and_the_drivers_failures_are_returned(tmp_path):
    call = Caller(tmp_path, LOOKUP)
    assert (call(), call.asked) == (0, ["clear", "launch", "copy"])
    call.status_word = BAD_INDEX
    assert call() == BAD_INDEX
    for call.failing in ["clear", "launch", "copy"]:
        assert (call(), call.asked[-1]) == (DEVICE_ERROR, call.failing)


def test_a_bad_table_or_pointer_is_refused_before_any_work(tmp_path):
    call = Caller(tmp_path, LOOKUP)
    for array, position, value, status in [
        (call.context, 6, 0, BAD_CONTEXT),
        (call.table, 0, 48, BAD_CONTEXT),
        (call.table, 3, 0, BAD_CONTEXT),
        (call.table, 6, 0, BAD_POINTER),
        (call.table, 6, 0x210, BAD_POINTER),
        (call.inputs, 1, 0x408, BAD_POINTER),
        (call.outputs, 0, 0x504, BAD_POINTER),
    ]:
        good, array[position] = array[position], value
        assert (call(), call.asked) == (status, [])
        array[position] = good
