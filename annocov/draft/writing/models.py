"""References to types, and the imports that they require."""

from typing import NamedTuple

from annocov.dotted_names import get_root_name


class ImportSpec(NamedTuple):
    """`from module import member`, or `import module` if `member` is empty. `module` is absolute."""

    module: str
    member: str = ""
    alias: str = ""

    @property
    def bound_name(self) -> str:
        return self.alias or self.member or get_root_name(self.module)

    @property
    def prefix(self) -> str:
        """The dotted name by which code refers to the imported object."""
        return self.alias or self.member or self.module

    @property
    def clause(self) -> str:
        """The text after `import`."""
        imported = self.member or self.module
        return f"{imported} as {self.alias}" if self.alias else imported


class TypeReference(NamedTuple):
    """A dotted name for a type, and the import that it requires unless the file already has it."""

    dotted_name: str
    required_import: ImportSpec | None = None


class AnnotationSite(NamedTuple):
    """The function or variable that an annotation belongs to. `name` is qualified by its scope."""

    name: str
    line: int
    type_parameters: tuple[str, ...] = ()


class UnwritableAnnotationError(Exception):
    """A suggestion cannot be written. The message is the reason reported for skipping its slot."""

    def __init__(self, reason: str, consumer: str | None = None) -> None:
        super().__init__(reason)
        self.consumer = consumer


RUNTIME_IMPORT_MODULES = ("typing", "collections.abc")  # all others are imported under `if TYPE_CHECKING:`
FUTURE_IMPORT = ImportSpec("__future__", "annotations")
TYPE_CHECKING_IMPORT = ImportSpec("typing", "TYPE_CHECKING")
PRIVATE_TYPING_IMPORT = ImportSpec("typing", alias="_typing")  # for a file in which no public name is safe
