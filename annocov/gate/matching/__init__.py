"""Pair the functions and findings of two snapshots."""
