"""Define the version separately from the package's exports, so that any layer can import it."""

__version__ = "0.2.0"
