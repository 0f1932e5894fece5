"""Time each command against comparable tools: python -m benchmarks.speed [PART]...

The parts are small, report, paddle, examples, gate, draft, task, memory and large.
`python -m benchmarks.speed history CLONE` needs a git clone.
"""

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import corpora
from benchmarks.corpora import (
    commit_all,
    configure_paddle,
    create_temp_copy,
    fetch_corpus,
    get_cache_directory,
    run_annocov,
    run_git,
)
from benchmarks.examples import collect_examples
from benchmarks.timing import Benchmark, Setup, run_benchmarks

# Together they have ten times as many lines as Paddle.
LARGE_LIBRARIES = (
    *("torch==2.13.0", "transformers==5.27.1", "sympy==1.14.0", "pandas==3.1.2", "scipy==1.17.1"),
    *("scikit-learn==1.9.1", "astropy==8.0.3", "statsmodels==0.15.0", corpora.DJANGO),
)
COMMANDS_WITH_MYPY = ("verify", "examples", "check", "baseline", "draft --diff")
COMMANDS_WITHOUT_MYPY = ("lint", "next-task", "tasks list", "tasks board", "tasks sync", "html", "history", "badge")
CAMPAIGN_COMMANDS = (
    *("report", "report", "badge", "lint", "lint", "tasks plan", "tasks list", "tasks board", "tasks sync"),
    *("next-task", "next-task", "history", "html", "examples", "verify", "baseline", "draft --task A-1"),
    *("check --base main", "check --base main --annotations-only"),
)
EDIT_COUNTER = itertools.count()  # makes each edit unique, so that it is never cached


def _make_directory_remover(root: Path, name: str) -> Setup:
    return lambda: shutil.rmtree(root / name, ignore_errors=True)


def _make_cache_remover(root: Path) -> Setup:
    return lambda: shutil.rmtree(get_cache_directory(root), ignore_errors=True)


def _make_source_restorer(source: Path, root: Path) -> Setup:
    """Return a function that restores Paddle's files in `root` from `source`, and clears the cache."""

    def restore_sources() -> None:
        shutil.copytree(source / "paddle", root / "paddle", dirs_exist_ok=True)
        _make_cache_remover(root)()

    return restore_sources


def _make_example_editor(file: Path) -> Setup:
    """Return a function that adds a unique line to an example in `file`, or else appends a unique comment."""
    text = file.read_text()
    head, prompt, tail = text.partition(">>> import")
    indent = head.rpartition("\n")[2]
    return lambda: file.write_text(
        f"{head}>>> edit = {next(EDIT_COUNTER)}\n{indent}{prompt}{tail}"
        if prompt
        else f"{text}# {next(EDIT_COUNTER)}\n"
    )


def _remove_config_files(root: Path) -> Path:
    """Leave only the wheel's sources in `root`, and return `root`."""
    for name in ("pyproject.toml", "mypy.ini"):
        (root / name).unlink(missing_ok=True)
    return root


def measure_small_project() -> None:
    """Time each command on ten files, where startup dominates."""
    with tempfile.TemporaryDirectory() as temp_directory:
        root = Path(temp_directory)
        shutil.copytree(fetch_corpus(corpora.DJANGO) / "django/contrib/messages", root / "messages")
        for file in sorted(root.rglob("*.py"))[10:]:
            file.unlink()
        run_annocov(root, "tasks", "plan")
        commit_all(root)
        _make_example_editor(root / "messages/api.py")()
        pyrefly = Benchmark("pyrefly", "pyrefly coverage report messages", root)
        benchmarks = [
            Benchmark("--help", "annocov --help", root),
            Benchmark("report, cold", "annocov report", root, pyrefly, _make_cache_remover(root)),
            Benchmark("report, warm", "annocov report", root, pyrefly),
            Benchmark("mypy-coverage", "mypy-coverage messages", root, pyrefly),
            mypy := Benchmark("mypy, cold", "mypy messages", root, None, _make_directory_remover(root, ".mypy_cache")),
            *(
                Benchmark(f"{command}, cold", f"annocov {command}", root, mypy, _make_cache_remover(root))
                for command in COMMANDS_WITH_MYPY
            ),
            *(Benchmark(f"{command}, warm", f"annocov {command}", root, pyrefly) for command in COMMANDS_WITHOUT_MYPY),
        ]
        run_benchmarks("10 files", [pyrefly, *benchmarks], round_count=3)


