"""Worker processes that outlive a command, as starting them is half the cost of a small sweep."""

import threading

from sweeper.engine.worker import Worker


class WorkerPool:
    def __init__(self):
        self.idle = []

    def lend(self):
        return _Loan(self, self.idle.pop() if self.idle else Worker())

    def close(self):
        for worker in self.idle:
            worker.close()


class _Loan:
    """A real worker, which goes back to the pool if it is closed while it has nothing to do."""

    def __init__(self, pool, worker):
        self._pool, self._worker, self._busy = pool, worker, threading.Lock()

    def run(self, batch):
        with self._busy:
            return self._worker.run(batch)

    def close(self):
        if self._busy.acquire(blocking=False):
            self._pool.idle.append(self._worker)
            self._worker = Worker()
            self._busy.release()
        self._worker.close()
