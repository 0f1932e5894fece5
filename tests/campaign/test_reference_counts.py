"""Test the count of files that reference a symbol."""

import pytest

from annocov.campaign.reference_counts import ReferenceCounter

LIBRARY = {
    "p/__init__.py": "",
    "p/api.py": "",
    "p/q/__init__.py": "",
    "p/q/m.py": "class A:\n def run(self): ...\ndef f(): ...\nimport p.q.m\np.q.m.A",
}


@pytest.mark.parametrize(
    ("files", "expected_count"),
    [
        ({}, 0),
        ({"u.py": "from p.q.m import A", "p/v.py": "from .q.m import A as B"}, 2),
        ({"u.py": "import p.q.m\np.q.m.A.run(1)"}, 1),
        ({"u.py": "from p.q import m as n\ndef g():\n return n.A()"}, 1),
        ({"u.py": "def g():\n from p.q.m import A"}, 1),
        ({"p/api.py": "from p.q.m import A as B", "u.py": "from p import api\napi.B"}, 2),
        ({"u.py": "import other\nfrom p.q import m\nm.f(other.A)"}, 0),
    ],
)
def test_count_referencing_files_excludes_defining_file(build_project, files, expected_count):
    counter = ReferenceCounter(build_project(LIBRARY | files))
    assert counter.count_referencing_files([("p/q/m.py", "A.run"), ("gone.py", "A")]) == expected_count
