"""Find the Markdown and reST files that hold examples, but that the settings do not select."""

import re

from annocov.docstrings.models import EXAMPLES_JOB, ExtractionInput
from annocov.project import Project
from annocov.source.tree import PAGE_SUFFIXES
from annocov.source.worktree import load_work_tree

# The code in these shows old versions, or is test data.
_NON_DOCUMENTATION_PATH = re.compile(r"\.|tests?/|(?:change\w*|history|news|release\w*)\.", re.IGNORECASE)


def find_unread_pages(project: Project) -> list[str]:
    """Return the top-level files and directories that have such files, as values for the setting `docs`."""

    def is_unread_page(path: str) -> bool:
        is_page = path.endswith(PAGE_SUFFIXES) and not _NON_DOCUMENTATION_PATH.match(path)
        return is_page and path not in project.tree.blob_ids and project.is_included(path)

    tree = load_work_tree(project.config.root, is_unread_page, ())
    groups_by_path, _ = project.runner.run_job(
        EXAMPLES_JOB, tree, list(tree.blob_ids), lambda _: ExtractionInput(None), lambda _: "page"
    )
    return sorted(
        {
            path.partition("/")[0]
            for path, groups in groups_by_path.items()
            if any(not example.is_other_language for group in groups for example in group.examples)
        }
    )
