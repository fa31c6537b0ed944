"""The programs that mlnc is timed against. Each module's `load` runs in worker.py, in the peers' Python environment."""
