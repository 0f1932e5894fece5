"""Warming mypy's cache while annocov scans a large library."""

import pytest

from annocov import check_examples, open_project
from annocov.checker import cache_warmup
from annocov.checker.build import MypyBuild

MODULE_WITH_DOCTEST = 'def f(n: int):\n    """\n    >>> f("a")\n    """\n'


def list_findings(project):
    with open_project(start=project.root) as session:
        return check_examples(session).findings


@pytest.mark.parametrize(
    ("imported_source", "other_findings"),
    [
        pytest.param("n = 1", [], id="valid import"),
        pytest.param("def broken(:", [("pkg/other.py", "unreadable-file")], id="syntax error"),
        pytest.param("break", [("pkg/other.py", "unreadable-file")], id="blocking error"),
    ],
)
def test_cache_warmup_runs_once_and_changes_no_finding(project, monkeypatch, imported_source, other_findings):
    checked_texts, start_build = [], MypyBuild.start

    def record_texts(build, module_texts, *arguments, **options):
        checked_texts.extend(module_texts)
        return start_build(build, module_texts, *arguments, **options)

    monkeypatch.setattr(MypyBuild, "start", record_texts)
    monkeypatch.setattr(cache_warmup, "get_cpu_count", lambda: 2)
    monkeypatch.setattr(cache_warmup, "_MIN_DOCTEST_FILE_COUNT", 1)
    project.write(
        {"pkg/__init__.py": "from pkg import other", "pkg/a.py": MODULE_WITH_DOCTEST, "pkg/other.py": imported_source}
    )
    findings = list_findings(project)
    assert [(finding.path, finding.code) for finding in findings] == [("pkg/a.py", "arg-type"), *other_findings]
    assert list_findings(project) == findings
    assert checked_texts.count("import pkg.a\n") == 1
