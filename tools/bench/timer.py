"""How every contestant is timed."""

from collections.abc import Callable

# Takes one turn: warms the caches, makes so many timed runs, and returns their median in milliseconds.
Timer = Callable[[int], float]

WARM_UP_RUNS = 2
