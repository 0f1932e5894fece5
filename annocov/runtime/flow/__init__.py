"""Follow functions and classes through the code of a project and of its installed dependencies."""
