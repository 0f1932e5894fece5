"""Compare a project with its base or its baseline, function by function."""
