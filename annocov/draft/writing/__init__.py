"""Turn suggestions into edits in the project's annotation style, with the imports that they need."""
