"""Run the gate's checks on a draft before it is written, and withdraw the suggestions that fail."""
