"""The search for import errors does linear work on long import chains."""

import cProfile
from types import SimpleNamespace

import pytest

from annocov.verify.rules.breaks_import import find_import_errors
from benchmarks.import_chains import SHAPES, generate_chain


@pytest.mark.parametrize("shape", list(SHAPES))
def test_find_import_errors_makes_linear_number_of_calls(build_project, shape):
    call_counts = []
    for module_count in (2, 50, 200):  # the first run loads tables
        project = build_project(generate_chain(shape, module_count))
        project.scan_files()
        with cProfile.Profile() as profile:
            assert find_import_errors(project, SimpleNamespace(version=(3, 12))) == []
        call_counts.append(sum(entry.callcount for entry in profile.getstats()))
    assert call_counts[2] < 4.3 * call_counts[1]
