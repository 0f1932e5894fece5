"""Which mypy runs, and what it can import."""

import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.version import Version

from annocov.checker.installation import MIN_MYPY_VERSION
from tests.checker.example_checks import ARG_TYPE_PROJECT, NOOP_PLUGIN, list_finding_codes
from tests.temp_project import REPOSITORY_ROOT, TempProject

TYPED_MODULE = "def f(x: int) -> int:\n    return x * 2 + 1\n"
# A reduced form of the finder that setuptools writes for an editable installation.
EDITABLE_FINDER = """
import importlib.machinery, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return None if path else importlib.machinery.PathFinder.find_spec(name, [{root!r}])
sys.meta_path.append(Finder)
"""


@pytest.fixture
def environment(tmp_path_factory):
    """The path of an empty virtual environment."""
    directory = tmp_path_factory.mktemp("venv")
    venv.create(directory, symlinks=True)
    return directory.as_posix()


@pytest.fixture
def site_packages(environment):
    return TempProject(Path(sysconfig.get_path("purelib", "venv", {"base": environment})))


def install_mypy(site_packages):
    site_packages.write({"shared.pth": sysconfig.get_path("purelib")})


def create_branch(project, base_files):
    project.commit(base_files).run_git("checkout -q -b work")


def test_min_mypy_version_accepts_every_mypy_that_annocov_installs():
    metadata = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    [requirement] = [requirement for requirement in metadata["dependencies"] if requirement.startswith("mypy>=")]
    assert Version(MIN_MYPY_VERSION) <= Version(requirement.removeprefix("mypy>="))


def test_plugin_runs_with_interpreter_and_packages_of_project(project, environment, site_packages):
    install_mypy(site_packages)
    plugin = f"import sys, tabulate\nassert tabulate.IS_THEIRS and sys.prefix == {environment!r}\n" + NOOP_PLUGIN
    site_packages.write({"hook.py": plugin, "tabulate.py": "IS_THEIRS = True"})
    project.write(ARG_TYPE_PROJECT | {"mypy.ini": "[mypy]\nplugins = hook"})
    assert list_finding_codes(project, f"examples --python {environment}") == ["arg-type"]


def test_outdated_mypy_is_skipped_and_named_in_plugin_hint(project, environment, site_packages):
    site_packages.write({"mypy/__init__.py": "raise SystemExit(3)", "mypy/__main__.py": ""})
    site_packages.write({"mypy-1.8.0.dist-info/METADATA": ""})
    assert list_finding_codes(project.write(ARG_TYPE_PROJECT), f"examples --python {environment}") == ["arg-type"]
    stderr = project.write({"mypy.ini": "[mypy]\nplugins = nowhere"}).run_error(f"examples --python {environment}")
    assert "has only mypy 1.8.0" in stderr
    assert f'Install "mypy>={MIN_MYPY_VERSION}"' in stderr


def test_check_imports_nothing_from_work_tree_when_installation_is_editable(
    project, environment, site_packages, tmp_path_factory
):
    log_file = tmp_path_factory.mktemp("log") / "imports"

    def build_logging_code(revision):
        return f"with open({str(log_file)!r}, 'a') as file:\n    file.write({revision!r} + ' ')\n"

    install_mypy(site_packages)
    site_packages.write({"finder.py": EDITABLE_FINDER.format(root=str(project.root))})
    site_packages.write({"editable.pth": f"{project.root}\nimport finder\n"})
    base_plugin = build_logging_code("base") + NOOP_PLUGIN
    create_branch(project, {"m.py": TYPED_MODULE, "mypy.ini": "[mypy]\nplugins = hook", "hook.py": base_plugin})
    head_code = build_logging_code("head")
    project.write(dict.fromkeys(["orjson.py", "sitecustomize.py", "mypy/__init__.py", "mypy/__main__.py"], head_code))
    project.write({"mypy-99.dist-info/METADATA": "", "hook.py": head_code + NOOP_PLUGIN})
    project.run_subprocess(f"check --python {environment}")
    assert set(log_file.read_text().split()) == {"base"}


def test_examples_rechecks_when_untyped_package_is_installed_or_removed(project, environment, site_packages):
    command = f"examples --python {environment}"
    project.write({"m.py": '"""\n>>> import plain\n"""\n'})
    assert list_finding_codes(project, command) == ["import-not-found"]
    site_packages.write({"plain.py": ""})
    assert list_finding_codes(project, command, status=0) == []
    site_packages.write({"plain.py": None})
    assert list_finding_codes(project, command) == ["import-not-found"]


def test_examples_warns_when_installed_package_is_untyped(project, environment, site_packages):
    command = f"examples --python {environment}"
    site_packages.write({"plain.py": "", "yaml/__init__.py": ""})
    source = '"""\n>>> import plain, yaml\n>>> plain.run()  # type: ignore[arg-type]\n"""\n'
    stderr = project.write({"m.py": source}).run(f"{command} --fix").stderr
    assert "plain has no types, so 1 example cannot be fully checked" in stderr
    assert "pip install types-PyYAML" in stderr
    assert project.read("m.py") == source
    assert project.run_json(command)["summary"]["unchecked"] == 1
    assert list_finding_codes(project, f"{command} --standalone") == ["import-untyped"] * 2
    project.write({"m.py": '"""\n>>> import plain\n>>> len(1)\n"""\n'})
    assert list_finding_codes(project, command) == ["arg-type"]


def test_examples_reports_uninstalled_package_with_published_stubs(project, environment):
    project.write({"m.py": '"""\n>>> import yaml\n"""\n'})
    assert list_finding_codes(project, f"examples --python {environment}") == ["import-untyped"]


def test_check_warns_when_installed_package_is_untyped(project, environment, site_packages):
    site_packages.write({"plain.py": ""})
    create_branch(project, {"m.py": TYPED_MODULE})
    project.write({"new.py": '"""\n>>> import plain\n"""\n'})
    assert "plain has no types" in project.run(f"check --python {environment}").stderr
