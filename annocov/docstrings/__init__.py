"""Read documentation: the text, sections, markup and examples of docstrings and pages."""