def measure_report() -> None:
    """Time `report` on Paddle. The restored cache was filled by another installation, in another clone."""
    python = corpora.ensure_environment("installed", "pip", *corpora.CONSTRAINT_OPTIONS, str(corpora.REPOSITORY_ROOT))
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--no-deps", "--force-reinstall", corpora.REPOSITORY_ROOT], check=True
    )
    with (
        create_temp_copy(fetch_corpus(corpora.PADDLE)) as pyrefly_root,
        create_temp_copy(_remove_config_files(pyrefly_root)) as root,
        create_temp_copy(pyrefly_root) as clone,
    ):

        def restore_cache() -> None:
            _make_cache_remover(clone)()
            shutil.copytree(get_cache_directory(root), get_cache_directory(clone))

        pyrefly = Benchmark("pyrefly", "pyrefly coverage report paddle", pyrefly_root)
        benchmarks = [
            Benchmark("pyrefly, as a project", "pyrefly coverage report", pyrefly_root, pyrefly),
            Benchmark("report, cold", "annocov report", root, pyrefly, _make_cache_remover(root)),
            Benchmark("report, warm", "annocov report", root, pyrefly),
            Benchmark("report, restored cache", f"{python.with_name('annocov')} report", clone, pyrefly, restore_cache),
            Benchmark(
                "report, one file edited",
                "annocov report",
                root,
                pyrefly,
                _make_example_editor(root / "paddle/tensor/math.py"),
            ),
        ]
        run_benchmarks("Paddle 3.3.1", [pyrefly, *benchmarks], round_count=3)


def measure_commands_without_mypy() -> None:
    """Time other coverage tools, and the commands that do not run mypy, on Paddle."""
    with (
        create_temp_copy(fetch_corpus(corpora.PADDLE)) as root,
        create_temp_copy(_remove_config_files(root)) as campaign_root,
    ):
        run_annocov(campaign_root, "tasks", "plan", "--max-size", "22")
        task_count = len(run_annocov(campaign_root, "tasks", "list")["tasks"])
        commit_all(campaign_root)
        _make_example_editor(campaign_root / "paddle/tensor/math.py")()
        pyrefly = Benchmark("pyrefly", "pyrefly coverage report paddle", root)
        benchmarks = [
            Benchmark("mypy-coverage", "mypy-coverage paddle", root, pyrefly),
            Benchmark(
                "pyright --verifytypes",
                "pyright --verifytypes paddle",
                root.parent,
                pyrefly,
                env={"PYTHONPATH": str(root)},
            ),
            Benchmark("ruff ANN", "ruff check --no-cache --select ANN paddle", root, pyrefly),
            Benchmark("lint, cold", "annocov lint", root, pyrefly),
            Benchmark("report as JSON", "annocov report --format json", root, pyrefly),
            Benchmark("lint, warm", "annocov lint", root, pyrefly),
            Benchmark("badge, warm", "annocov badge", root, pyrefly),
            Benchmark("tasks list, cold", "annocov tasks list", campaign_root, pyrefly),
            Benchmark("next-task, first", "annocov next-task", campaign_root, pyrefly),
            Benchmark(
                "check without mypy",
                "annocov check --base main --no-verify --no-examples",
                campaign_root,
                pyrefly,
            ),
            Benchmark(f"next-task, {task_count:,} tasks, warm", "annocov next-task", campaign_root, pyrefly),
            Benchmark("tasks board, warm", "annocov tasks board", campaign_root, pyrefly),
            Benchmark(
                "html, cold",
                "annocov html --no-cache",
                campaign_root,
                pyrefly,
                _make_directory_remover(campaign_root, "annocov-html"),
            ),
        ]
        run_benchmarks("Paddle 3.3.1", [pyrefly, *benchmarks], round_count=1)


