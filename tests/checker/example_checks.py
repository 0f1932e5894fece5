"""A minimal project and a query for the tests that run mypy through the command line."""

ARG_TYPE_PROJECT = {"m.py": '"""\n>>> len(1)\n"""\n'}
NOOP_PLUGIN = "from mypy.plugin import Plugin\ndef plugin(version: str) -> type[Plugin]:\n    return Plugin\n"


def list_finding_codes(project, arguments="examples", status=1):
    return [finding["code"] for finding in project.run_json(arguments, status)["findings"]]
