"""List, read and edit files in the work tree or a git revision."""