def measure_examples() -> None:
    """Time `examples` on Paddle against mypy on the same examples, extracted to files."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE)) as root, create_temp_copy(root) as mypy_root:
        options = configure_paddle(root)
        (mypy_root / "extracted").mkdir()
        for index, (_, _, example) in enumerate(collect_examples(mypy_root)):
            (mypy_root / f"extracted/example{index}.py").write_text(example.text)
        mypy_options = [
            "--follow-imports=silent",
            f"--python-executable={configure_paddle(mypy_root)[-1]}",
            "-O",
            "json",
        ]
        # A syntax error is a blocking error for mypy, so delete those examples first.
        while (
            process := subprocess.run(
                [corpora.BIN_DIRECTORY / "mypy", "extracted", *mypy_options],
                cwd=mypy_root,
                capture_output=True,
                check=False,
            )
        ).returncode > 1:
            errors = [json.loads(line) for line in (process.stdout + process.stderr).splitlines()]
            for file in {error["file"] for error in errors if error["code"] in (None, "syntax")}:
                (mypy_root / file).unlink()
        edit_library, example_file = (
            _make_example_editor(mypy_root / "paddle/tensor/math.py"),
            mypy_root / "extracted/edited.py",
        )

        def edit_mypy_copy() -> None:
            edit_library()
            example_file.write_text(f"import paddle\nedit = {next(EDIT_COUNTER)}\n")

        mypy_cold = Benchmark(
            "mypy, cold",
            "mypy extracted",
            mypy_root,
            None,
            _make_directory_remover(mypy_root, ".mypy_cache"),
            mypy_options,
        )
        mypy_edited = Benchmark(
            "mypy, one docstring edited", "mypy extracted", mypy_root, None, edit_mypy_copy, mypy_options
        )
        benchmarks = [
            Benchmark("examples, cold", "annocov examples", root, mypy_cold, _make_cache_remover(root), options),
            Benchmark("examples, warm", "annocov examples", root, mypy_cold, options=options),
            Benchmark(
                "examples, one docstring edited",
                "annocov examples",
                root,
                mypy_edited,
                _make_example_editor(root / "paddle/tensor/math.py"),
                options,
            ),
        ]
        run_benchmarks("Paddle 3.3.1", [mypy_cold, mypy_edited, *benchmarks], round_count=2)


def _make_signature_editor(file: Path) -> Setup:
    """Return a function that adds a uniquely named parameter to `inverse` in `file`."""
    text = file.read_text()
    assert "def inverse(x: Tensor, name: str | None = None" in text
    return lambda: file.write_text(
        text.replace(
            "def inverse(x: Tensor, name: str | None = None",
            f"def inverse(x: Tensor, name: str | None = None, more{next(EDIT_COUNTER)}: int = 0",
        )
    )


def measure_gate() -> None:
    """Time `verify` and `check` on Paddle against mypy, with one signature changed."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE)) as root, create_temp_copy(root) as mypy_root:
        options = ["--base", "main", *configure_paddle(root)[1:]]
        mypy_options = [f"--python-executable={configure_paddle(mypy_root)[-1]}"]
        commit_all(root)
        with create_temp_copy(root) as unchanged_root:
            edit_signature, edit_mypy_copy = (
                _make_signature_editor(copy / "paddle/tensor/math.py") for copy in (root, mypy_root)
            )
            edit_signature()
            mypy_cold = Benchmark(
                "mypy, cold",
                "mypy -p paddle",
                mypy_root,
                None,
                _make_directory_remover(mypy_root, ".mypy_cache"),
                mypy_options,
            )
            benchmarks = [
                Benchmark(
                    "mypy, signature edited", "mypy -p paddle", mypy_root, mypy_cold, edit_mypy_copy, mypy_options
                ),
                Benchmark("verify, cold", "annocov verify", root, mypy_cold, _make_cache_remover(root), options[2:]),
                Benchmark("check, cold", "annocov check", root, mypy_cold, _make_cache_remover(root), options),
                Benchmark("check, signature edited", "annocov check", root, mypy_cold, edit_signature, options),
                Benchmark("check, repeated", "annocov check", root, mypy_cold, options=options),
                Benchmark(
                    "check, no change, cold",
                    "annocov check",
                    unchanged_root,
                    mypy_cold,
                    _make_cache_remover(unchanged_root),
                    options,
                ),
            ]
            run_benchmarks("Paddle 3.3.1", [mypy_cold, *benchmarks], round_count=1)


def measure_draft() -> None:
    """Time `draft` against `pyrefly infer`. Both modify the sources, so each run first restores them."""
    source = fetch_corpus(corpora.PADDLE_BEFORE)
    with (
        create_temp_copy(source) as root,
        create_temp_copy(source) as pyrefly_root,
        create_temp_copy(source) as unconfigured_root,
    ):
        python_options = ["--python", corpora.ensure_environment("paddle", *corpora.PADDLE_DEPENDENCIES)]
        pyrefly = Benchmark(
            "pyrefly infer", "pyrefly infer paddle", pyrefly_root, None, _make_source_restorer(source, pyrefly_root)
        )
        unconfigured_pyrefly = Benchmark(
            "pyrefly infer, no pyproject.toml",
            pyrefly.command,
            _remove_config_files(unconfigured_root),
            None,
            _make_source_restorer(source, unconfigured_root),
        )
        draft = Benchmark(
            "draft, cold", "annocov draft", root, pyrefly, _make_source_restorer(source, root), python_options
        )
        for benchmark in (unconfigured_pyrefly, *(pyrefly, draft) * 3):
            benchmark.run_once()
            print(f"{benchmark.label}: {benchmark.durations[-1]:.0f} s", flush=True)


