"""A server with both doors, as a lab runs it, and clients that keep it busy."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy

import httpx

from support.daemon import READY, Daemon, Reply
from support.processes import DEADLINE, free_port, wait_until
from support.programs import HMMHIVE


class Lab(Daemon):
    """With workers, there is a shard for each."""

    def __init__(self, processes, *arguments, workers=0, command=HMMHIVE, cpu=1):
        port, http_port, worker_port = free_port(), free_port(), free_port()
        where = ["--wport", worker_port, "--shards", workers] if workers else ["--cpu", cpu]
        ports = ["--cport", port, "--port", http_port, "--jobs-file", processes.folder / "jobs"]
        super().__init__(processes.start([*command, "serve", *ports, *where, *arguments]), port)
        for number in range(workers):
            own = ["--cpu", cpu, "--cache", processes.folder / f"cache-{number}"]
            self.workers.append(
                processes.start([*command, "worker", f"127.0.0.1:{worker_port}", *own])
            )
        self.master.wait_for(READY)
        self.master.wait_for("Pending worker", count=workers)
        self.url = f"http://127.0.0.1:{http_port}"
        self.http = self._http_from("127.0.0.1")

    def _http_from(self, address):
        transport = httpx.HTTPTransport(local_address=address, verify=False)  # there is no TLS
        return httpx.Client(
            base_url=f"{self.url}/api/v1", transport=transport, timeout=2 * DEADLINE
        )

    def seen_from(self, address):
        """The same server for another HTTP client, who has a turn of their own."""
        other = copy(self)
        other.http = self._http_from(address)
        return other

    def reload(self):
        """What it logged, once that has succeeded or failed."""
        start = len(self.master.output())
        self.master.popen.send_signal(signal.SIGHUP)

        def said():
            text = self.master.output()[start:]
            return ("Reloaded." in text or "Reload failed" in text) and text

        return wait_until(said, "the reload")

    def unfinished(self):
        queue = self.queue()
        return queue["waiting"] + queue["running"]

    def submit(self, algo, text, database, **fields):
        response = self.http.post(
            f"/search/{algo}", json={"input": text, "database": database, **fields}
        )
        assert response.status_code == 200, response.text
        return response.json()["id"]

    def finish(self, job):
        """The version that a job searched, and its hits."""
        details = self.http.get(f"/search/{job}", params={"wait": DEADLINE}).json()
        assert details["task"]["status"] == "SUCCESS", details
        hits = self.http.get(f"/result/{job}").json()["result"]["hits"]
        return details["database"]["version"], [(hit["name"], hit["evalue"]) for hit in hits]

    def requests(self, count):
        """The request log in JSON, once it has so many lines."""

        def logged():
            lines = [line for line in self.master.output().splitlines() if '"door"' in line]
            return len(lines) >= count and lines

        return list(map(json.loads, wait_until(logged, f"{count} requests in the log")))


def answer_of(client, request):
    client.send(request)
    return repr(Reply.decode(*client.receive_raw()).comparable())


@contextmanager
def busy(clients):
    """Call each over and over in a thread. Gives the list that collects each one's answers."""
    stop, answers = threading.Event(), [[] for _ in clients]

    def keep_asking(ask, found):
        while not stop.is_set():
            found.append(ask())

    with ThreadPoolExecutor(len(clients)) as pool:
        asking = list(map(pool.submit, [keep_asking] * len(clients), clients, answers))
        try:
            yield answers
        finally:
            stop.set()
            for each in asking:
                each.result()
