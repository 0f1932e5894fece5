"""Fingerprint each function body, so that it is recognized after a move, a rename or an edit."""

import base64
import hashlib
import re
import zlib
from itertools import pairwise

from annocov.dotted_names import get_last_name
from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct, FunctionFacts
from annocov.source.text import LineIndex
lazy from annocov.scan.syntax.lexer import find_header_end, iter_tokens

_MINHASH_SIZE = 16
_MAX_TRIVIAL_TOKEN_COUNT = 3
_STRING_LAYOUT_PATTERN = re.compile(r"""^\w*["']|["'\\\s]""")


class BodyFingerprint(CachedStruct, frozen=True):
    """Hashes of a function body. `digest` ignores layout and the names of the function and its parameters.

    `minhash` has two characters for each sampled token bigram; similar bodies share many. `digest` starts
    with `-` if the body is too short to identify a function.
    """

    digest: str = ""
    minhash: str = ""

    @property
    def is_distinctive(self) -> bool:
        return bool(self.digest) and not self.digest.startswith("-")

    @property
    def features(self) -> frozenset[str]:
        return frozenset(self.minhash[index : index + 2] for index in range(0, len(self.minhash), 2))


FINGERPRINTS_JOB = Job(
    "Fingerprinting functions", "annocov.scan.queries.fingerprint:compute_fingerprints", dict[int, BodyFingerprint]
)


def _compute_fingerprint(lines: LineIndex, definition: FunctionFacts) -> BodyFingerprint:
    text = lines.text
    placeholders = {slot.lstrip("*"): f"${index}" for index, slot in enumerate(definition.slots[:-1])}
    placeholders |= {get_last_name(definition.name): "$self", definition.self_name or "": "$self"}
    tokens: list[str] = []
    last_kind = ""
    for kind, start, end in iter_tokens(
        text, find_header_end(text, definition.offset) + 1, lines.get_offset(definition.last_line + 1)
    ):
        token = text[start:end]
        if kind == "string" and last_kind == "string":
            tokens[-1] += _STRING_LAYOUT_PATTERN.sub("", token)
        elif kind == "string" and tokens:  # the first string is the docstring
            tokens.append('"' + _STRING_LAYOUT_PATTERN.sub("", token))
        elif kind == "name":
            tokens.append(token if text[start - 1] == "." else placeholders.get(token, token))
        elif kind == "number" or (kind == "operator" and token not in "(),;"):
            tokens.append(token.lower())
        last_kind = last_kind if kind == "comment" else kind if tokens else ""
    digest = hashlib.blake2s(" ".join(tokens).encode(errors="replace"), digest_size=3).hexdigest()
    anonymized = ["^", *("$" if token[0] == "$" else token for token in tokens), "$$"]
    hashes = sorted({zlib.crc32(f"{left} {right}".encode(errors="replace")) for left, right in pairwise(anonymized)})
    features = {base64.urlsafe_b64encode(crc.to_bytes(4, "little"))[:2].decode() for crc in hashes[:_MINHASH_SIZE]}
    return (
        BodyFingerprint(f"-{digest}")
        if len(tokens) <= _MAX_TRIVIAL_TOKEN_COUNT
        else BodyFingerprint(digest, "".join(sorted(features)))
    )


def compute_fingerprints(text: str, argument: tuple[FunctionFacts, ...]) -> dict[int, BodyFingerprint]:
    lines = LineIndex(text)
    return {definition.line: _compute_fingerprint(lines, definition) for definition in argument}