def measure_memory() -> None:
    """Measure one cold run of each command on typed Paddle. The gate checks the draft, which affects all files."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE)) as root:
        options = configure_paddle(root)[1:]
        commit_all(root)
        mypy = Benchmark("mypy", "mypy -p paddle", root, options=[f"--python-executable={options[-1]}"])
        for benchmark in (
            mypy,
            Benchmark("verify", "annocov verify", root, mypy, _make_cache_remover(root), options),
            Benchmark("draft", "annocov draft", root, mypy, _make_cache_remover(root), options),
            Benchmark("check", "annocov check --base main", root, mypy, _make_cache_remover(root), options),
        ):
            benchmark.run_once()
            print(
                f"{benchmark.label}: {benchmark.peak_mib:,.0f} MiB, {benchmark.peak_mib / mypy.peak_mib:.2f}",
                flush=True,
            )


def measure_tasks() -> None:
    """Time `draft` and then `check` on every 50th task. Both start with the cache from the first task."""
    source = fetch_corpus(corpora.PADDLE_BEFORE)
    with create_temp_copy(source) as root, tempfile.TemporaryDirectory() as saved_cache:
        python_options = ["--python", str(corpora.ensure_environment("paddle", *corpora.PADDLE_DEPENDENCIES))]
        run_annocov(root, "tasks", "plan", "--scope", "exported")
        first_id, *other_ids = (task["id"] for task in run_annocov(root, "tasks", "list")["tasks"][::50])
        commit_all(root)
        for command in (f"draft --task {first_id}", "check --base main"):
            Benchmark(command, f"annocov {command}", root, options=python_options).run_once()
        shutil.copytree(get_cache_directory(root), saved_cache, dirs_exist_ok=True)

        def restore_cache() -> None:
            _make_cache_remover(root)()
            shutil.copytree(saved_cache, get_cache_directory(root))

        for task_id in other_ids:
            run_git(root, "checkout", "-q", ".")
            draft = Benchmark("draft", f"annocov draft --task {task_id}", root, None, restore_cache, python_options)
            check = Benchmark("check", "annocov check --base main", root, None, restore_cache, python_options)
            for benchmark in (draft, check):
                benchmark.run_once()
            (draft_time,), (check_time,) = draft.durations, check.durations
            print(
                f"{task_id}: draft {draft_time:.1f} s, check {check_time:.1f} s: {draft_time / check_time:.2f}",
                flush=True,
            )


def measure_large_project() -> None:
    """Run `CAMPAIGN_COMMANDS` in order on all `LARGE_LIBRARIES` together, with a shared cache."""
    with tempfile.TemporaryDirectory() as temp_directory:
        root = Path(temp_directory)
        for requirement in LARGE_LIBRARIES:
            shutil.copytree(fetch_corpus(requirement), root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
        line_count = sum(file.read_bytes().count(b"\n") for file in root.rglob("*.py*"))
        print(f"{line_count:,} lines")
        commit_all(root)
        for command in ("pyrefly coverage report", *(f"annocov {arguments}" for arguments in CAMPAIGN_COMMANDS)):
            (benchmark := Benchmark(command, command, root)).run_once()
            print(f"{command}: {benchmark.durations[0]:.1f} s, {benchmark.peak_mib:,.0f} MiB", flush=True)


def measure_history(clone: str) -> None:
    """Compare the last 50 monthly points of `history` with a report on each commit of `clone`, and time both."""
    with tempfile.TemporaryDirectory() as temp_directory:
        root = Path(temp_directory)
        run_git(root, "clone", "-q", "--shared", str(Path(clone).resolve()), ".")
        points = run_annocov(root, "history", "--since", "5 years")["points"][-50:]
        history = Benchmark("history", f"annocov history --no-cache --since {points[0]['date']}", root)
        history.run_once()
        report, equal_count = Benchmark("report", "annocov report --no-cache", root), 0
        for point in points:
            run_git(root, "checkout", "-q", point["commit"])
            report.run_once()
            equal_count += run_annocov(root, "report")["summary"].items() <= point.items()
        print(
            f"{equal_count} of {len(points)} points equal a report. history took {history.durations[0]:.1f} s,", end=" "
        )
        print(f"the cold reports {sum(report.durations):.1f} s: {history.durations[0] / sum(report.durations):.2f}")


PARTS = {
    "small": measure_small_project,
    "report": measure_report,
    "paddle": measure_commands_without_mypy,
    "examples": measure_examples,
    "gate": measure_gate,
    "draft": measure_draft,
    "task": measure_tasks,
    "memory": measure_memory,
    "large": measure_large_project,
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["history"]:
        measure_history(sys.argv[2])
    for part_name, run_part in PARTS.items():
        if part_name in sys.argv or len(sys.argv) == 1:
            run_part()
