"""Check one state of the library and many example modules in a single mypy run."""

import gc
import os
import re
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from annocov.checker import codes, messages
from annocov.checker.columns import convert_columns
from annocov.checker.context import MIN_TARGET_VERSION, BuildTarget, MypyContext
from annocov.checker.diagnostics import Diagnostic
from annocov.checker.library_errors import LibraryErrors, drop_ignored_errors, map_to_source
from annocov.checker.process import MypyInvocation, MypyOutput, run_mypy
from annocov.checker.settings_file import CONFIG_DIRECTORY_VARIABLE, ROOT_VARIABLE, write_mypy_settings
from annocov.checker.shadow_tree import ShadowTree
from annocov.checker.stdlib_cache import share_stdlib_cache
from annocov.checker.stripped_source import ANY_MODULE_STUB
from annocov.checker.workspace import LazyFile
from annocov.errors import AnnocovError
from annocov.findings import FileIssue
from annocov.jobs.progress import track_progress
from annocov.jobs.worker import get_cpu_count
from annocov.project import Project
from annocov.source.paths import to_relative_path
from annocov.source.text import decode_text
from annocov.source.tree import PYTHON_SUFFIXES, UnreadableFileError, compute_blob_id

_EXAMPLE_PREFIX = "_annocov_example_"
_EXAMPLE_MODULE_PATTERN = re.compile(rf"{_EXAMPLE_PREFIX}\w+\.?")
_LIBRARY, _EXAMPLES = "library", "examples"  # subdirectories of the workspace
_FLAGS = (
    "--explicit-package-bases",
    "--namespace-packages",
    "--follow-imports=silent",
    "--no-install-types",
    "--no-warn-unused-configs",
    "--warn-unused-ignores",
)
# These select files, and so do not affect the cache of the standard library.
_FILE_OPTIONS = ("files", "packages", "modules", "exclude", "mypy_path", "cache_dir")
_MAX_RUN_COUNT = 50
_NATIVE_PARSER_RELEASE = (2, 4)  # the first mypy that uses its native parser by default
_MODULES_PER_WORKER, _MAX_WORKER_COUNT = 250, 4

type DiagnosticsByText = dict[str, list[Diagnostic]]


class FileOutput(NamedTuple):
    diagnostics: list[Diagnostic]
    notes: list[tuple[int, str]]


def _clean_message(text: str) -> str:
    """Remove the names and line numbers of generated modules from `text`."""
    return messages.strip_line_references(_EXAMPLE_MODULE_PATTERN.sub("", text))


