"""Makes what a caller gives for an input into an array that the runtime can read, copying only where it must."""

from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from mln import _native
from mln._errors import Error, Status
from mln._graphs import Port

Array = NDArray[Any]

# DLPack's device types for the CPU, and for host memory that CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)


class Dense(NamedTuple):
    array: Array
    is_bfloat: bool = False  # then the array holds its bits, as u16


def dense(port: Port, value: object) -> Dense:
    """The runtime goes on to check its type and shape."""
    array, is_bfloat = _view(port, value)
    if array.dtype.name == "bfloat16":  # as the package ml_dtypes has it
        array, is_bfloat = array.view(np.uint16), True
    if array.dtype.char not in "?bBhHiIlLqQefd":
        _refuse(port, f"its type is {array.dtype}")
    array = np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])
    if port.type == "bf16" and array.dtype == np.float32:
        return Dense(_rounded_to_bfloat(array), is_bfloat=True)
    return Dense(array, is_bfloat)


def widened(shape: tuple[int, ...], bfloats: memoryview) -> Array:
    """Every bf16 is exactly a float32."""
    bits = np.frombuffer(bfloats, np.uint16).astype(np.uint32) << 16
    return bits.view(np.float32).reshape(shape)


def _rounded_to_bfloat(floats: Array) -> Array:
    """To the nearest, with ties to even."""
    bits = floats.reshape(-1).view(np.uint32)
    upper = bits >> 16
    rounded = np.where(np.isnan(floats).reshape(-1), upper | 0x40, (bits + 0x7FFF + (upper & 1)) >> 16)
    return rounded.astype(np.uint16).reshape(floats.shape)


def _view(port: Port, value: object) -> Dense:
    try:
        if isinstance(value, np.ndarray | np.generic):
            return Dense(np.asarray(value))
        if isinstance(value, list | tuple | int | float):
            return Dense(_of_numbers(port, value))
        if hasattr(value, "__dlpack__"):
            return _of_dlpack(port, value)
        return Dense(np.asarray(memoryview(value) if isinstance(value, bytes) else value))
    except Error:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        _refuse(port, f"it cannot be read as an array: {error}")


def _of_numbers(port: Port, value: object) -> Array:
    """Python's own numbers have no width, so they take the port's if they fit it."""
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        return numbers
    with np.errstate(invalid="ignore"):
        array = numbers.astype(port.dtype)
    if port.dtype.kind != "f" and not np.array_equal(array, numbers):
        _refuse(port, f"{numbers[array != numbers].flat[0]} is no {port.type}")
    return array


def _of_dlpack(port: Port, tensor: Any) -> Dense:
    if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise Error(
            Status.BAD_ARGUMENT,
            f'input "{port.name}" is in a device\'s memory, and this package takes arrays on the host'
            "\n  note: copy it first, as with tensor.cpu()",
        )
    try:
        return Dense(np.from_dlpack(tensor))
    except (BufferError, RuntimeError):
        capsule = tensor.__dlpack__()
        if not _native.relabel_bfloat(capsule):
            raise
        return Dense(np.from_dlpack(_Exported(capsule)), is_bfloat=True)


class _Exported:
    """Hands NumPy a DLPack capsule that is already made."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_options: object) -> Any:
        return self._capsule


def _refuse(port: Port, reason: str) -> NoReturn:
    raise Error(Status.WRONG_TYPE, f'input "{port.name}" has the wrong type: the model takes {port.type}, but {reason}')
