"""Read and write the baseline file: a snapshot as readable, mergeable text.

A function keeps its header line when its gaps are fixed, and a blank line ends its block. Two
branches that fix adjacent functions therefore edit non-adjacent lines, and do not conflict.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from annocov.config import SCOPES
from annocov.errors import AnnocovError
from annocov.findings import EXAMPLES_GOAL, UNREADABLE_FILE_CODE, VERIFY_GOAL
from annocov.gate.checks import FindingRecord
from annocov.gate.comparison import SnapshotComparison
from annocov.gate.matching.passes import match_slots
from annocov.gate.snapshot import SNAPSHOT_VERSION, Snapshot
from annocov.gate.symbol_records import BASES_ATTRIBUTE, VALUE_SLOT, SymbolRecord, TopType
from annocov.scan.queries.fingerprint import BodyFingerprint
from annocov.source.text import read_text_file

_READABLE_VERSIONS = tuple(map(str, range(1, SNAPSHOT_VERSION + 1)))
MAX_BASELINE_BYTES = 256 * 2**20
_FILE_COMMENT = "# The gaps and findings that `annocov check --baseline` accepts. Written by `annocov baseline`."
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SETTING_PATTERN = re.compile(r"(?P<key>version|scope|checks|py.typed|stub):\s*(?P<value>.*)")
_HEADER_PATTERN = re.compile(
    rf"""
    (?P<path> {_STRING} | \S+? ) :: (?P<name> [^\s(:]* )
    (?:  # only for a function
        \( (?P<parameters> [^)]* ) \) \s+ (?P<digest> -?[0-9a-f]+ )
        | (?P<attribute> : )
    )?
    """,
    re.VERBOSE,
)
_FIELD_PATTERN = re.compile(
    r"\s+ (?P<key> bare|any|body|types|precise|expanded|inherited|unchecked ) : \s+ (?P<value> .+ )", re.VERBOSE
)
_FINDING_PATTERN = re.compile(
    rf"\s+ (?P<code> [\w-]+ ) : \s+ (?P<source> {_STRING} ) \s+ (?P<message> {_STRING} )", re.VERBOSE
)
_UNQUOTED_PATH_PATTERN = re.compile(r"[\w./-]+")
_NEWLINE_PATTERN = re.compile(r"\r\n|\r|\n")
_NO_DIGEST = "-0"


class _BlockKey(NamedTuple):
    path: str
    name: str


class _BaselineBlock(NamedTuple):
    key: _BlockKey
    lines: list[str]


def _quote_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _format_header(key: _BlockKey) -> str:
    path = key.path if _UNQUOTED_PATH_PATTERN.fullmatch(key.path) else _quote_string(key.path)
    return f"{path}::{key.name}"


def _iter_type_lines(record: SymbolRecord, with_expansions: bool) -> Iterator[str]:
    for key, values in (
        ("types", record.annotations),
        ("precise", {slot: " ".join(paths) for slot, paths in record.typed_paths.items()}),
        ("expanded", record.top_types if with_expansions else {}),
    ):
        if values:
            pairs = (f"{_quote_string(slot)}: {_quote_string(text)}" for slot, text in values.items())
            yield f"  {key}: {{{', '.join(pairs)}}}"
    if record.is_inherited and with_expansions:
        yield "  inherited: true"
    if record.is_unchecked:
        yield "  unchecked: true"


def _build_symbol_block(record: SymbolRecord, snapshot: Snapshot) -> _BaselineBlock:
    key = _BlockKey(record.path, record.name)
    signature = f"({', '.join(record.slots[:-1])}) {record.fingerprint.digest or _NO_DIGEST}"
    lines = [_format_header(key) + (":" if record.slots == (VALUE_SLOT,) else signature)]
    if record.missing_slots:
        lines.append(f"  bare: {', '.join(record.missing_slots)}")
    if record.any_slots:
        lines.append(f"  any: {', '.join(record.any_slots)}")
    if snapshot.has_type_data:
        lines += _iter_type_lines(record, snapshot.has_expanded_aliases)
    if (record.missing_slots or snapshot.has_type_data) and record.fingerprint.minhash:
        lines.append(f"  body: {record.fingerprint.minhash}")
    return _BaselineBlock(key, lines)


def _build_finding_blocks(records: list[FindingRecord]) -> list[_BaselineBlock]:
    lines_by_key = defaultdict(list)
    for record in records:
        line = f"  {record.code}: {_quote_string(record.source)} {_quote_string(record.message)}"
        lines_by_key[_BlockKey(record.path, record.symbol)].append(line)
    return [_BaselineBlock(key, [_format_header(key), *sorted(lines)]) for key, lines in lines_by_key.items()]


def _should_store(variable: SymbolRecord, snapshot: Snapshot) -> bool:
    """Return whether `variable` has a type to lose or a gap to accept, in the version of `snapshot`."""
    if variable.short_name == BASES_ATTRIBUTE:
        return bool(variable.typed_paths)
    if snapshot.has_all_variables:
        return not variable.is_inferred
    return bool(variable.owner.name) and not variable.missing_slots


def format_baseline(snapshot: Snapshot) -> str:
    lines = [
        _FILE_COMMENT,
        f"version: {snapshot.version}",
        f"scope: {snapshot.scope}",
        " ".join(["checks:", *snapshot.checks]),
    ]
    records = snapshot.functions
    if snapshot.has_type_data:
        lines += [f"py.typed: {name}" for name in snapshot.typed_packages]
        lines += [f"stub: {name}" for name in snapshot.stub_only_modules]
        records = records + [record for record in snapshot.variables if _should_store(record, snapshot)]
    blocks = [
        *(_build_symbol_block(record, snapshot) for record in records),
        *_build_finding_blocks(snapshot.finding_records),
    ]
    for block in sorted(blocks, key=lambda block: block.key):
        lines += ["", *block.lines]
    return "\n".join(lines) + "\n"


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _with_field(record: SymbolRecord, key: str, value: str) -> SymbolRecord:
    if key == "bare":
        return structs.replace(record, missing_slots=_split_words(value))
    if key == "types":
        return structs.replace(record, annotations=msgspec.json.decode(value, type=dict[str, str]))
    if key == "precise":
        encoded = msgspec.json.decode(value, type=dict[str, str])
        return structs.replace(record, typed_paths={slot: tuple(text.split()) for slot, text in encoded.items()})
    if key == "expanded":
        return structs.replace(record, top_types=msgspec.json.decode(value, type=dict[str, TopType]))
    if key == "inherited":
        return structs.replace(record, is_inherited=True)
    if key == "unchecked":
        return structs.replace(record, is_unchecked=True)
    if key == "any":
        return structs.replace(record, any_slots=_split_words(value))
    return structs.replace(record, fingerprint=BodyFingerprint(record.fingerprint.digest, value))


class _BaselineParser:
    """Parses a baseline line by line: the settings, then each block's header and indented lines."""

    def __init__(self, name: str) -> None:
        self.settings: dict[str, str] = {}
        self.symbol_records: list[SymbolRecord] = []
        self.finding_records: list[FindingRecord] = []
        self.repeated_settings: dict[str, list[str]] = defaultdict(list)  # every value of each key
        self._file_name = name
        self._block_key: _BlockKey | None = None
        self._is_in_symbol = False

    def parse_line(self, line: str) -> None:
        """Consume `line`. Raise `ValueError` if it is not valid at this position."""
        if self._block_key is None and (setting := _SETTING_PATTERN.fullmatch(line)):
            self.settings[setting["key"]] = setting["value"]
            self.repeated_settings[setting["key"]].append(setting["value"])
            if self.settings.get("version") not in _READABLE_VERSIONS:
                raise AnnocovError(
                    f"{self._file_name} is not a baseline of version 1 to {SNAPSHOT_VERSION}. Upgrade annocov."
                )
        elif self.settings and (header := _HEADER_PATTERN.fullmatch(line)):
            self._start_block(header)
        elif self._is_in_symbol and (field := _FIELD_PATTERN.fullmatch(line)):
            self.symbol_records[-1] = _with_field(self.symbol_records[-1], field["key"], field["value"])
        elif self._block_key and (finding := _FINDING_PATTERN.fullmatch(line)):
            source, message = json.loads(finding["source"]), json.loads(finding["message"])
            self.finding_records.append(
                FindingRecord(self._block_key.path, self._block_key.name, finding["code"], source, message)
            )
        else:
            raise ValueError(line)

    def _start_block(self, header: re.Match[str]) -> None:
        path, name = header["path"], header["name"]
        if path.startswith('"'):
            path = json.loads(path)
        self._block_key = _BlockKey(path, name)
        self._is_in_symbol = bool(header["digest"] or header["attribute"])
        if header["attribute"]:
            self.symbol_records.append(
                SymbolRecord(path, name, (VALUE_SLOT,), missing_slots=(), any_slots=(), fingerprint=BodyFingerprint())
            )
        elif header["digest"]:
            slots = (*_split_words(header["parameters"]), "return")
            self.symbol_records.append(
                SymbolRecord(
                    path, name, slots, missing_slots=(), any_slots=(), fingerprint=BodyFingerprint(header["digest"])
                )
            )


