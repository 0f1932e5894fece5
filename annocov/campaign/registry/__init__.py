"""Parse, validate and edit `tasks.yaml`."""
