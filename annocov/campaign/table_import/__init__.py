"""Import tasks from a tracking table."""
