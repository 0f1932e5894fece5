import subprocess
import sys

import pytest

from annocov.cli.formats import OutputFormat


@pytest.mark.parametrize(
    "output_format", [member for format_enum in OutputFormat.__subclasses__() for member in format_enum], ids=str
)
def test_output_format_refers_to_existing_renderer(output_format):
    assert callable(output_format.load_renderer())


def test_cli_imports_renderers_lazily():
    program = "import sys, annocov.cli; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "annocov.cli.formats" in module_names
    assert {"annocov.render", "annocov.api", "msgspec"}.isdisjoint(module_names)
