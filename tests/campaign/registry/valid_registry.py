"""Parse a registry that the test expects to be valid."""

from annocov.campaign.registry.parser import parse_registry


def parse_valid_registry(text):
    registry, issues = parse_registry(text, "tasks.yaml")
    assert issues == []
    return registry
