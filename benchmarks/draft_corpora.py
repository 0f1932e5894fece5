"""Datasets for `draft`: untyped versions of libraries, labelled with the annotations that people later wrote."""

import ast
import shutil
import zlib
from pathlib import Path
from typing import NamedTuple

from annocov import open_project
from annocov.config import Scope
from annocov.coverage.models import MeasuredFunction
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import get_short_name
from annocov.trace.storage import TRACE_FILE_NAME
from benchmarks import corpora
from benchmarks.trace import DESELECTION_OPTIONS, TEST_REQUIREMENTS, run_pytest

type SlotKey = tuple[str, str, bool, str]  # module, function, whether it is a property setter, slot
type NormalizedType = frozenset[str]  # the members of a union

ANY_LABEL = frozenset({"Any"})  # such a slot is not scored
_CANONICAL_NAMES = {
    name: name.lower() for name in ["List", "Dict", "Set", "FrozenSet", "Tuple", "Type", "Deque", "DefaultDict"]
}
_CANONICAL_NAMES |= {"Text": "str", "Never": "NoReturn"}


class Dataset(NamedTuple):
    """A library and the source of its labels.

    Without `typed_requirement`, `requirement` is itself typed, and its annotations are stripped to make the input.
    `support_directory` is copied from the typed version into every mix that has typed files. With
    `package_directory`, the input is the source distribution with its tests, which are traced with `test_options`.
    """

    package: str
    requirement: str
    typed_requirement: str = ""
    scope: Scope = "all"
    support_directory: str = ""
    package_directory: str = ""
    test_options: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()  # of the tests, if `TEST_REQUIREMENTS` lacks them


class Mix(NamedTuple):
    """A percentage of typed files. A checksum of the path, relative to the root or to the package, selects them."""

    name: str
    percent: int
    is_package_relative: bool = False


MIXES = (Mix("0", 0), Mix("30", 30), Mix("30b", 30, is_package_relative=True))
TRAINING_DATASETS = {
    "Paddle": Dataset("paddle", "paddlepaddle==2.6.2", "paddlepaddle==3.0.0", "exported", "_typing"),
    "NetworkX": Dataset("networkx", "networkx==3.4.2", "types-networkx==3.4.2.20250509"),
    "Paramiko": Dataset("paramiko", "paramiko==3.5.1", "types-paramiko==3.5.0.20250516"),
    "Docker": Dataset("docker", "docker==7.1.0", "types-docker==7.1.0.20250523"),
    "Click": Dataset("click", "click==8.1.8", package_directory="src/click", test_options=("tests",)),
    "Jinja": Dataset("jinja2", "jinja2==3.1.6", package_directory="src/jinja2", test_options=("tests",)),
    "Werkzeug": Dataset(
        "werkzeug",
        "werkzeug==3.1.3",
        package_directory="src/werkzeug",
        test_options=("tests", *DESELECTION_OPTIONS["werkzeug"]),
    ),
    "WTForms": Dataset(
        "wtforms",
        "wtforms==3.2.1",
        "types-WTForms==3.2.1.20260518",
        package_directory="src/wtforms",
        test_options=("tests", *DESELECTION_OPTIONS["wtforms"]),
    ),
    "netaddr": Dataset(
        "netaddr",
        "netaddr==1.3.0",
        "types-netaddr==1.3.0.20260724",
        package_directory="netaddr",
        test_options=("netaddr/tests",),
    ),
    "pexpect": Dataset("pexpect", "pexpect==4.9.0", "types-pexpect==4.9.0.20261226", package_directory="pexpect"),
}
# The weights are not fitted to these.
EVALUATION_DATASETS = {
    "Manim": Dataset("manim", "manim==0.19.0"),
    "Pymunk": Dataset("pymunk", "pymunk==6.11.1"),
    "Markdown": Dataset("markdown", "Markdown==3.3.7", "types-Markdown==3.3.31"),
    "Parsimonious": Dataset(
        "parsimonious",
        "parsimonious==0.10.0",
        "types-parsimonious==0.10.0.20250822",
        package_directory="parsimonious",
        test_options=("parsimonious/tests", "--ignore=parsimonious/tests/test_benchmarks.py"),
        dependencies=("regex",),
    ),
    "QRCode": Dataset(
        "qrcode",
        "qrcode==7.3.1",
        "types-qrcode==8.2.0.20250914",
        package_directory="qrcode",
        test_options=("qrcode/tests",),
        dependencies=("pillow",),
    ),
    "TOMLKit": Dataset("tomlkit", "tomlkit==0.13.2", package_directory="tomlkit", test_options=("tests",)),
}
DATASETS = TRAINING_DATASETS | EVALUATION_DATASETS


def _copy_package(requirement: str, package: str, root: Path) -> Path:
    """Create a project in `root` from `package` or its stubs, without tests, and return `root`."""
    source = next(
        entry for entry in corpora.fetch_corpus(requirement).iterdir() if entry.name in (package, f"{package}-stubs")
    )
    shutil.copytree(source, root / package, ignore=shutil.ignore_patterns("tests"))
    (root / "pyproject.toml").write_text("[tool.annocov]\n")
    return root


