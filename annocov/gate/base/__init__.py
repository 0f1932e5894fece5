"""Find and fetch the base revision of a change."""
