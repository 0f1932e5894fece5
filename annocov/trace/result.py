"""Define the result of `annocov trace`."""

from msgspec import Struct


class TraceResult(Struct, frozen=True):
    """The outcome of a traced run. `exit_code` is the command's, or -N if signal N killed it."""

    exit_code: int
    is_written: bool
    function_count: int
    traced_count: int  # the functions that ran in this run
    merged_count: int | None  # the functions in the trace, if this run was added to earlier ones
    has_started_recorder: bool
    unsupported_versions: list[str]  # of the interpreters that are too old
    copies: dict[str, str]  # the file of each measured top-level module that was imported from elsewhere
    changed_paths: list[str]  # edited during the run, and so not recorded
