"""Run mypy and return diagnostics. Only this package knows mypy's settings, flags, codes and message formats."""
