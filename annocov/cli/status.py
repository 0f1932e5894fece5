"""`annocov status`."""

from annocov.cli import options
from annocov.cli.output import exit_command, open_session, write_output
lazy from annocov.api.status import check_status
lazy from annocov.render.status import render_status_json, render_status_text


def run_status_command(
    paths: options.Paths = None,
    scope: options.Scope = None,
    strict: options.Strict = None,
    mypy_config: options.MypyConfig = None,
    python: options.Python = None,
    output_format: options.TextOrJson = "text",
    exit_zero: options.ExitZero = False,
    no_cache: options.NoCache = False,
) -> None:
    """Show whether the library is ready to ship py.typed, and what to do next."""
    overrides = options.build_mypy_overrides(None, mypy_config, python)
    with open_session(paths, no_cache, scope=scope, strict=strict, **overrides) as session:
        result = check_status(session)
    write_output(render_status_json(result) if output_format == "json" else render_status_text(result))
    exit_command(warnings=result.warnings, failed=not (result.ready or exit_zero))