def ensure_python(dataset: Dataset) -> Path:
    """Return the interpreter for `dataset`. One without tests only needs NumPy, which Paddle and NetworkX refer to."""
    if dataset.dependencies:
        return corpora.ensure_environment(dataset.package, "--no-compile", "pytest<9", *dataset.dependencies)
    if dataset.package_directory:
        return corpora.ensure_environment("trace", *TEST_REQUIREMENTS)
    return corpora.ensure_environment("paddle", *corpora.PADDLE_DEPENDENCIES)


def run_tests(dataset: Dataset, root: Path, *prefix: str | Path) -> dict[str, str]:
    """Run the tests of `dataset` in `root` under the command `prefix`, and return the outcome of each."""
    command = [*prefix, ensure_python(dataset)]
    return run_pytest(root, dataset.package_directory, command, dataset.test_options)[1]


def _strip_annotations(file: Path) -> None:
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    file.write_text(f"{ast.unparse(tree)}\n", "utf-8")


def ensure_typed_tree(dataset: Dataset) -> Path:
    """Return the root of the typed version of `dataset`, creating it if it is missing."""
    root = corpora.CORPORA_DIRECTORY / "drafts" / f"{dataset.package}-truth"
    if root.exists():
        return root
    return _copy_package(dataset.typed_requirement or dataset.requirement, dataset.package, root)


def ensure_mixed_tree(dataset: Dataset, mix: Mix) -> Path:
    """Return the root of the untyped version of `dataset`, in which the files that `mix` selects are typed."""
    prefix = "sdist-" if dataset.package_directory else ""
    root = corpora.CORPORA_DIRECTORY / "drafts" / f"{prefix}{dataset.package}-{mix.name}"
    if root.exists():
        return root
    if dataset.package_directory:
        shutil.copytree(corpora.fetch_sdist(dataset.requirement), root, ignore=shutil.ignore_patterns(TRACE_FILE_NAME))
    else:
        _copy_package(dataset.requirement, dataset.package, root)
    package_root = root / (dataset.package_directory or dataset.package)
    for file in () if dataset.typed_requirement else package_root.rglob("*.py"):
        _strip_annotations(file)
    typed_root = ensure_typed_tree(dataset)
    for file in typed_root.rglob("*.py*"):
        source_path = file.relative_to(typed_root).with_suffix(".py")
        hashed_path = source_path.relative_to(dataset.package) if mix.is_package_relative else source_path
        target = package_root.parent / source_path
        if zlib.crc32(hashed_path.as_posix().encode()) % 100 < mix.percent and target.exists():
            shutil.copy(file, target.parent)
    if dataset.test_options:
        run_tests(dataset, root, corpora.BIN_DIRECTORY / "annocov", "trace", "--")
    if mix.percent and dataset.support_directory:
        shutil.copytree(
            typed_root / dataset.package / dataset.support_directory, root / dataset.package / dataset.support_directory
        )
    return root


def normalize_type(expression: TypeExpression) -> NormalizedType:
    """Return the union members of `expression`, ignoring module prefixes, order, quotes and deprecated aliases."""
    members = set()
    for member in expression.flatten_union():
        name = member.name.replace('"', "'") if member.kind == "constant" else get_short_name(member.name)
        arguments = [" | ".join(sorted(normalize_type(argument))) for argument in member.arguments]
        if name == "Literal":
            members |= {f"Literal[{value}]" for value in arguments}
        else:
            members.add(f"{_CANONICAL_NAMES.get(name, name)}{arguments or ''}")
    return frozenset(members)


def get_slot_key(function: MeasuredFunction, slot: str) -> SlotKey:
    """Return a key that identifies `slot` across versions of a library."""
    is_setter = any(decorator.endswith(".setter") for decorator in function.facts.decorators)
    return function.module, function.name, is_setter, slot.lstrip("*")


def collect_annotations(root: Path, scope: Scope = "all") -> dict[SlotKey, NormalizedType | None]:
    """Return the type of each slot, or None if it is unannotated. Skip overloads and `Incomplete`."""
    types = {}
    with open_project(start=root) as session:
        for function in session.project.measure_coverage(scope).functions:
            if any(decorator.endswith("overload") for decorator in function.facts.decorators):
                continue
            for slot in session.project.facts[function.path].get_signature(function.facts).slots:
                members = normalize_type(slot.annotation.expression) if slot.annotation else None
                if not members or "Incomplete" not in members:
                    types[get_slot_key(function, slot.name)] = members
    return types


def collect_expected_types(dataset: Dataset, mix: Mix) -> dict[SlotKey, NormalizedType]:
    """Return the label of each slot that is unannotated in the mixed tree and annotated in the typed tree."""
    input_types = collect_annotations(ensure_mixed_tree(dataset, mix), dataset.scope)
    labels = collect_annotations(ensure_typed_tree(dataset))
    return {key: label for key, members in input_types.items() if members is None and (label := labels.get(key))}
