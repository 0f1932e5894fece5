"""Define the user-facing exception."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class AnnocovError(Exception):
    """A usage, configuration or internal error. The message says what is wrong, where, and what to do next."""


def suggest_closest_match(word: str, choices: Iterable[str]) -> str:
    """Return a "did you mean" hint with the entry of `choices` that is closest to `word`."""
    matches = get_close_matches(word.lower(), list(choices), n=1, cutoff=0)
    return f"did you mean {matches[0]!r}?"
