"""Turn suggestions into edits. Annotations that might raise when evaluated are postponed or quoted."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from annocov.checker.environment import find_environment
from annocov.dotted_names import get_last_name
from annocov.draft.models import SkippedSlot, Suggestion
from annocov.draft.variables.models import Declaration, DeclarationSite, SkippedVariable
from annocov.draft.writing.declarations import build_declared_type, collect_type_names, insert_declarations, select_site
from annocov.draft.writing.evaluation_safety import EvaluationSafetyChecker
from annocov.draft.writing.fullnames import FullnameResolver
from annocov.draft.writing.imports import ImportWriter
from annocov.draft.writing.insertions import InsertionBuffer
from annocov.draft.writing.models import (
    FUTURE_IMPORT,
    PRIVATE_TYPING_IMPORT,
    RUNTIME_IMPORT_MODULES,
    TYPE_CHECKING_IMPORT,
    AnnotationSite,
    ImportSpec,
    TypeReference,
    UnwritableAnnotationError,
)
from annocov.draft.writing.name_conflicts import NameConflictChecker
from annocov.draft.writing.references import TypeReferenceFinder
from annocov.draft.writing.style import (
    AnnotationStyle,
    StyleOption,
    has_evaluated_annotations,
)
from annocov.draft.writing.type_renderer import RenderedType, TypeRenderer, format_annotation
from annocov.draft.writing.unused_imports import find_unused_names, remove_typing_imports
from annocov.project import Project
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.runtime.known_consumers import DEFERRED_ANNOTATIONS_VERSION
from annocov.runtime.modules import LOCALS_SEPARATOR
from annocov.runtime.target_version import TargetVersionFinder
from annocov.scan.facts import LocatedExpression, Slot
from annocov.scan.queries.facts import IMPORT_LAYOUT_JOB, ImportLayout
from annocov.semantic.modules import END_OF_MODULE
from annocov.semantic.normalized_types import quote_annotation
from annocov.source.edits import FileChange, apply_edits
from annocov.source.text import detect_encoding

type DraftItem = Suggestion | Declaration
type SkippedItem = SkippedSlot | SkippedVariable


def get_item_path(item: DraftItem) -> str:
    return item.slot_ref.key[0]


def skip_item(item: DraftItem, reason: str, consumer: str | None = None) -> SkippedItem:
    if isinstance(item, Declaration):
        return SkippedVariable(item.slot_ref, reason, consumer)
    return SkippedSlot(item.slot_ref, reason, item.documented_type, consumer)


class DraftEdits(NamedTuple):
    """The changes of a draft. `annotation_texts` has each annotation's source text, by slot key."""

    changes: dict[str, FileChange]
    annotation_texts: dict[tuple[str, int, str], str]
    skipped: list[SkippedItem]


class _PlannedAnnotation(NamedTuple):
    """An annotation to insert. `needs_deferral` means that evaluating it might raise."""

    suggestion: DraftItem
    slot: Slot | DeclarationSite
    rendered_type: RenderedType
    needs_deferral: bool


class _FileEditPlan(NamedTuple):
    annotations: list[_PlannedAnnotation]
    skipped: list[SkippedItem]
    quote_char: str

    @property
    def required_imports(self) -> set[ImportSpec]:
        return {spec for planned in self.annotations for spec in planned.rendered_type.required_imports.values()}

    @property
    def needs_deferral(self) -> bool:
        return any(planned.needs_deferral for planned in self.annotations)


def _require_encodable(rendered: RenderedType, encoding: str) -> None:
    text = " ".join([rendered.expression.text, *(spec.module for spec in rendered.required_imports.values())])
    try:
        text.encode(encoding)
    except UnicodeError:
        raise UnwritableAnnotationError(f"{encoding}, the file's encoding, cannot hold the type") from None


def build_draft_version_finder(project: Project) -> TargetVersionFinder:
    config = project.config
    return TargetVersionFinder(config.root, lambda: find_environment(config).version, is_for_new_code=True)


