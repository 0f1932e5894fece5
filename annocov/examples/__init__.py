"""Check the examples in docstrings and documentation files with mypy, and fix their ignore comments."""
