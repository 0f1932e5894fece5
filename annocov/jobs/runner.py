"""Run a job on many files, using cached results or else all cores."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import msgpack

from annocov.findings import FileIssue
from annocov.jobs.cache import Cache
from annocov.jobs.pool import WorkerPool
from annocov.jobs.progress import track_progress
from annocov.jobs.worker import JobFailure, JobReply, JobSuccess, Worker, decode_reply
from annocov.source.tree import PAGE_SUFFIXES, SourceTree, UnreadableFileError


@dataclass(frozen=True)
class Job[T]:
    """A pure function of a file's text. `target` is `module:function`, so that only workers import it.

    With `decode_lazily`, results stay in MessagePack and are decoded on each request.
    """

    label: str
    target: str
    result_type: type[T]
    cached: bool = True
    decode_lazily: bool = False


class _JobKey(NamedTuple):
    """Everything that a result depends on."""

    target: str
    blob_id: str
    suffix: str

    @property
    def cache_key(self) -> str:
        return " ".join(self)


class JobRunner:
    """Owns the cache and the worker processes of one run. Each distinct content is processed once."""

    def __init__(self, cache: Cache, show_progress: bool = False) -> None:
        self.cache = cache
        self.show_progress = show_progress
        self._pool = WorkerPool()
        self._results: dict[_JobKey, Any] = {}  # a job's result, or a `JobFailure`

    def close(self) -> None:
        self._pool.close()

    def stop_idle_workers(self) -> None:
        """Free the workers' memory before a long step that runs no job."""
        self._pool.stop_idle_workers()

    def evict_other_trees(self, tree: SourceTree) -> None:
        """Drop the results for blobs not in `tree`, so that memory does not grow with the revision count."""
        blob_ids = set(tree.blob_ids.values())
        self._results = {key: value for key, value in self._results.items() if key.blob_id in blob_ids}

    def run_job[T](
        self,
        job: Job[T],
        tree: SourceTree,
        paths: Iterable[str],
        argument: Callable[[str], object] = lambda path: None,
        cache_key_suffix: Callable[[str], str] = lambda path: "",
    ) -> tuple[dict[str, T], dict[str, FileIssue]]:
        """Return results and failures by path. `cache_key_suffix` distinguishes results for the same content."""
        keys = {path: _JobKey(job.target, tree.blob_ids[path], cache_key_suffix(path)) for path in paths}
        values = self._get_results([job], tree, {key: path for path, key in keys.items()}, argument)
        results, issues = {}, {}
        for path, key in keys.items():
            if isinstance(value := values[key], JobFailure):
                issues[path] = FileIssue(path, value.message, value.line)
            elif job.decode_lazily:
                results[path] = msgpack.decode(value, type=job.result_type)
            else:
                results[path] = value
        return results, issues

    def prefetch_results(self, jobs: Sequence[Job[Any]], trees: Sequence[SourceTree], paths: Collection[str]) -> None:
        """Run `jobs` on the versions of `paths` in all `trees` at once, for later `run_job` calls.

        One worker runs all the jobs on a file, and so parses it once.
        """
        sources = {tree.blob_ids[path]: (tree, path) for tree in trees for path in paths if path in tree.blob_ids}
        combined_tree = SourceTree(
            {blob_id: blob_id for blob_id in sources},
            lambda blob_id: sources[blob_id][0].read_bytes(sources[blob_id][1]),
            file_sizes={blob_id: trees[-1].file_sizes.get(path, 0) for blob_id, (_, path) in sources.items()},
        )
        paths_by_key = {_JobKey(job.target, blob_id, ""): blob_id for job in jobs for blob_id in sources}
        self._get_results(jobs, combined_tree, paths_by_key, lambda path: None)

    @contextmanager
    def suppress_progress(self) -> Iterator[bool]:
        """Hide the progress of single jobs. Yield whether the enclosing step should show its own."""
        was_shown, self.show_progress = self.show_progress, False
        try:
            yield was_shown
        finally:
            self.show_progress = was_shown

    def _get_results(
        self,
        jobs: Sequence[Job[Any]],
        tree: SourceTree,
        paths: Mapping[_JobKey, str],
        argument: Callable[[str], object],
    ) -> dict[_JobKey, Any]:
        def request_reply(worker: Worker, key: _JobKey) -> JobReply:
            path = paths[key]
            try:
                return worker.run_job(key.target, tree.read_bytes(path), argument(path), path.endswith(PAGE_SUFFIXES))
            except UnreadableFileError as error:
                return JobFailure(str(error))

        results = {key: self._results[key] for key in paths if key in self._results}
        sizes = {key: tree.file_sizes.get(path, 0) for key, path in paths.items() if key not in results}
        return results | self._load_or_compute(jobs, sizes, request_reply) if sizes else results

    def _load_or_compute(
        self,
        jobs: Sequence[Job[Any]],
        sizes: Mapping[_JobKey, int],
        request_reply: Callable[[Worker, _JobKey], JobReply],
    ) -> dict[_JobKey, Any]:
        """Return a result for each key of `sizes` (file sizes), decoding cached replies while workers run."""
        decoders: dict[str, Callable[[bytes], Any]] = {
            job.target: bytes if job.decode_lazily else msgpack.Decoder(job.result_type).decode for job in jobs
        }
        cacheable = {job.target for job in jobs if job.cached}
        stored = self.cache.get(key.cache_key for key in sizes if key.target in cacheable) if cacheable else {}
        keys_by_file: dict[tuple[str, str], list[_JobKey]] = {}
        # Largest first, so that no single large file delays the end.
        for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if key.cache_key not in stored:
                keys_by_file.setdefault((key.blob_id, key.suffix), []).append(key)
        pending = list(keys_by_file.values())
        results: dict[_JobKey, Any] = {}
        new_entries: dict[str, bytes] = {}

        def record_reply(key: _JobKey, reply: JobReply) -> None:
            results[key] = decoders[key.target](reply.result) if isinstance(reply, JobSuccess) else reply

        def process_file(worker: Worker, keys: list[_JobKey]) -> None:
            for key in keys:
                reply = request_reply(worker, key)
                record_reply(key, reply)
                if key.target in cacheable and (isinstance(reply, JobSuccess) or reply.is_cacheable):
                    new_entries[key.cache_key] = msgpack.encode(reply)
            advance()

        with (
            track_progress(jobs[0].label, len(pending), self.show_progress and bool(pending)) as advance,
            self._pool.process_in_background(pending, sum(sizes[keys[0]] for keys in pending), process_file),
        ):
            for key in sizes:
                if key.cache_key in stored:
                    record_reply(key, decode_reply(stored[key.cache_key]))
        self.cache.put(new_entries)
        self._results |= {key: value for key, value in results.items() if key.target in cacheable}
        return results
