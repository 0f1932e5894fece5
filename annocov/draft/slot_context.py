"""Collect each slot's annotation, default, documentation and body summary."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from annocov.coverage.models import MeasuredFunction
from annocov.docstrings.parameters import ParameterDoc, ParameterDocIndex, load_parameter_docs
from annocov.docstrings.sections import RETURN_FIELD
from annocov.dotted_names import get_last_name
from annocov.draft.docstring_types import clean_documented_type
from annocov.draft.values.functions import FunctionIndex, SourceFunction
from annocov.jobs.runner import Job
from annocov.project import Project, SymbolFilter
from annocov.scan.execution.flow_facts import OBJECT_FLOW_JOB
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.facts import FUNCTION_SUMMARIES_JOB, FunctionSummary
from annocov.scan.queries.site_facts import BODY_SITES_JOB
from annocov.semantic.modules import Module, get_enclosing_scope

_MAX_TRAINING_FILES = 1000  # files with annotations
_QUOTED_WORD_PATTERN = re.compile(r"""["'`][\w-]+["'`]""")


_EMPTY_DOC = ParameterDoc()


@dataclass(frozen=True, eq=False, slots=True)
class SlotContext:
    """The inputs of inference for one slot. A stub's slot has the default, docstring and body of its source.

    `documented_type` is `doc.type` without markup. `annotation` is not normalized.
    An annotated slot outside the training set has no `summary`, even if its function has a body.
    """

    function: MeasuredFunction
    source: SourceFunction | None
    module: Module
    slot: str
    slot_index: int
    annotation: TypeExpression | None
    default: TypeExpression | None
    doc: ParameterDoc
    documented_type: str
    summary: FunctionSummary | None
    in_training_set: bool

    @property
    def is_return(self) -> bool:
        return self.slot == RETURN_FIELD

    @property
    def function_name(self) -> str:
        return get_last_name(self.function.name)

    @property
    def class_name(self) -> str:
        """The enclosing class of a method, or else an empty string."""
        scope = get_enclosing_scope(self.function.name)[:-1]
        return scope if scope in self.module.classes else ""

    @property
    def class_type(self) -> TypeExpression:
        return TypeExpression("name", f"{self.module.name}:{self.class_name}")

    @property
    def has_documented_choices(self) -> bool:
        return len({word[1:-1] for word in _QUOTED_WORD_PATTERN.findall(self.doc.description)}) > 1

    @property
    def has_none_default(self) -> bool:
        return self.default is not None and self.default.name == "None"


class _ImplementationFile(NamedTuple):
    """A module's `.py` file. `has_summaries` is true for the training set and for the files to draft."""

    docs: ParameterDocIndex
    in_training_set: bool
    has_summaries: bool


def _iter_slots(
    function: MeasuredFunction, module: Module, index: FunctionIndex, file: _ImplementationFile | None
) -> Iterator[SlotContext]:
    source = index.find_source(function)
    docs, summary, defaults = {}, None, {}
    is_training = file is None or file.in_training_set
    if file and source:
        docs = file.docs.get_parameter_docs(source.facts)
        summary = index.find_summary(source) if file.has_summaries else None
        if source.facts is not function.facts:  # a stub's defaults are those of its source
            defaults = {slot.name: slot.default for slot in index.get_signature(source).slots}
    for slot_index, slot in enumerate(module.facts_by_path[function.path].get_signature(function.facts).slots):
        default, doc = defaults.get(slot.name, slot.default), docs.get(slot.name, _EMPTY_DOC)
        annotation = slot.annotation.expression if slot.annotation else None
        yield SlotContext(
            function,
            source,
            module,
            slot.name,
            slot_index,
            annotation,
            default.expression if default else None,
            doc,
            clean_documented_type(doc.type),
            summary if is_training or not annotation else None,
            is_training,
        )


def prefetch_target_files(project: Project, is_selected: SymbolFilter, *other_jobs: Job[Any]) -> list[str]:
    """Return the source paths of modules with a slot to draft, and run all their jobs in one parse."""
    targets = (func for func in project.functions if func.missing and is_selected(func.path, func.name))
    paths = _list_sources({project.resolver.modules_by_path[func.path] for func in targets})
    project.runner.prefetch_results(
        [FUNCTION_SUMMARIES_JOB, BODY_SITES_JOB, OBJECT_FLOW_JOB, *other_jobs], [project.tree], paths
    )
    return paths


def _list_sources(modules: Iterable[Module]) -> list[str]:
    return sorted({path for module in modules for path in module.facts_by_path if path.endswith(".py")})


def collect_slot_contexts(project: Project, index: FunctionIndex, is_selected: SymbolFilter) -> list[SlotContext]:
    """Return every slot's context. Summaries need a full parse, so only target and training files get them."""
    modules = [(function, project.resolver.modules_by_path[function.path]) for function in project.functions]
    paths = _list_sources(module for _, module in modules)
    annotated_paths = _list_sources(module for function, module in modules if any(function.facts.annotations))
    training_paths = set(random.Random(0).sample(annotated_paths, min(len(annotated_paths), _MAX_TRAINING_FILES)))
    summary_paths = {*training_paths, *prefetch_target_files(project, is_selected)}
    index.prefetch_bodies(summary_paths)
    docs = load_parameter_docs(project.runner, project.tree, {path: project.facts[path] for path in paths})
    files = {
        project.resolver.modules_by_path[path]: _ImplementationFile(
            docs[path], path in training_paths, path in summary_paths
        )
        for path in paths
    }
    return [slot for function, module in modules for slot in _iter_slots(function, module, index, files.get(module))]
