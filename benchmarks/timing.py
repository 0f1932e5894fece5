"""Time commands in interleaved rounds, and sample the memory of their process trees."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from tabulate import tabulate

from benchmarks.corpora import BIN_DIRECTORY, get_cache_directory

_SAMPLING_INTERVAL_SECONDS = 0.2  # more frequent samples would distort the times

type Setup = Callable[[], object]


@dataclass(eq=False)
class Benchmark:
    """A command and its measurements. `setup` runs before each run. Times are divided by `reference`'s, per round."""

    label: str
    command: str
    root: Path
    reference: Benchmark | None = None
    setup: Setup = lambda: None
    options: Sequence[object] = ()
    env: dict[str, str] = field(default_factory=dict)
    durations: list[float] = field(default_factory=list)
    peak_mib: float = 0

    def run_once(self) -> None:
        """Run the command, and record its duration in seconds and its peak memory."""
        self.setup()
        self.peak_mib = 0.0
        executable, *arguments = self.command.split()
        start = time.perf_counter()
        process = subprocess.Popen(
            [BIN_DIRECTORY / executable, *arguments, *map(str, self.options)],
            cwd=self.root,
            env=os.environ | {"ANNOCOV_CACHE_DIR": str(get_cache_directory(self.root))} | self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SAMPLING_INTERVAL_SECONDS)
            with suppress(psutil.Error):
                process_tree = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                self.peak_mib = max(self.peak_mib, sum(member.memory_info().rss for member in process_tree) / 2**20)
        self.durations.append(time.perf_counter() - start)
        if process.returncode > 1:
            raise SystemExit(f"{self.command} failed in {self.root}")

    def format_row(self) -> list[str]:
        ratio_cells = ["", ""]
        if reference := self.reference:
            time_ratio = statistics.median(
                duration / reference_duration
                for duration, reference_duration in zip(self.durations, reference.durations, strict=True)
            )
            ratio_cells = [reference.label, f"{time_ratio:.2f}"]
        return [self.label, f"{statistics.median(self.durations):.2f}", f"{self.peak_mib:,.0f}", *ratio_cells]


def run_benchmarks(title: str, benchmarks: Sequence[Benchmark], round_count: int) -> None:
    """Time `benchmarks` for `round_count` rounds, and print a table. A warm one must follow a cold one."""
    for benchmark in list(benchmarks) * round_count:
        benchmark.run_once()
    headers = [title, "Seconds", "Peak MiB", "Against", "Time ratio"]
    print(
        tabulate([benchmark.format_row() for benchmark in benchmarks], headers, "github", disable_numparse=True),
        end="\n\n",
        flush=True,
    )
