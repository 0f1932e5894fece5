"""Generate a project of independent packages, each with one edit whose effect travels through several modules."""

import random
import re
from itertools import count
from textwrap import indent
from typing import NamedTuple

from benchmarks.edit_templates import CARRIERS, CONSUMERS, EDITS, FILLERS, IMPORTS

_ALTERNATIVES_PATTERN = re.compile(r"\[\[(?!\[)(.*?)\|(.*?)\]\]")
_MAX_CARRIER_COUNT = 2
_EXAMPLE_RATIO = 0.15
_REVERSAL_RATIO = 0.15


class GeneratedEdit(NamedTuple):
    """The files of `package` by path, before and after the edit. `templates` names what it was built from."""

    package: str
    templates: list[str]
    base_files: dict[str, str]
    head_files: dict[str, str]


class _PackageBuilder:
    def __init__(self, package: str, rng: random.Random) -> None:
        self._package, self._rng = package, rng
        self._names = (f"{package}_n{index}" for index in count())
        self._titles: list[str] = []
        self._files = {"__init__.py": ""}

    def _expand_template(self, templates: dict[str, str], **values: str) -> tuple[str, str]:
        """Add the other files of a random one of `templates`, and return its code and its expression."""
        title = self._rng.choice(list(templates))
        self._titles.append(title)
        main, *files = self._substitute(templates[title], **values).split("\n--- ")
        for file in files:
            path, _, text = file.partition("\n")
            self._files[path] = f"{text}\n"
        code, _, expression = main.partition("\n=> ")
        return code, expression.strip()

    def _substitute(self, template: str, **values: str) -> str:
        values |= {"package": self._package, "helper": next(self._names)}
        return re.sub(rf"\$({'|'.join(values)})", lambda match: values[match[1]], template)

    def _add_module(self, module: str, *parts: str) -> None:
        """Add `module` with the code in `parts`, and random unrelated statements between them."""
        fillers = (self._substitute(self._rng.choice(FILLERS)) for _ in parts)
        self._files[f"{module}.py"] = "".join(
            f"{part}\n{filler}\n" for part, filler in zip(parts, fillers, strict=True)
        )

    def _import_value(self, module: str, name: str, expression: str) -> tuple[str, str]:
        """Return code that imports `name` from `module`, and `expression` as the importer must write it."""
        code, reference = self._expand_template(IMPORTS, module=module, name=name)
        return code, re.sub(rf"\b{name}\b", lambda _: reference, expression)

    def _add_consumer(self, imports: str, value: str) -> None:
        code, _ = self._expand_template(CONSUMERS, name=next(self._names), value=value)
        if self._rng.random() < _EXAMPLE_RATIO:
            self._titles.append("example")
            imports = imports.replace("from . ", f"from {self._package} ").replace("from .", f"from {self._package}.")
            block = indent(f"{imports}\nresult: int = {value}", "... ").replace("\\\n...", "")
            session = re.sub(r"(?m)^\.\.\. (?!\s|except)", ">>> ", block)
            self._add_module("consumer", f'"""\n{session}\n"""')
        else:
            self._add_module("consumer", imports, code)

    def build_edit(self) -> GeneratedEdit:
        module, name = "source", next(self._names)
        templates = self._rng.choice((CARRIERS, EDITS, EDITS))
        code, expression = self._expand_template(templates, name=name, value='[[1|"a"]]')
        self._add_module(module, code)
        for index in range(self._rng.randint(0, _MAX_CARRIER_COUNT)):
            imports, value = self._import_value(module, name, expression)
            module, name = f"carrier{index}", next(self._names)
            code, expression = self._expand_template(CARRIERS, name=name, value=value)
            self._add_module(module, imports, code)
        self._add_consumer(*self._import_value(module, name, expression))
        groups = (2, 1) if self._rng.random() < _REVERSAL_RATIO else (1, 2)
        return GeneratedEdit(self._package, self._titles, *map(self._select_revision, groups))

    def _select_revision(self, group: int) -> dict[str, str]:
        """Return the files with the first or second of each pair of alternatives, as `group` is 1 or 2."""
        files = ([_ALTERNATIVES_PATTERN.sub(rf"\{group}", text) for text in item] for item in self._files.items())
        return {f"{self._package}/{path}": text for path, text in files if path}


def generate_edits(edit_count: int, rng: random.Random) -> list[GeneratedEdit]:
    return [_PackageBuilder(f"p{index}", rng).build_edit() for index in range(edit_count)]
