"""Measure annotation coverage and aggregate it into reports."""
