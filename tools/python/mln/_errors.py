"""What a failure raises."""

from enum import IntEnum


class Status(IntEnum):
    """The statuses of the C API, without MLN_."""

    OK = 0
    BAD_CONTEXT = 1
    UNSUPPORTED_CPU = 2
    BAD_DIMENSION = 3
    BAD_INDEX = 4
    BAD_POINTER = 5
    STATE_FULL = 6

    FAILED = 100
    BAD_ARGUMENT = 101
    NOT_FOUND = 102
    OUT_OF_MEMORY = 103
    BUSY = 104

    UNREADABLE = 110
    NOT_AN_ARTIFACT = 111
    TRUNCATED = 112
    CORRUPT = 113
    NEWER_FORMAT = 114
    WRONG_ARCHITECTURE = 115

    WRONG_COUNT = 120
    WRONG_TYPE = 121
    WRONG_SHAPE = 122
    WRONG_SIZE = 123

    CANCELLED = 130
    REFUSED = 131
    PROVIDER_FAILED = 132

    TRAPPED = 140
    STACK_OVERFLOW = 141
    MEMORY_LIMIT = 142
    DEADLINE_PASSED = 143
    NEEDS_RESET = 144


class Error(RuntimeError):
    """Its text says what is wrong, and `status` what kind of failure it is."""

    __module__ = "mln"

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)  # Both, so that it can be pickled.
        self.status = Status(status) if status in _STATUSES else Status.FAILED

    def __str__(self) -> str:
        return str(self.args[1])


_STATUSES = frozenset(Status)
