"""Format results as text, JSON, Markdown, SVG or HTML. This package makes no decisions about them."""
