"""Running jobs on the files of a tree."""

from contextlib import closing

import pytest

from annocov.jobs.cache import Cache
from annocov.jobs.runner import JobRunner
from annocov.jobs.worker import Worker
from annocov.scan.execution.facts import RUNTIME_SUMMARY_JOB
from annocov.scan.facts import SCAN_JOB
from annocov.source.tree import SourceTree, compute_blob_id

FILES = {"a.py": b"def f(x):\n    return 1\n", "b.py": b"def g(): ...\n", "broken.py": b"def ("}
TREE = SourceTree({path: compute_blob_id(data) for path, data in FILES.items()}, FILES.__getitem__)


@pytest.mark.parametrize("job", [SCAN_JOB, RUNTIME_SUMMARY_JOB], ids=["eager_decoding", "lazy_decoding"])
def test_run_job_reuses_prefetched_results(job, monkeypatch):
    with closing(JobRunner(Cache(None))) as runner:
        results, issues = runner.run_job(job, TREE, FILES)
    assert (list(results), list(issues)) == (["a.py", "b.py"], ["broken.py"])
    with closing(JobRunner(Cache(None))) as runner:
        runner.prefetch_results([SCAN_JOB, RUNTIME_SUMMARY_JOB], [TREE], FILES)
        monkeypatch.delattr(Worker, "run_job")
        assert runner.run_job(job, TREE, FILES) == (results, issues)
