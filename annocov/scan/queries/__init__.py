"""Answer questions about one file, in passes that run on demand."""
