"""Derive the corrected annotation of a finding from its evidence."""
