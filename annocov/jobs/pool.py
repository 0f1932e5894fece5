"""Distribute work among worker processes, each driven by its own thread."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from annocov.jobs.worker import Worker, get_cpu_count

# The minimum work that justifies starting a process.
_ITEMS_PER_WORKER, _BYTES_PER_WORKER = 12, 200_000
_LARGE_JOB_ITEM_COUNT, _LARGE_JOB_BYTES = 300, 4_000_000  # from either on, a worker's memory outweighs its restart


class WorkerPool:
    """Workers that start on demand and run until `close`."""

    def __init__(self) -> None:
        self._workers: list[Worker] = []
        self._had_large_job = False

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def stop_idle_workers(self) -> None:
        """Stop the workers to free memory after a large job. After small ones, a restart would cost more."""
        if self._had_large_job:
            self.close()
            self._had_large_job = False

    def _acquire_workers(self, item_count: int, total_bytes: int) -> list[Worker]:
        useful_count = math.ceil(max(item_count / _ITEMS_PER_WORKER, total_bytes / _BYTES_PER_WORKER))
        self._had_large_job |= item_count >= _LARGE_JOB_ITEM_COUNT or total_bytes >= _LARGE_JOB_BYTES
        worker_count = min(get_cpu_count(), item_count, useful_count)
        while len(self._workers) < worker_count:
            self._workers.append(Worker())
        return self._workers[:worker_count]

    @contextmanager
    def process_in_background[T](
        self, items: Sequence[T], total_bytes: int, handle_item: Callable[[Worker, T], None]
    ) -> Iterator[None]:
        """Call `handle_item` on `items` while the block runs, then wait. The first error cancels the rest.

        `total_bytes` is the known size of all items.
        """
        queue = iter(items)
        errors: list[BaseException] = []

        def consume_queue(worker: Worker) -> None:
            try:
                for item in queue:
                    if errors:
                        return
                    handle_item(worker, item)
            except BaseException as error:
                errors.append(error)

        workers = self._acquire_workers(len(items), total_bytes)
        threads = [threading.Thread(target=consume_queue, args=(worker,), daemon=True) for worker in workers]
        try:
            for thread in threads:
                thread.start()
            yield
            for thread in threads:
                thread.join()
        except BaseException as error:
            errors.append(error)
        if errors:
            raise errors[0]
