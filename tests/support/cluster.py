"""A real master with real workers, driven through the client socket."""

import json

from support.daemon import READY, Client
from support.holding import Gate
from support.processes import free_port, wait_until


class Cluster:
    """`hmmhive serve ARGUMENTS --wport`, with a key and a cache of its own. Call `start`."""

    def __init__(self, processes, *arguments):
        self.processes, self.arguments = processes, arguments
        self.port, self.worker_port = free_port(), free_port()
        self.key = processes.folder / f"{self.port}.key"
        self.gate = Gate(processes.folder / f"{self.port}.gate")  # for the workers' slow queries
        self.master = None
        self._workers = []

    def start(self, workers=0, wait=True):
        ports = ("--cport", self.port, "--wport", self.worker_port)
        self.master = self.processes.hmmhive("serve", *self.arguments, *ports, "--key", self.key)
        started = [self.add_worker() for _ in range(workers)]
        self.master.wait_for(READY)
        if wait and workers:
            self.wait_for_workers(workers)
        return started

    def add_worker(self, *arguments):
        own = ("--cpu", 1, "--key", self.key, "--cache", self.processes.folder / "cache")
        command = [*self.gate.command, "worker", f"127.0.0.1:{self.worker_port}"]
        self._workers.append(self.processes.start([*command, *own, *arguments]))
        return self._workers[-1]

    def connect(self):
        return Client(self.port)

    def ask(self, data):
        with self.connect() as client:
            return client.ask(data)

    def status(self):
        with self.connect() as client:
            client.send(b"!status\n//")
            return json.loads(client.receive_raw()[1])

    def wait_for_workers(self, count):
        """Until there are that many, and each has its shards."""

        def settled():
            status = self.status()
            return [w["state"] for w in status["workers"]] == ["ready"] * count and status

        return wait_until(settled, f"{count} workers")

    def process_of(self, name):
        """The `hmmhive worker` command behind a name in the status."""
        pid = int(name.rpartition(":")[2])
        return next(w for w in self._workers if pid in [process.pid for process in w.family()])
