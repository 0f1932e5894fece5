"""Suggest the command to run next on a project."""

from contextlib import suppress
from pathlib import Path

from annocov.api.commands import format_command
from annocov.api.session import Session
from annocov.coverage.models import Counts

CI_GATE_STEP = "run `annocov check` in CI, so that no change makes the typing worse."
_CI_FILE_GLOBS = (
    ".github/workflows/*.y*ml",
    ".gitlab-ci.yml",
    ".pre-commit-config.yaml",
    ".ci/*",
    "tox.ini",
    "noxfile.py",
)
_DRAFT_RATIO_THRESHOLD = 0.2  # of filled slots; below it, `draft` comes before everything else
_MIN_CAMPAIGN_GAP_COUNT = 30


def needs_ci_gate(root: Path) -> bool:
    """Return whether `root` is in a git repository, none of whose common CI files mentions annocov."""
    git_root = next((directory for directory in (root, *root.parents) if (directory / ".git").exists()), None)
    if git_root is None:
        return False
    for file in (path for pattern in _CI_FILE_GLOBS for path in git_root.glob(pattern)):
        with suppress(OSError):
            if file.is_file() and b"annocov" in file.read_bytes():
                return False
    return True


def _is_mostly_untyped(total: Counts) -> bool:
    return total.filled < _DRAFT_RATIO_THRESHOLD * total.slots


def _suggest_task_step(session: Session) -> str | None:
    statuses = {state.status for state in session.campaign.select_tasks()} if session.campaign else set()
    if "open" in statuses:
        return "`annocov next-task` shows the most useful open task."
    if statuses & {"claimed", "review"}:
        return "`annocov tasks list` shows who is working on the remaining tasks."
    return None


def list_annotation_steps(session: Session, total: Counts) -> list[str]:
    """Return the next steps, best first, for a project that has unannotated functions or variables."""
    if step := _suggest_task_step(session):
        return [step]
    draft_step = f"`{format_command(session, 'draft')}` writes the annotations that it can infer."
    report_step = f"`{format_command(session, 'report --show-missing')}` lists what is left to annotate."
    if _is_mostly_untyped(total) or not total.gaps:
        return [draft_step, report_step]
    if session.campaign or total.gaps >= _MIN_CAMPAIGN_GAP_COUNT:
        return ["`annocov tasks plan` splits the remaining work into tasks.", report_step]
    return [report_step, draft_step]


def suggest_report_step(session: Session, total: Counts) -> str | None:
    """Return the next step after `report`, which knows nothing of mypy's errors."""
    if not (total.functions or total.variables):
        return None
    if not (total.gaps or total.missing_variables):
        return _suggest_task_step(session) or "`annocov status` shows whether you can ship py.typed."
    if not (session.campaign or _is_mostly_untyped(total)) and total.gaps and needs_ci_gate(session.root):
        return CI_GATE_STEP
    return list_annotation_steps(session, total)[0]
