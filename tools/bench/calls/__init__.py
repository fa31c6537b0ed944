"""The time that the runtime adds to a call of a graph."""
