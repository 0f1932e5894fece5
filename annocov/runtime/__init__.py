"""Model what Python does with annotations and imports at run time."""