def _build_syntax_error(name: str, line_number: int, line: str) -> AnnocovError:
    is_conflict = line.startswith(("<<<<<<<", "======="))
    cause = "is part of a merge conflict" if is_conflict else "is not a valid baseline entry"
    return AnnocovError(
        f"{name}:{line_number}: this line {cause}. Fix it, or delete the file and run `annocov baseline`."
    )


def parse_baseline(text: str, name: str) -> Snapshot:
    parser = _BaselineParser(name)
    for line_number, line in enumerate(_NEWLINE_PATTERN.split(text.removeprefix("\ufeff")), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            parser.parse_line(line.rstrip())
        except ValueError, msgspec.DecodeError:
            raise _build_syntax_error(name, line_number, line) from None
    for scope in SCOPES:
        if parser.settings.get("scope") == scope:
            return Snapshot(
                scope,
                checks=_split_words(parser.settings.get("checks", "")),
                functions=[record for record in parser.symbol_records if record.slots != (VALUE_SLOT,)],
                finding_records=parser.finding_records,
                variables=[record for record in parser.symbol_records if record.slots == (VALUE_SLOT,)],
                typed_packages=parser.repeated_settings["py.typed"],
                stub_only_modules=parser.repeated_settings["stub"],
                version=int(parser.settings["version"]),
            )
    raise AnnocovError(f"{name} is incomplete: it has no version or scope. Regenerate it with `annocov baseline`.")


def read_baseline(file: Path, name: str) -> Snapshot:
    if not file.exists():
        raise AnnocovError(f"the baseline {name} does not exist. Run `annocov baseline --output {name}`.")
    return parse_baseline(read_text_file(file, name, MAX_BASELINE_BYTES), name)


def require_comparable(stored: Snapshot, scope: str, checks: tuple[str, ...], name: str) -> None:
    """Raise unless `stored` covers `scope` and `checks`, since whatever it did not check would appear new."""
    if stored.scope != scope:
        raise AnnocovError(
            f"{name} was not written for the scope {scope}. Pass --scope {stored.scope}, or regenerate it."
        )
    if missing := [check for check in checks if check not in stored.checks]:
        flags = " ".join(f"--no-{check}" for check in missing)
        hint = (
            f"Pass {flags}, or regenerate it."
            if set(missing) <= {VERIFY_GOAL, EXAMPLES_GOAL}
            else "Regenerate it with `annocov baseline`."
        )
        raise AnnocovError(f"{name} was written without checking {', '.join(missing)}. {hint}")


def is_covered_by_checks(record: FindingRecord, checks: tuple[str, ...]) -> bool:
    """Return whether running `checks` would report `record`, if the finding still exists."""
    return record.code == UNREADABLE_FILE_CODE or (VERIFY_GOAL if record.is_mypy_error else record.goal) in checks


def update_baseline(
    stored: Snapshot | None, current: Snapshot, should_update: Callable[[str], bool], keep_stored_checks: bool
) -> Snapshot:
    """Take the records of paths that satisfy `should_update` from `current`, and the rest from `stored`."""
    old = stored or replace(current, functions=[], finding_records=[], variables=[])
    checks = old.checks if keep_stored_checks else current.checks

    def merge_records(before: list[SymbolRecord], after: list[SymbolRecord]) -> list[SymbolRecord]:
        return [record for record in before if not should_update(record.path)] + [
            record for record in after if should_update(record.path)
        ]

    def should_keep(record: FindingRecord) -> bool:
        was_checked = record.code == UNREADABLE_FILE_CODE or (
            should_update(record.path) and is_covered_by_checks(record, current.checks)
        )
        return not was_checked and is_covered_by_checks(record, checks)

    records = [record for record in old.finding_records if should_keep(record)]
    records += [
        record
        for record in current.finding_records
        if should_update(record.path) or record.code == UNREADABLE_FILE_CODE
    ]
    return replace(
        current,
        checks=checks,
        functions=merge_records(old.functions, current.functions),
        variables=merge_records(old.variables, current.variables),
        finding_records=records,
        version=old.version if keep_stored_checks else current.version,
    )


def _accept_corrections(old: SymbolRecord, new: SymbolRecord, slots: Collection[str]) -> SymbolRecord:
    """Return `old` with the types that `new` has in `slots`. Without their findings, they would count as weakened."""
    if not slots:
        return old
    new_slots = {old_slot: slot for slot, old_slot in match_slots(old, new).items() if slot in slots}

    def merge_values[T](old_values: dict[str, T], new_values: dict[str, T]) -> dict[str, T]:
        retained = {slot: value for slot, value in old_values.items() if slot not in new_slots}
        return retained | {old_slot: new_values[slot] for old_slot, slot in new_slots.items() if slot in new_values}

    return structs.replace(
        old,
        annotations=merge_values(old.annotations, new.annotations),
        typed_paths=merge_values(old.typed_paths, new.typed_paths),
        top_types=merge_values(old.top_types, new.top_types),
        any_slots=tuple(merge_values(dict.fromkeys(old.any_slots), dict.fromkeys(new.any_slots))),
    )


def _remove_fixed_slots(old: SymbolRecord, new: SymbolRecord) -> SymbolRecord:
    slot_map = match_slots(old, new)
    # An untyped function that gained an unannotated slot must still count as untyped.
    if any(slot not in slot_map for slot in new.missing_slots):
        return old
    unfilled = {slot_map.get(slot) for slot in (*new.missing_slots, *new.any_slots)}
    return structs.replace(
        old,
        annotations={slot_map[slot]: text for slot, text in new.annotations.items() if slot in slot_map}
        | old.annotations,
        typed_paths={slot_map[slot]: paths for slot, paths in new.typed_paths.items() if slot in slot_map}
        | old.typed_paths,
        top_types={
            slot_map[slot]: top_type
            for slot, top_type in new.top_types.items()
            if slot_map.get(slot) in (*old.missing_slots, *old.any_slots)
        }
        | old.top_types,
        missing_slots=tuple(slot for slot in old.missing_slots if slot in unfilled),
        any_slots=tuple(slot for slot in old.any_slots if slot in unfilled),
    )


def prune_baseline(
    stored: Snapshot, comparison: SnapshotComparison, should_update: Callable[[str], bool], checks: tuple[str, ...]
) -> Snapshot:
    """Return `stored` without its fixed or deleted entries, for paths that satisfy `should_update`."""
    new_by_old = dict(
        [*comparison.function_matching.pairs, *comparison.unmeasured_pairs, *comparison.variable_matching.pairs]
    )

    def update_record(old: SymbolRecord) -> SymbolRecord:
        new = new_by_old.get(old)
        is_updated = should_update(old.path) and VERIFY_GOAL in checks
        return _accept_corrections(old, new, comparison.corrected_slots.get(new, ())) if new and is_updated else old

    records = []
    for old in stored.functions:
        if not should_update(old.path):
            records.append(old)
        elif old in new_by_old:
            records.append(_remove_fixed_slots(update_record(old), new_by_old[old]))
    # Missing variables are replaced by their current state. That includes those that an incomplete class gained:
    # they pass now, and would otherwise fail once the old gaps that excused them are pruned.
    unmeasured = set(comparison.unmeasured_variables)
    retained = [
        old
        for old in stored.variables
        if not (old.is_missing_variable and should_update(old.path)) or old in unmeasured
    ]
    changes = comparison.variable_changes
    moved = {new_by_old.get(old) for old in retained}
    updated = [
        new
        for new in (*changes.fixed, *changes.remaining)
        if new.symbol and should_update(new.path) and new not in moved
    ]
    # A variable that moved to a path that is not updated keeps its old entry.
    retained += [
        old
        for old, new in comparison.variable_matching.pairs
        if old.is_missing_variable and should_update(old.path) and not should_update(new.path)
    ]
    removed = {
        record
        for record in comparison.finding_matching.unmatched_old
        if should_update(record.path) and is_covered_by_checks(record, checks)
    }
    return replace(
        stored,
        functions=records,
        variables=[*map(update_record, retained), *updated],
        finding_records=[record for record in stored.finding_records if record not in removed],
    )
