"""Look up the docstring entries of a function's slots."""

from collections.abc import Mapping

from annocov.docstrings.sections import RETURN_FIELD, parse_docstring_fields
from annocov.docstrings.text import get_docstring_indent, read_docstring_lines
from annocov.jobs.runner import Job, JobRunner
from annocov.scan.facts import CachedStruct, DocstringSpan, FunctionFacts, ModuleFacts
from annocov.source.text import LineIndex
from annocov.source.tree import SourceTree

_MAX_DESCRIPTION_WORDS = 60


class ParameterDoc(CachedStruct, frozen=True):
    """The docstring entry of one slot."""

    type: str = ""
    description: str = ""


_Docs = dict[int, dict[str, ParameterDoc]]  # by docstring offset, then by slot name
_DOCS_JOB = Job("Reading docstrings", "annocov.docstrings.parameters:parse_parameter_docs", _Docs, decode_lazily=True)


def parse_parameter_docs(text: str, argument: tuple[DocstringSpan, ...]) -> _Docs:
    source, docs = LineIndex(text), {}
    for docstring in argument:
        fields = parse_docstring_fields(
            read_docstring_lines(source, docstring), get_docstring_indent(source, docstring)
        )
        docs[docstring.start] = {
            field.name: ParameterDoc(field.type_text, " ".join(field.description.split()[:_MAX_DESCRIPTION_WORDS]))
            for field in fields
        }
    return docs


class ParameterDocIndex:
    """The docstring entries of one file."""

    def __init__(self, facts: ModuleFacts, docs: _Docs) -> None:
        self._def_docs = {doc.def_line: docs.get(doc.start, {}) for doc in facts.docstrings}
        self._class_docs = {doc.symbol: docs.get(doc.start, {}) for doc in facts.docstrings if not doc.def_line}

    def get_parameter_docs(self, definition: FunctionFacts) -> dict[str, ParameterDoc]:
        """Return the docs of `definition` by slot. A constructor's include those in the class docstring."""
        docs = self._def_docs.get(definition.line, {})
        class_name, _, method = definition.name.rpartition(".")
        if method not in ("__init__", "__new__"):
            return docs
        return {
            name: doc for name, doc in (self._class_docs.get(class_name, {}) | docs).items() if name != RETURN_FIELD
        }


def load_parameter_docs(
    runner: JobRunner, tree: SourceTree, facts_by_path: Mapping[str, ModuleFacts]
) -> dict[str, ParameterDocIndex]:
    docs, _ = runner.run_job(_DOCS_JOB, tree, facts_by_path, lambda path: facts_by_path[path].docstrings)
    return {path: ParameterDocIndex(facts, docs.get(path, {})) for path, facts in facts_by_path.items()}
