"""Starting and stopping worker processes."""

from contextlib import closing

from annocov.jobs import pool


def test_stop_idle_workers_stops_workers_only_after_large_job(monkeypatch):
    workers = []

    class FakeWorker:
        def __init__(self):
            self.is_stopped = False
            workers.append(self)

        def stop(self):
            self.is_stopped = True

    def process_items(item_count):
        processed_items = []
        with worker_pool.process_in_background(range(item_count), 0, lambda _, item: processed_items.append(item)):
            pass
        assert sorted(processed_items) == list(range(item_count))

    monkeypatch.setattr(pool, "get_cpu_count", lambda: 2)
    monkeypatch.setattr(pool, "Worker", FakeWorker)
    with closing(pool.WorkerPool()) as worker_pool:
        for item_count, expected_stopped in [(1, [False]), (1000, [True, True]), (1, [True, True, False])]:
            process_items(item_count)
            worker_pool.stop_idle_workers()
            assert [worker.is_stopped for worker in workers] == expected_stopped
