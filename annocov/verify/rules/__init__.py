"""Attribute each kind of error to annotations, one rule per file."""
