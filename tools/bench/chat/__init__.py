"""The chat application, beside the bare graph that it calls."""
