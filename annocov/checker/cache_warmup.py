"""Warm mypy's cache while annocov scans a large library. That is half of mypy's cold run, and uses one core."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from annocov.checker.build import MypyBuild, is_cache_cold
from annocov.checker.context import MypyContext
from annocov.checker.stripped_source import STRIP_SOURCE_JOB
from annocov.errors import AnnocovError
from annocov.jobs.worker import get_cpu_count
from annocov.project import Project

_MIN_DOCTEST_FILE_COUNT = 100  # below this, starting mypy twice costs more than it saves


@contextmanager
def warm_mypy_cache(context: MypyContext, project: Project) -> Iterator[None]:
    """Have mypy check the modules with doctests during the block. A wrong module name or a failure only costs time."""
    imports = set()
    if get_cpu_count() > 1 and len(project.tree.blob_ids) >= _MIN_DOCTEST_FILE_COUNT and is_cache_cold(context):
        project = project.with_empty_facts()
        sources, _ = project.runner.run_job(STRIP_SOURCE_JOB, project.tree, project.facts)
        modules = [project.resolver.modules_by_path[path] for path in sources if sources[path].has_doctest_prompts]
        imports = {f"import {module.name}\n" for module in modules if module.is_importable}
    if len(imports) < _MIN_DOCTEST_FILE_COUNT:
        yield
        return
    build = MypyBuild(context, project)
    mypy_future = build.start(["".join(sorted(imports))])
    yield
    with suppress(AnnocovError):
        build.wait_for(mypy_future)
