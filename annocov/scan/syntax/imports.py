"""Parse import statements."""

from typing import NamedTuple

import libcst as cst

from annocov.dotted_names import get_root_name
from annocov.scan.syntax.nodes import get_dotted_name

type ImportNode = cst.Import | cst.ImportFrom | cst.LazyImport | cst.LazyImportFrom

LAZY_IMPORT_NODE_TYPES = (cst.LazyImport, cst.LazyImportFrom)
IMPORT_NODE_TYPES = (cst.Import, cst.ImportFrom, *LAZY_IMPORT_NODE_TYPES)


class ParsedImport(NamedTuple):
    """A name bound by an import. `module` keeps its leading dots; `member` is empty for `import m`."""

    name: str
    module: str
    member: str
    is_reexported: bool
    fullname: str


def parse_import(node: ImportNode) -> list[ParsedImport]:
    from_module = None
    if isinstance(node, (cst.ImportFrom, cst.LazyImportFrom)):
        from_module = "." * len(node.relative) + ((node.module and get_dotted_name(node.module)) or "")
    if isinstance(node.names, cst.ImportStar):
        return [ParsedImport("*", from_module or "", "*", True, from_module or "")]
    imports = []
    for alias in node.names:
        name = get_dotted_name(alias.name) or ""
        as_name = get_dotted_name(alias.asname.name) if alias.asname else None
        if from_module is None:
            module = name if as_name else get_root_name(name)
            imports.append(ParsedImport(as_name or module, module, "", as_name == name, name))
        else:
            imports.append(ParsedImport(as_name or name, from_module, name, as_name == name, f"{from_module}.{name}"))
    return imports
