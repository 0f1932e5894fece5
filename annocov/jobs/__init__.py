"""Run cached, parallel jobs on files."""
