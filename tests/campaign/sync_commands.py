"""A campaign of five tasks, and the commands that sync it with the mock GitHub server."""

from tests.campaign.github_server import TOKEN

UNTYPED_SOURCE = "def f(x): ...\n"
TYPED_SOURCE = "def f(x: int) -> int: ...\n"
FILES = {f"m{index}.py": UNTYPED_SOURCE for index in range(1, 6)}
FILES["tasks.yaml"] = "# Kept\nversion: 1\ntasks:\n" + "".join(
    f"  - id: B-{index}\n    paths: [m{index}.py]\n" for index in range(1, 6)
)


def run_github_command(project, github, subcommand, status=0, token=TOKEN):
    """Run `tasks SUBCOMMAND` against `github`, and return stdout and stderr, which must not contain `token`."""
    arguments = f"tasks {subcommand} --repo org/lib --issue 1 --api-url {github.api_url}"
    result = project.run(arguments, status, GITHUB_TOKEN=token)
    output = result.stdout + result.stderr
    assert token not in output
    return output


def list_task_states(project):
    return [(task["status"], task["assignee"], task["pr"]) for task in project.run_json("tasks list")["tasks"]]
