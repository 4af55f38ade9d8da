"""The parts of compare_indexed.py. Only worker.py and what it loads need NumPy."""
