"""Find the type errors and import failures that annotations cause."""
