"""Change impact analysis: find the files whose mypy errors a change can affect."""
