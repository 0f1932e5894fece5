"""Use the project's tests as evidence against its annotations, without running them."""
