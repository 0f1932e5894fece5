"""Parse the markup formats that contain examples, one per module."""
