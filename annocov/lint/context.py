"""Define the input and output of lint rules."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from annocov.docstrings.models import EXAMPLES_JOB, Example, ExtractionInput, MappedLine
from annocov.findings import FileIssue
from annocov.project import Project
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef
from annocov.source.edits import TextEdit


class TypeFix(NamedTuple):
    """The normalized `type` that should replace `annotation`. It is written and validated like a draft."""

    annotation: AnnotationRef
    type: TypeExpression


class Violation(NamedTuple):
    """A rule violation. `column` is 0-based. `edits` fix it, unless the rule computes them in `attach_fixes`."""

    path: str
    line: int
    column: int
    message: str
    symbol: str
    edits: tuple[TextEdit, ...] = ()
    new_files: tuple[str, ...] = ()  # empty files to create as the fix
    hint: str | None = None
    type_fix: TypeFix | None = None


def make_violation(
    path: str, line: MappedLine, index: int, message: str, symbol: str, edits: Iterable[TextEdit] = ()
) -> Violation:
    return Violation(path, *line.get_position(index), message, symbol, tuple(edits))


class LintContext:
    """The project files to lint. `facts_by_path` covers the readable Python files."""

    def __init__(self, project: Project, files: Collection[str]) -> None:
        self.project = project
        self.resolver = project.resolver
        self.introspection = project.get_analyzer(IntrospectionAnalyzer)
        self.files = dict.fromkeys(files)
        self.facts_by_path = {path: project.facts[path] for path in files if path in project.facts}
        self.file_issues: dict[str, FileIssue] = {}

    def iter_examples(self, required_text: bytes = b"") -> Iterator[tuple[str, str, Example]]:
        """Yield (path, symbol, example), skipping Python files that do not contain `required_text`."""
        tree = self.project.tree
        modules = [path for path, facts in self.facts_by_path.items() if facts.has_examples]
        pages = [path for path in self.files if path not in self.resolver.modules_by_path]
        results, issues = self.project.runner.run_job(
            EXAMPLES_JOB,
            tree,
            [*(path for path in modules if not required_text or required_text in tree.read_bytes(path)), *pages],
            lambda path: ExtractionInput(self.facts_by_path[path].docstrings if path in self.facts_by_path else None),
            lambda path: str(path in self.facts_by_path),
        )
        self.file_issues |= issues
        for path, docstrings in results.items():
            for docstring in docstrings:
                examples = (example for example in docstring.examples if not example.is_other_language)
                yield from ((path, docstring.symbol, example) for example in examples)
