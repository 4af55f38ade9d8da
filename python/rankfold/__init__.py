"""Collectives that are fast, repeatable to the bit, and report failures by rank."""

from rankfold._native import __version__

__all__ = ["__version__"]
