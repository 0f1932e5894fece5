"""Summarize what a module executes, without its types."""
