"""Tokenize, prune and parse source text."""
