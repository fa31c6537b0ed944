"""The part of the GPU kit that travels: it needs only NumPy and PyTorch. bench.pack_kit makes the kit."""
