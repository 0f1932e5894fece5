"""Strip the variable annotations of typed libraries, and measure how many of them `draft` restores.

A variable counts if it had an annotation, and is `missing` without it. A second total omits the annotations
that contradict their own value, as in `size: int = None  # type: ignore`.
"""

import argparse
import ast
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from annocov import open_project
from annocov.coverage.models import format_percent
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.validation.suggestion_index import get_variable_name
from annocov.semantic.normalized_types import get_canonical_key
from benchmarks.corpora import create_temp_copy, fetch_corpus, run_annocov

DEVELOPMENT = ("click==8.1.8", "jinja2==3.1.6")
HELD_OUT = ("urllib3==2.8.1", "uvicorn==0.59.1", "starlette==1.11.2")
_QUALIFIERS = ("ClassVar", "Final")
_FIELD_MARKERS = ("dataclass", "NamedTuple", "TypedDict", "Protocol")


class VariableType(NamedTuple):
    """An annotation without `ClassVar` or `Final`. `is_suppressed` means that its line has a `type: ignore`."""

    canonical_key: str
    text: str
    is_suppressed: bool


def strip_annotations(path: Path) -> None:
    """Remove the annotations of the public variables in `path`, except fields, aliases and unassigned declarations."""
    tree = ast.parse(path.read_bytes())
    lines = path.read_bytes().splitlines(keepends=True)
    statements = []
    for owner in (tree, *(node for node in ast.walk(tree) if isinstance(node, ast.ClassDef))):
        nodes = [node for statement in owner.body for node in ast.walk(statement)]
        assigned = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
        header = [*owner.decorator_list, *owner.bases] if isinstance(owner, ast.ClassDef) else []
        has_fields = any(marker in ast.unparse(part) for part in header for marker in _FIELD_MARKERS)
        for node in nodes:
            match node:
                case ast.AnnAssign(ast.Attribute(attr=name)) if node.value:
                    pass
                case ast.AnnAssign(ast.Name(id=name)) if node in owner.body and not has_fields:
                    if not (node.value or name in assigned) or "TypeAlias" in ast.unparse(node.annotation):
                        continue
                case _:
                    continue
            statements += [] if name.startswith("_") else [node]
    for node in sorted(set(statements), key=lambda node: (node.lineno, node.col_offset), reverse=True):
        code = f"{ast.unparse(node.target)} = {ast.unparse(node.value)}" if node.value else "pass"
        last = node.end_lineno or 0
        line = lines[node.lineno - 1][: node.col_offset] + code.encode() + lines[last - 1][node.end_col_offset :]
        lines[node.lineno - 1 : last] = [line]
    path.write_bytes(b"".join(lines))


def read_variable_types(root: Path) -> dict[tuple[str, str], VariableType]:
    """Return the type of each annotated variable, by path and name."""
    with open_project(start=root) as session:
        project, types = session.project, {}
        normalizer = TypeNormalizer(project.resolver)
        for path in project.module_paths:
            for variable in project.facts[path].variables:
                expr = variable.annotation.expression
                expr = expr.arguments[0] if expr.short_name in _QUALIFIERS and expr.arguments else expr
                normalized = normalizer.normalize_type(project.resolver.modules_by_path[path], expr)
                is_suppressed = "type: ignore" in project.get_line_index(path).get_line(variable.line)
                types[path, get_variable_name(variable)] = VariableType(
                    get_canonical_key(normalized or expr), expr.text, is_suppressed
                )
    return types


def measure_library(requirement: str, lists_differences: bool) -> Counter[str]:
    with create_temp_copy(fetch_corpus(requirement)) as root:
        expected = read_variable_types(root)
        for path in root.rglob("*.py"):
            strip_annotations(path)
        variables = run_annocov(root, "draft", "--scope", "all")["variables"]
        actual = read_variable_types(root)
    counts = Counter(
        all=sum(len(variables[group]) for group in ("declared", "left")), declared=len(variables["declared"])
    )
    for variable in (*variables["declared"], *variables["left"]):
        if (key := (variable["path"], variable["name"])) in expected:
            is_exact = key in actual and actual[key].canonical_key == expected[key].canonical_key
            counts.update(missing=1, restored=key in actual, exact=is_exact)
            if not expected[key].is_suppressed:
                counts.update(valid_missing=1, valid_restored=key in actual, valid_exact=is_exact)
            if lists_differences and not is_exact:
                print(f"  {variable['name']}: {expected[key].text}: {variable.get('annotation') or variable['reason']}")
    return counts


def format_counts(counts: Counter[str], prefix: str = "") -> str:
    missing, restored, exact = (counts[prefix + name] for name in ("missing", "restored", "exact"))
    return (
        f"{restored} of {missing} restored ({format_percent(restored, missing)}), {exact} exactly "
        f"({format_percent(exact, restored)}); with those never annotated, {counts['declared']} of {counts['all']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*")
    parser.add_argument("--development", action="store_true", help="use the libraries that guided the design")
    parser.add_argument("--list", action="store_true", help="list each variable that is not restored exactly")
    arguments, total = parser.parse_args(), Counter[str]()
    for requirement in arguments.libraries or (DEVELOPMENT if arguments.development else HELD_OUT):
        counts = measure_library(requirement, arguments.list)
        print(f"{requirement}: {format_counts(counts)}", flush=True)
        total += counts
    print(f"Total: {format_counts(total)}")
    print(f"Without suppressed annotations: {format_counts(total, 'valid_')}")


if __name__ == "__main__":
    main()
