"""Lint rules for common review comments on annotations and examples."""