def _find_blockers(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    return [error for error in diagnostics if error.code == codes.SYNTAX] or diagnostics[-1:]


def _get_cache_name(target: BuildTarget | None) -> str:
    return "-".join(filter(None, ("mypy", target.platform, target.python_version))) if target else "mypy-default"


def is_cache_cold(context: MypyContext) -> bool:
    """Return whether mypy has no cache for the default target yet."""
    return not (context.workspace.directory / _get_cache_name(None)).exists()


class MypyBuild:
    """Runs mypy on one state of the library. mypy's cache decides what is stale."""

    def __init__(
        self,
        context: MypyContext,
        project: Project,
        verified_paths: Collection[str] = (),
        cached_diagnostics: Mapping[str, list[Diagnostic]] | None = None,
    ) -> None:
        """Also report the errors of `verified_paths`; those in `cached_diagnostics` are not checked again."""
        self._cached_diagnostics = cached_diagnostics or {}
        self.verified_paths = verified_paths
        self.environment = context.environment
        self.warnings = list(context.warnings)
        self.blocked_files: list[FileIssue] = []  # library files with blocking errors, treated as `Any`
        self._context = context
        self._project = project
        self._directory = context.workspace.directory
        self._shadow_tree = ShadowTree(project)
        self._sources = self._shadow_tree.get_shadow_paths(set(verified_paths) - self._cached_diagnostics.keys())
        self._library_diagnostics: dict[str, list[Diagnostic]] = {}
        self._test_paths: dict[str, str] = {}  # by shadow path
        self.test_outputs: dict[str, FileOutput] = {}  # by project path
        self._stubbed_files: list[str] = []
        self._new_module_count = 0
        self._settings_file = write_mypy_settings(
            context.settings.with_followed_imports(project.resolver.modules), self._directory
        )
        self._settings_name = to_relative_path(context.settings.file or project.config.root, project.config.root)
        # Plugins expect to run in the root, but mypy also reads the modules in its working directory.
        self._root = context.base_root or project.config.root
        # A plain path, so that the workspace's files are not recorded as inputs of cached results.
        self._cwd = Path(self._directory if "." in self._shadow_tree.stdlib_roots else self._root)

    def add_test_copies(self, texts: Mapping[str, str]) -> None:
        """Also check a copy of each test file in `texts`. No module imports it, so it cannot affect other results."""
        self._test_paths = {self._shadow_tree.add_copy(path, text): path for path, text in texts.items()}

    def start(
        self, module_texts: Collection[str] = (), target: BuildTarget | None = None, keep_previous_modules: bool = True
    ) -> Future[DiagnosticsByText]:
        """Start mypy on `module_texts` and the verified files. The future gives the diagnostics of each text."""
        if not (module_texts or self._sources or self._test_paths):
            future: Future[DiagnosticsByText] = Future()
            future.set_result({})
            return future
        names, files = {}, {}
        for text in module_texts:
            blob_id = compute_blob_id(text.encode())
            names[text] = f"{_EXAMPLE_PREFIX}{blob_id[:16]}.py"
            files[names[text]] = LazyFile(blob_id, text.encode)
        workspace = self._context.workspace
        workspace.sync_files(_LIBRARY, self._shadow_tree.files)
        if files:
            self._new_module_count = workspace.sync_files(_EXAMPLES, files, not keep_previous_modules)

        def check_modules() -> DiagnosticsByText:
            errors = self._run_with_optional_tests(list(files), target)
            return {
                text: [messages.rewrite_diagnostic(error, _clean_message) for error in errors.get(name, ())]
                for text, name in names.items()
            }

        return self._context.executor.submit(check_modules)

    def wait_for(self, future: Future[DiagnosticsByText]) -> DiagnosticsByText:
        """Return the result of `future`. While mypy runs, show progress and free memory for it."""
        if future.done():
            return future.result()
        gc.collect()  # an earlier project state holds reference cycles
        self._project.runner.stop_idle_workers()
        with track_progress("Running mypy", None, self._project.runner.show_progress):
            return future.result()

    def collect_library_errors(self) -> LibraryErrors:
        """Return the errors in the verified files. Call this after `wait_for`."""
        project, sources, settings = self._project, self._shadow_tree.stripped_sources, self._context.settings
        paths = [
            self._shadow_tree.source_paths[path] for path in self._shadow_tree.get_shadow_paths(self.verified_paths)
        ]
        suppressed = [
            FileIssue(path, "this comment silences mypy, so the whole file is not verified", line)
            for path in paths
            if path in sources and (line := sources[path].module_ignore_line or sources[path].ignore_errors_line)
        ]
        blocked = [issue.path for issue in self.blocked_files if issue.path in project.resolver.modules_by_path]
        checked = set(paths) - {issue.path for issue in suppressed} - set(blocked)
        # Examples need --warn-unused-ignores; apply it to the library only if its settings do.
        warns_unused = settings.is_enabled("warn_unused_ignores") or settings.is_enabled("strict")
        diagnostics = {}
        for path in sorted(checked):
            if path in self._cached_diagnostics:
                diagnostics[path] = self._cached_diagnostics[path]
            elif errors := self._library_diagnostics.get(path):
                reported = [error for error in errors if warns_unused or error.code != codes.UNUSED_IGNORE]
                source = project.get_line_index(path)
                cleaned = [messages.rewrite_diagnostic(error, _clean_message) for error in reported]
                diagnostics[path] = drop_ignored_errors(source, map_to_source(source, sources[path], cleaned))
        any_modules = [
            path for path in project.resolver.modules_by_path if path not in sources or sources[path].module_ignore_line
        ]
        options = {
            path: sources[path].inline_options
            for path in sorted(checked & sources.keys())
            if sources[path].inline_options
        }
        return LibraryErrors(
            diagnostics, sorted(checked), suppressed, self.blocked_files, any_modules + blocked, options
        )

    def _get_shadow_path(self, reported_path: str) -> str:
        return to_relative_path(self._cwd / reported_path, self._directory / _LIBRARY)

    def _get_source_path(self, reported_path: str) -> str | None:
        """Return the project path for a path in mypy's output."""
        return self._shadow_tree.source_paths.get(self._get_shadow_path(reported_path))

    def _run_with_optional_tests(self, names: list[str], target: BuildTarget | None) -> dict[str, list[Diagnostic]]:
        """Run mypy, and again without the tests if it fails, as when it crashes on a package that only they import."""
        try:
            return self._run_until_unblocked(names, target)
        except AnnocovError as error:
            if not self._test_paths:
                raise
            message = f"no test is used as evidence, since mypy fails on the tests: {str(error).splitlines()[-1]}"
        warning, self._test_paths = FileIssue(min(self._test_paths.values()), message), {}
        diagnostics = self._run_until_unblocked(names, target) if names or self._sources else {}
        self.warnings.append(warning)
        return diagnostics

    def _run_until_unblocked(self, names: list[str], target: BuildTarget | None) -> dict[str, list[Diagnostic]]:
        """Rerun mypy without each file that has a blocking error. Such an example reports only that error."""
        blocked: dict[str, list[Diagnostic]] = {}
        for _ in range(_MAX_RUN_COUNT):
            output = self._run_once([name for name in names if name not in blocked], target)
            if output.blocking_file is None:
                self._library_diagnostics = {
                    path: errors for file, errors in output.diagnostics.items() if (path := self._get_source_path(file))
                }
                self.test_outputs = {
                    path: FileOutput(output.diagnostics.get(file, []), output.notes.get(file, []))
                    for file in sorted({*output.diagnostics, *output.notes})
                    if (path := self._test_paths.get(self._get_shadow_path(file)))
                }
                return {Path(file).name: errors for file, errors in output.diagnostics.items()} | blocked
            blockers = _find_blockers(output.diagnostics[output.blocking_file])
            if (name := Path(output.blocking_file).name) in names:
                blocked[name] = blockers
            elif not self._test_paths.pop(self._get_shadow_path(output.blocking_file), None):
                self._replace_with_any_stub(output.blocking_file, blockers[0])
            if len(blocked) == len(names) and not (self._sources or self._test_paths):
                return blocked
        raise AnnocovError(
            f"{_MAX_RUN_COUNT} mypy runs were blocked, last by {output.blocking_file}: {blockers[-1].message}"
        )

    def _replace_with_any_stub(self, reported_path: str, blocker: Diagnostic) -> None:
        """Make later runs treat `reported_path` as `Any`, or raise if that cannot remove `blocker`."""
        file = os.path.normpath(self._cwd / reported_path)
        if file in self._stubbed_files or blocker.span.line < 1 or not file.endswith(PYTHON_SUFFIXES):
            name = self._settings_name if Path(file) == self._settings_file else reported_path
            hint = f"\n{self._context.mypy.plugin_hint}" if messages.is_plugin_error(blocker.message) else ""
            raise AnnocovError(f"mypy could not run: {name}: {blocker.message}{hint}")
        self._stubbed_files += sorted({file, reported_path})
        path = self._get_source_path(reported_path)
        message = (
            f"has a blocking error ({blocker.message}), so it is not verified, "
            "and code that uses it is not fully checked"
        )
        self.blocked_files.append(FileIssue(path or file, message))

    def _run_once(self, names: list[str], target: BuildTarget | None) -> MypyOutput:
        context = self._context
        # mypy's cache does not detect that an untyped package was installed or removed.
        fingerprint = context.mypy.version, context.mypy.is_external, context.environment.site_packages_entries
        files = [f"{self._directory / _EXAMPLES}{os.sep}{name}" for name in names]
        files += [f"{self._directory / _LIBRARY}{os.sep}{path}" for path in (*self._sources, *self._test_paths)]
        with context.workspace.open_mypy_cache(_get_cache_name(target), fingerprint) as cache:
            flags = [
                f"--cache-dir={cache if context.is_incremental else os.devnull}",
                *self._build_flags(target or BuildTarget()),
            ]
            invocation = self._build_invocation([*flags, *files])
            worker_count = self._choose_worker_count(len(names), cache.exists())
            with self._share_stdlib_cache(cache, target):
                output = self._try_run_parallel(invocation, worker_count) if worker_count > 1 else None
                is_native_parser = output is not None or self._is_native_parser_enabled()  # workers imply it
                output = output or run_mypy(invocation, context.executor)
        self.warnings = [*self._context.warnings] + [
            FileIssue(self._settings_name, f"mypy ignored a setting: {warning}") for warning in output.settings_warnings
        ]
        for file, errors in output.diagnostics.items():
            with suppress(OSError, UnreadableFileError):  # a blocking error may be about an unreadable file
                errors[:] = convert_columns(decode_text((self._cwd / file).read_bytes()), errors, is_native_parser)
        return output

    def _is_native_parser_enabled(self) -> bool:
        settings = self._context.settings
        if "native_parser" in settings.options:
            return settings.is_enabled("native_parser")
        if "no_native_parser" in settings.options:
            return not settings.is_enabled("no_native_parser")
        return tuple(map(int, re.findall(r"\d+", self._context.mypy.version))) >= _NATIVE_PARSER_RELEASE

    def _share_stdlib_cache(self, directory: Path, target: BuildTarget | None) -> AbstractContextManager[None]:
        """Share a new cache in `directory` with other projects, unless plugins could change what mypy stores."""
        context, cache = self._context, self._project.runner.cache
        if (
            directory.exists()
            or not (context.is_incremental and cache.directory)
            or "plugins" in context.settings.options
        ):
            return nullcontext()
        options = sorted(context.settings.drop_options(*_FILE_OPTIONS).options.items())
        key = f"stdlib {context.mypy.version} {context.python_version} {target!r} {options}"
        return share_stdlib_cache(cache, key, directory, self._project.resolver.modules)

    def _choose_worker_count(self, module_count: int, has_cache: bool) -> int:
        """Return a worker count. Workers save a third on new examples; on the library they mostly add memory."""
        context = self._context
        if not context.can_use_workers or (self._sources and not context.prefers_workers):
            return 0
        if has_cache and not context.prefers_workers:
            module_count = min(module_count, self._new_module_count)
        return min(get_cpu_count(), module_count // _MODULES_PER_WORKER, _MAX_WORKER_COUNT)

    def _try_run_parallel(self, invocation: MypyInvocation, worker_count: int) -> MypyOutput | None:
        """Run mypy with workers. Return None on failure, as when they take three seconds to start."""
        env = dict(invocation.env)
        if self._cwd != self._directory:  # keep the modules of the original working directory visible
            env["MYPYPATH"] += f"{os.pathsep}{self._cwd}"
        arguments = [f"--num-workers={worker_count}", *invocation.arguments]
        with suppress(AnnocovError):
            parallel = replace(invocation, arguments=arguments, cwd=self._directory, env=env)
            output = run_mypy(parallel, self._context.executor)
            return None if output.blocking_file else output
        return None

    def _build_flags(self, target: BuildTarget) -> list[str]:
        environment = self._context.environment
        python = environment.executable
        if self._context.mypy.is_external:
            # Given its own `sys.executable`, mypy would search the import path that the launcher restricted.
            python = os.path.join(Path(python).parent, os.curdir, Path(python).name)  # noqa: PTH118 - keeps the dot
        flags = [*_FLAGS, f"--python-executable={python}"]
        if target.python_version:
            flags.append(f"--python-version={target.python_version}")
        elif environment.version >= MIN_TARGET_VERSION and "python_version" not in self._context.settings.options:
            flags.append("--python-version={}.{}".format(*environment.version))
        if target.platform:
            flags.append(f"--platform={target.platform}")
        stub_file = self._directory / "unknown.pyi"
        if self._stubbed_files:
            stub_file.write_bytes(ANY_MODULE_STUB)
        for file in self._stubbed_files:
            flags += ["--shadow-file", file, str(stub_file)]
        return flags

    def _build_invocation(self, arguments: list[str]) -> MypyInvocation:
        settings, installed = self._context.settings, self._context.environment.search_path
        root, has_plugins = self._project.config.root, "plugins" in settings.options
        source_roots = [path for path in self._shadow_tree.get_source_roots(root) if path not in installed]
        search_path = [str(self._directory / _EXAMPLES), str(self._directory / _LIBRARY), *source_roots]
        if user_mypy_path := os.environ.get("MYPYPATH"):
            search_path.append(user_mypy_path)
        env = {"MYPYPATH": os.pathsep.join(search_path), ROOT_VARIABLE: str(root)}
        if settings.file:
            env[CONFIG_DIRECTORY_VARIABLE] = str(settings.file.parent)
        return MypyInvocation(
            arguments,
            mypy=self._context.mypy,
            arguments_file=self._directory / "arguments",
            settings_file=self._settings_file,
            settings_display_name=self._settings_name,
            cwd=self._cwd,
            env=env,
            root=root,
            installed_directories=installed if has_plugins or self._context.mypy.is_external else [],
            project_directories=self._shadow_tree.get_source_roots(self._root) if has_plugins else [],
        )
