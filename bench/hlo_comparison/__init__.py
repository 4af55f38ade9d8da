"""The parts of compare_hlo.py. Each gives the rows of a table."""
