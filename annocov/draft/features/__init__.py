"""The feature extractors, one per source of evidence. `draft/weights.toml` has the weights."""
