"""Compares rankfold.hlo with XLA. JAX's threads keep these apart from tests that fork."""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["JAX_ENABLE_X64"] = "1"
# The programs are tiny, and most of the time would go into optimising them.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
