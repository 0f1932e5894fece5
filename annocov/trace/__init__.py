"""Record the types that a command passes through the project's functions, and read them back."""
