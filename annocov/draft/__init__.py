"""Infer, validate and write annotations for unannotated slots."""
