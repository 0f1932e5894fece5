"""Generate the modules in which mypy checks examples."""
