"""Build the site-relative URLs of source and task pages."""

import hashlib
import re


def build_source_url(path: str) -> str:
    """Return a flat ASCII URL for `path` that is unique even on a case-insensitive file system."""
    slug = re.sub(r"[^A-Za-z0-9_]+", "-", path)[-80:].strip("-")
    return f"source/{slug}-{hashlib.sha256(path.encode()).hexdigest()[:8]}.html"


def build_task_url(task_id: str) -> str:
    return "task/" + re.sub(r"[^A-Za-z0-9_.-]", lambda match: f"~{ord(match[0]):x}", task_id) + ".html"
