"""Compare `examples` with a project's own mypy and plugins.

python -m benchmarks.project_mypy PYTHON

PYTHON creates the project's environment, and should differ from annocov's interpreter.
"""

import json
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpora


class PluginCase(NamedTuple):
    """A project that uses a mypy plugin, and an example to check in it."""

    requirements: tuple[str, ...]
    files: dict[str, str]
    example: str


DJANGO = PluginCase(
    ("django", "django-stubs", "mypy>=2.1"),
    {
        "mypy.ini": "[mypy]\nplugins = mypy_django_plugin.main\n"
        "[mypy.plugins.django-stubs]\ndjango_settings_module = shop.settings\n",
        "shop/settings.py": "INSTALLED_APPS = ['shop']\n",
        "shop/models.py": "from django.db import models\n"
        "class Book(models.Model):\n    pages = models.IntegerField()\n",
    },
    """\
from shop.models import Book
Book.objects.filter(pages__gt=3)
Book.objects.filter(colour="red")
Book(pages=[1])
len(Book().pages)
Book().id + 1
""",
)
PYDANTIC = PluginCase(
    ("pydantic<2", "mypy==2.1.*"),
    {
        "mypy.ini": "[mypy]\nplugins = pydantic.mypy\n[pydantic-mypy]\ninit_forbid_extra = True\n",
        "shop/models.py": "from typing import Optional\nfrom pydantic import BaseModel\n"
        "class Book(BaseModel):\n    pages: int\n    title: Optional[str]\n",
    },
    """\
from shop.models import Book
Book(pages=1)
Book(pages="1")
Book()
Book(pages=1, colour="red")
Book.from_orm(1)
""",
)


def compare_with_mypy(name: str, case: PluginCase, interpreter: str) -> bool:
    """Return whether annocov and the project's mypy report the same errors for `case`, and at least one."""
    python = corpora.ensure_environment(f"own-{name}", *case.requirements, interpreter=interpreter)
    docstring = f'"""\n{textwrap.indent(case.example, ">>> ")}"""\n'
    with tempfile.TemporaryDirectory() as temp_directory:
        root = Path(temp_directory)
        (root / "shop").mkdir()
        for path, text in (case.files | {"shop/__init__.py": docstring}).items():
            (root / path).write_text(text)
        findings = corpora.run_annocov(root, "examples", "--python", str(python))["findings"]
        (root / "example.py").write_text(f"\n{case.example}")  # on the same lines as in the docstring
        command = [str(python), "-m", "mypy", "--output=json", "--follow-imports=silent", "example.py"]
        output = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout
    errors = [json.loads(line) for line in output.splitlines() if '"severity": "error"' in line]
    actual, expected = (
        {(record["line"], record["code"], record["message"]) for record in records} for records in (findings, errors)
    )
    print(f"{name}: annocov {len(actual)}, its own mypy {len(expected)}, {len(actual & expected)} in both")
    return bool(expected) and actual == expected


if __name__ == "__main__":
    results = [compare_with_mypy("django", DJANGO, sys.argv[1]), compare_with_mypy("pydantic", PYDANTIC, sys.argv[1])]
    sys.exit(0 if all(results) else 1)
