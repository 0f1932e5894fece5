"""Filter out the errors in examples that are false positives."""
