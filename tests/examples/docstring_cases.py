"""Put all cases of a data file into one project, so that one mypy run checks them.

The main text of a case becomes the docstring of a module of its own. The case `shared` is not a test: its main text is
the code below each of those docstrings, and its files belong to the project.
"""

from tests.data_cases import load_cases


def build_module(docstring, code=""):
    """Return a module whose docstring starts on line 2."""
    return f'"""\n{docstring.removesuffix("\n")}\n"""\n{code}'


class DocstringCases:
    def __init__(self, file_name):
        self.cases = load_cases(__file__, file_name)
        self._shared = self.cases.pop("shared")

    def get_main_path(self, name):
        return f"pkg/{name}.py"

    def build_files(self):
        files = dict(self._shared.files)
        for name, case in self.cases.items():
            assert files.keys().isdisjoint(case.files), f"case {name} repeats a path"
            files |= case.files
            if case.source:
                files[self.get_main_path(name)] = build_module(case.source, self._shared.source)
        return files

    def list_expected(self, name):
        """Return the path, line, column and text of each `# E:` comment of the case `name`."""
        return sorted(
            (path, line, column, text) if path else (self.get_main_path(name), line + 1, column, text)
            for path, line, column, text in self.cases[name].expected_findings
        )

    def select_findings(self, name, findings):
        paths = {self.get_main_path(name), *self.cases[name].files}
        return [finding for finding in findings if finding["path"] in paths]

    def list_actual(self, name, findings, field="code"):
        """Return the path, line, column and `field` of those `findings` that are in the case `name`."""
        return sorted(
            (finding["path"], finding["line"], finding["column"], finding[field])
            for finding in self.select_findings(name, findings)
        )
