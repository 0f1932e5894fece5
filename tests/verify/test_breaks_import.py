"""Test the `breaks-import` rule, and compare its results with the behaviour of the running interpreter."""

import subprocess
import sys

import pytest

from annocov.checker.environment import PythonEnvironment
from annocov.verify.rules.breaks_import import find_import_errors
from tests.data_cases import ExpectedFinding, load_cases
from tests.recursion import RECURSION_LIMIT, set_low_recursion_limit

RUNNING_MINOR_VERSION = sys.version_info.minor
MODULE_CASES = load_cases(__file__, "breaks_import_modules.test") | load_cases(__file__, "breaks_import_versions.test")
PACKAGE_CASES = load_cases(__file__, "breaks_import_packages.test")
UNREPORTED_CASES = load_cases(__file__, "breaks_import_unreported.test")
# Imports every module in `sys.argv`, with the package `lib` unloaded before each import.
IMPORT_SCRIPT = """
import sys
for name in sys.argv[1:]:
    for loaded_name in [key for key in sys.modules if key.partition(".")[0] == "lib"]:
        del sys.modules[loaded_name]
    __import__(name)
"""


def collect_findings(project, minor_version):
    """Return the findings for Python 3.`minor_version`, in the form of `DataCase.expected_findings`."""
    return [
        ExpectedFinding(finding.path, finding.line, finding.column, f"{finding.code} {finding.message}")
        for finding in find_import_errors(project, PythonEnvironment("", (3, minor_version), ()))
    ]


def get_expected_findings(case, minor_version):
    """Return the findings of `case` as `m.py`, or none if `minor_version` is at least its `valid-from` option."""
    options = case.sections.get("options")
    if options and minor_version >= int(options.removeprefix("valid-from = 3.")):
        return []
    return [expected._replace(path="m.py") for expected in case.expected_findings]


def get_package_files(case):
    return {"lib/__init__.py": ""} | case.files


def can_execute(source):
    try:
        exec(compile(source, "m.py", "exec", dont_inherit=True), {})
    except SyntaxError, TypeError, NameError, AttributeError, ImportError:
        return False
    return True


@pytest.mark.parametrize("case", list(MODULE_CASES.values()), ids=list(MODULE_CASES))
def test_find_import_errors_depends_on_target_version(build_project, case):
    project = build_project({"m.py": case.source})
    for minor_version in range(8, RUNNING_MINOR_VERSION + 1):
        assert collect_findings(project, minor_version) == get_expected_findings(case, minor_version), minor_version
    assert can_execute(case.source) == (not get_expected_findings(case, RUNNING_MINOR_VERSION))


@pytest.mark.parametrize("case", list(PACKAGE_CASES.values()), ids=list(PACKAGE_CASES))
def test_find_import_errors_follows_imports_in_package(build_project, project, case):
    files = get_package_files(case)
    package = build_project(files)
    assert collect_findings(package, 11) == case.expected_findings
    modules = [path[:-3].replace("/", ".").removesuffix(".__init__") for path in files if path.endswith(".py")]
    command = [sys.executable, "-S", "-c", IMPORT_SCRIPT, *modules]
    result = subprocess.run(command, cwd=project.write(files).root, capture_output=True)
    assert bool(result.returncode) == bool(collect_findings(package, RUNNING_MINOR_VERSION)), result.stderr


@pytest.mark.parametrize("case", list(UNREPORTED_CASES.values()), ids=list(UNREPORTED_CASES))
def test_find_import_errors_ignores_uncertain_and_unrelated_failures(build_project, case):
    package = build_project(get_package_files(case))
    assert package.errors == []
    assert collect_findings(package, 11) == []


def test_find_import_errors_follows_chain_longer_than_recursion_limit(build_project):
    files = {f"m{index}.py": f"from m{index + 1} import A" for index in range(RECURSION_LIMIT)}
    last_path = f"m{RECURSION_LIMIT}.py"
    project = build_project(files | {last_path: "class A(map[int]): ..."})
    with set_low_recursion_limit():
        assert [finding.path for finding in collect_findings(project, 11)] == [last_path]


@pytest.mark.parametrize(("keyword", "finding_count"), [("", 1), ("lazy ", 0)], ids=["eager", "lazy"])
def test_find_import_errors_reports_cycle_only_when_import_is_eager(build_project, keyword, finding_count):
    files = {
        "lib/__init__.py": "",
        "lib/a.py": f"{keyword}from .b import B\nclass A: ...\nclass A:\n def f(self, b: B): ...\n",
        "lib/b.py": "from .a import A\nclass B(A): ...",
    }
    package = build_project(files)
    assert package.errors == []
    assert len(collect_findings(package, 15)) == finding_count


def test_check_reports_only_new_import_errors(project):
    base_source = "def old(a: int | None) -> None: ...\n"
    project.commit({"pyproject.toml": "[project]\nrequires-python = '>=3.9'", "m.py": base_source})
    project.write({"m.py": "def new(a: str | None) -> None: ...\n" + base_source})
    [finding] = project.run_json("check --base main --no-examples", 1)["findings"]
    assert (finding["code"], finding["symbol"], finding["column"]) == ("breaks-import", "new", 12)
