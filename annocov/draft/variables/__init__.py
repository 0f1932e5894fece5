"""Infer the types of attributes and module variables from all of their assignments."""