class AnnotationWriter:
    """Builds edits. It caches its analysis of the project, and a file's edits while its suggestions stay the same."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._fullnames = FullnameResolver(project.resolver)
        self._style = AnnotationStyle(project, self._fullnames)
        self._conflicts = NameConflictChecker(project, self._fullnames)
        self._introspection = project.get_analyzer(IntrospectionAnalyzer)
        self._find_unidentified_reader = cache(self._introspection.find_unidentified_reader)
        self._may_postpone = cache(self._check_may_postpone)
        self._is_evaluated = cache(lambda path: has_evaluated_annotations(path, project.facts[path]))
        self.target_versions = project.get_analyzer(build_draft_version_finder)
        self._get_references = cache(partial(TypeReferenceFinder, project, self._fullnames, self._style))
        self._get_safety_checker = cache(partial(EvaluationSafetyChecker, project.resolver, self._style))
        self._get_variable_annotations = cache(
            lambda path: {variable.annotation.start: variable.annotation for variable in project.facts[path].variables}
        )
        self._get_encoding = cache(lambda path: detect_encoding(project.tree.read_bytes(path)))
        self._cached_edits: dict[str, tuple[list[DraftItem], DraftEdits]] = {}

    def get_minor_version(self, path: str) -> int:
        """Return the minor version of the oldest Python on which the file `path` must run."""
        return self.target_versions.find_version(path).minor

    def render_annotation(self, suggestion: Suggestion) -> str | None:
        """Return the unquoted annotation for `suggestion`, or None if it cannot be written in its file."""
        planned = self._plan_file(suggestion.slot_ref.function.path, [suggestion]).annotations
        return planned[0].rendered_type.expression.text if planned else None

    def build_edits(self, suggestions: Sequence[DraftItem]) -> DraftEdits:
        by_path: dict[str, list[DraftItem]] = defaultdict(list)
        for suggestion in suggestions:
            by_path[get_item_path(suggestion)].append(suggestion)
        cached_paths = {path for path, (previous, _) in self._cached_edits.items() if by_path.get(path) == previous}
        plans = {path: self._plan_file(path, group) for path, group in by_path.items() if path not in cached_paths}
        layouts = self._load_import_layouts(plans)
        for path, plan in plans.items():
            self._cached_edits[path] = by_path[path], self._build_file_edits(path, plan, layouts.get(path))
        edits = DraftEdits({}, {}, [])
        for path in by_path:
            _, file_edits = self._cached_edits[path]
            edits.changes.update(file_edits.changes)
            edits.annotation_texts.update(file_edits.annotation_texts)
            edits.skipped.extend(file_edits.skipped)
        return edits

    def _load_import_layouts(self, plans: Mapping[str, _FileEditPlan]) -> dict[str, ImportLayout]:
        """Load the import layouts that `plans` need in one batch, which runs in parallel."""
        runner, tree = self._project.runner, self._project.tree
        paths = [path for path, plan in plans.items() if plan.required_imports or plan.needs_deferral]
        layouts, _ = runner.run_job(IMPORT_LAYOUT_JOB, tree, paths)
        return layouts

    def _plan_file(self, path: str, suggestions: list[DraftItem]) -> _FileEditPlan:
        renderer = TypeRenderer(path, self._style, self._get_references(self.get_minor_version(path)), self._conflicts)
        plan = _FileEditPlan([], [], renderer.quote_char)
        get_type_names = cache(
            lambda: collect_type_names(self._project.facts[path], (item.type for item in suggestions))
        )
        for suggestion in suggestions:
            try:
                if isinstance(suggestion, Declaration):
                    planned = self._plan_declaration(suggestion, renderer, get_type_names())
                else:
                    planned = self._plan_annotation(suggestion, renderer)
                _require_encodable(planned.rendered_type, self._get_encoding(path))
                plan.annotations.append(planned)
            except UnwritableAnnotationError as error:
                plan.skipped.append(skip_item(suggestion, str(error), error.consumer))
        return plan

    def _plan_declaration(
        self, declaration: Declaration, renderer: TypeRenderer, type_names: set[str]
    ) -> _PlannedAnnotation:
        """Plan `declaration`. If its site is the start of the variable's annotation, it replaces that annotation."""
        variable = declaration.slot_ref.variable
        site = select_site(declaration, self._style, type_names)
        line, _ = self._project.get_line_index(variable.path).get_position(site.offset)
        definition = AnnotationSite(site.scope + get_last_name(variable.name), line)
        rendered = renderer.render_type(build_declared_type(declaration, site, self._style), definition)
        is_evaluated = not (site.scope.endswith(LOCALS_SEPARATOR) or rendered.expression.is_quoted)
        needs_deferral = is_evaluated and self._needs_deferral(variable.path, definition, rendered, is_function=False)
        replaced = self._get_variable_annotations(variable.path).get(site.offset) if variable.is_annotated else None
        if replaced is None:
            return _PlannedAnnotation(declaration, site, rendered, needs_deferral)
        self._require_replaceable(variable.path, replaced)
        slot = Slot(variable.name, site.offset, site.offset, replaced)
        return _PlannedAnnotation(declaration, slot, rendered, needs_deferral)

    def _plan_annotation(self, suggestion: Suggestion, renderer: TypeRenderer) -> _PlannedAnnotation:
        path, function = suggestion.slot_ref.function.path, suggestion.slot_ref.function.facts
        signature = self._project.facts[path].get_signature(function)
        slot = signature.slots[function.slots.index(suggestion.slot_ref.slot)]
        definition = AnnotationSite(function.name, function.line, signature.type_parameters)
        if slot.annotation and not suggestion.is_replacement:
            raise UnwritableAnnotationError("it has an annotation")
        rendered = renderer.render_type(suggestion.type, definition)
        if slot.annotation:
            self._require_replaceable(path, slot.annotation)
            if slot.annotation.expression.is_quoted:
                rendered = rendered._replace(expression=replace(rendered.expression, is_quoted=True))
        needs_deferral = self._needs_deferral(path, definition, rendered) and not rendered.expression.is_quoted
        return _PlannedAnnotation(suggestion, slot, rendered, needs_deferral)

    def _require_replaceable(self, path: str, annotation: LocatedExpression) -> None:
        source_text = self._project.get_line_index(path).text[annotation.start : annotation.end]
        if not source_text:
            raise UnwritableAnnotationError("its annotation is implicit or in a type comment")
        if "\n" in source_text and "#" in source_text:
            raise UnwritableAnnotationError("its annotation contains a comment")

    def _needs_deferral(
        self, path: str, definition: AnnotationSite, rendered: RenderedType, is_function: bool = True
    ) -> bool:
        """Return whether to quote or postpone `rendered`. Raise if it might not resolve, and code may evaluate it."""
        reader = self._find_unidentified_reader(path)
        if not (reader or self._is_evaluated(path)):
            return False
        has_imports = all(self._is_runtime_import(path, spec) for spec in rendered.required_imports.values())
        if has_imports and self._get_safety_checker(self.get_minor_version(path)).can_evaluate(
            path, definition, rendered
        ):
            return False
        if reader:
            raise UnwritableAnnotationError("its type would not resolve at run time", reader)
        return not (has_imports and self._is_valid_forward_reference(path, definition, rendered, is_function))

    def _is_valid_forward_reference(
        self, path: str, definition: AnnotationSite, rendered: RenderedType, is_function: bool
    ) -> bool:
        """Return whether Python defers `rendered` until the module has been imported, and it evaluates then."""
        if self.get_minor_version(path) < DEFERRED_ANNOTATIONS_VERSION or "<locals>" in definition.name:
            return False
        if is_function and self._introspection.may_read_signature(path, definition.name):
            return False
        after_import = AnnotationSite(get_last_name(definition.name), END_OF_MODULE)
        return self._get_safety_checker(self.get_minor_version(path)).can_evaluate(path, after_import, rendered)

    def _is_runtime_import(self, path: str, spec: ImportSpec) -> bool:
        """Return whether `spec` goes outside `if TYPE_CHECKING:`. Such imports cannot create an import cycle."""
        if path.endswith(".pyi"):
            return True
        if spec == PRIVATE_TYPING_IMPORT:
            return True
        if spec.module not in RUNTIME_IMPORT_MODULES or self._conflicts.has_dynamic_dunder_all(path):
            return False
        if spec.module == "typing" or self._find_unidentified_reader(path):
            return True
        return self._style.uses_option(path, StyleOption.RUNTIME_ABC_IMPORTS)

    def _check_may_postpone(self, path: str) -> bool:
        """Return whether to allow the `__future__` import, which also turns existing annotations into strings."""
        conflicts = self._conflicts
        if self.get_minor_version(path) >= DEFERRED_ANNOTATIONS_VERSION or self._style.uses_option(
            path, StyleOption.QUOTED_ANNOTATIONS
        ):
            return False
        if conflicts.has_dynamic_dunder_all(path) or not conflicts.is_available(path, FUTURE_IMPORT):
            return False
        return not self._introspection.is_postponement_observable(path)

    def _build_file_edits(self, path: str, plan: _FileEditPlan, layout: ImportLayout | None) -> DraftEdits:
        try:
            return self._apply_plan(path, plan, layout)
        except UnwritableAnnotationError as error:
            retained = [planned for planned in plan.annotations if not planned.rendered_type.required_imports]
            dropped = [planned.suggestion for planned in plan.annotations if planned.rendered_type.required_imports]
            skipped = [skip_item(suggestion, str(error)) for suggestion in dropped]
            return self._apply_plan(path, _FileEditPlan(retained, plan.skipped + skipped, plan.quote_char), layout)

    def _apply_plan(self, path: str, plan: _FileEditPlan, layout: ImportLayout | None) -> DraftEdits:
        if not plan.annotations:
            return DraftEdits({}, {}, plan.skipped)
        can_add_future = layout is not None and layout.can_add_future_import
        postpones = plan.needs_deferral and can_add_future and self._may_postpone(path)
        insertions, texts = InsertionBuffer(self._project.get_line_index(path)), {}
        if plan.required_imports or postpones:
            self._add_imports(
                path,
                insertions,
                layout,
                plan.required_imports | {FUTURE_IMPORT} if postpones else plan.required_imports,
            )
        declarations, replaced = [], []
        for suggestion, slot, rendered, needs_deferral in plan.annotations:
            text = texts[suggestion.slot_ref.key] = (
                quote_annotation(rendered.expression.text, plan.quote_char)
                if needs_deferral and not postpones
                else format_annotation(rendered.expression, plan.quote_char)
            )
            if isinstance(slot, DeclarationSite):
                declarations.append((slot, get_last_name(suggestion.slot_ref.key[2]), text))
            else:
                insertions.insert_annotation(slot, text)
                replaced += [slot.annotation] if slot.annotation else []
        insert_declarations(insertions, declarations)
        before = self._project.tree.read_bytes(path)
        change = apply_edits(FileChange(before, before), insertions.build_edits(path))
        if replaced:
            unused_names = find_unused_names(self._project, path, replaced, texts.values())
            change = remove_typing_imports(self._project, path, change, unused_names)
        return DraftEdits({path: change}, texts, plan.skipped)

    def _add_imports(
        self, path: str, insertions: InsertionBuffer, layout: ImportLayout | None, imports: set[ImportSpec]
    ) -> None:
        if layout is None:
            raise UnwritableAnnotationError("the file's imports cannot be read")
        runtime = {spec for spec in imports if spec == FUTURE_IMPORT or self._is_runtime_import(path, spec)}
        guarded, guard = imports - runtime, TypeReference("")
        if guarded and not layout.type_checking_block:
            guard = self._select_guard(path, layout, runtime)
        if guard.required_import:
            runtime.add(guard.required_import)
        writer = ImportWriter(
            self._project.resolver, path, layout, insertions, self._style.get_max_relative_level(path)
        )
        writer.insert_imports(runtime, guarded, guard.dotted_name)

    def _select_guard(self, path: str, layout: ImportLayout, runtime: set[ImportSpec]) -> TypeReference:
        """Return the reference to `TYPE_CHECKING` that is valid right after the first import block."""
        top_imports = [
            self._style.build_import_spec(path, binding)
            for binding in self._project.facts[path].bindings
            if binding.kind == "import" and binding.guard == "none" and not binding.is_conditional
            if binding.line <= layout.runtime_block.last_line
        ]
        if TYPE_CHECKING_IMPORT in top_imports:
            return TypeReference(TYPE_CHECKING_IMPORT.member)
        for spec in (*top_imports, *sorted(runtime)):
            if spec.module == "typing" and not spec.member:
                return TypeReference(f"{spec.prefix}.{TYPE_CHECKING_IMPORT.member}")
        if self._conflicts.is_available(path, TYPE_CHECKING_IMPORT) and not self._conflicts.has_dynamic_dunder_all(
            path
        ):
            return TypeReference(TYPE_CHECKING_IMPORT.member, TYPE_CHECKING_IMPORT)
        if self._conflicts.is_available(path, PRIVATE_TYPING_IMPORT):
            return TypeReference(f"{PRIVATE_TYPING_IMPORT.prefix}.{TYPE_CHECKING_IMPORT.member}", PRIVATE_TYPING_IMPORT)
        raise UnwritableAnnotationError("its import needs TYPE_CHECKING, which means something else here")
