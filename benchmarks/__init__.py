"""Benchmarks on large corpora. Run one with `python -m benchmarks.NAME`; see docs/figures.md."""
