"""Find the types of the values that pass through each slot: in the code, by mypy, and in a trace."""
