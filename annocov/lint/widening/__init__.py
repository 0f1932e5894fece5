"""Find wider types for parameters, and confirm them with mypy, for `narrow-parameter`."""
