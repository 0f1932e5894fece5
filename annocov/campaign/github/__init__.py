"""Read pull requests and claim comments from GitHub."""
