"""Resolve names across modules: imports, stubs, exports and the public API."""
