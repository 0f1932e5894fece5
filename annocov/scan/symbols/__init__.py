"""Collect the definitions and bindings of a module, in the scanner's main pass."""
