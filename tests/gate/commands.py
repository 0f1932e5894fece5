"""Source texts and commands for the tests that run `annocov check` in a repository."""

UNTYPED_SOURCE = "def f(x):\n    return x * 2 + 1\n"
TYPED_SOURCE = "def f(x: int) -> int:\n    return x * 2 + 1\n"
OTHER_UNTYPED_SOURCE = "def fresh(y): ...\n"
NO_MYPY = "--no-verify --no-examples"


def start_branch(project, files):
    """Commit `files` to `main`, and check out the new branch `work`."""
    project.commit(files).run_git("checkout -q -b work")
    return project


def run_check(project, options="", status=1, **run_options):
    """Run `annocov check`, assert its exit `status`, and return the code and path of each finding."""
    findings = project.run_json(f"check {options}", status, **run_options)["findings"]
    return [(finding["code"], finding["path"]) for finding in findings]
