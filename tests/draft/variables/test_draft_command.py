"""Variables in `annocov draft`."""

SOURCE = """class Lamp:
    def __init__(self, dimmed=False):
        self.dimmed = dimmed
        self.state = None

    def switch(self, is_on=True):
        self.state = is_on
"""


def test_draft_declares_variable_from_drafted_parameter(project):
    project.write({"lamp.py": SOURCE, "other.py": "sizes = [len('a')]\n"})
    variables = project.run_json("draft lamp.py")["variables"]
    assert [(item["name"], item["annotation"]) for item in variables["declared"]] == [("Lamp.state", "bool | None")]
    assert [item["name"] for item in variables["resolved"]] == ["Lamp.dimmed"]
    assert project.read("other.py") == "sizes = [len('a')]\n"


def test_draft_finishes_task_only_with_its_variables(project):
    tasks = "".join(
        f"  - id: {name.upper()}-1\n    paths: [{name}.py]\n    goal: [annotations, variables]\n" for name in "ab"
    )
    function = "def is_ready():\n    return True\n"
    project.write(
        {
            "a.py": f"sizes = [1]\n{function}",
            "b.py": f"sizes = []\n{function}",
            "tasks.yaml": f"version: 1\ntasks:\n{tasks}",
        }
    )
    assert project.run_json("draft")["tasks"] == ["A-1"]


def test_draft_skips_first_annotation_of_enumerated_module(project):
    source = "import re\npattern = re.compile('a')\n"
    user = "from lib import listed\nimport os\nfor value in vars(listed).values():\n    os.member = value\n"
    project.write({"lib/__init__.py": "", "lib/listed.py": source, "lib/plain.py": source, "tests/test_all.py": user})
    variables = project.run_json("draft")["variables"]
    assert [variable["path"] for variable in variables["declared"]] == ["lib/plain.py"]
    assert "enumerates the members" in variables["left"][0]["reason"]
