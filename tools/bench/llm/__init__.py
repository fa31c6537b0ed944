"""A language model, built by mlnc and run by llama.cpp."""
