"""Finished jobs, read back from the store as results and rounds. These calls block."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from typing import Any

from hmmhive.engine.iteration import Round
from hmmhive.engine.results import Result
from hmmhive.formats.profiles import from_binary, to_text
from hmmhive.formats.sequences import fasta_record
from hmmhive.remote.wire import unpack_result
from hmmhive.service import Service
from hmmhive.web.listing import Listing
from hmmhive.web.parameters import options_of
from hmmhive.web.rounds import chosen
from hmmhive.web.store import Job, JobStore

_CACHED_BYTES, _CACHED_RESULTS = 300_000_000, 200


class Archive:
    def __init__(self, store: JobStore, service: Service) -> None:
        self.store, self._service = store, service
        self._listings: OrderedDict[str, Listing] = OrderedDict()  # least recently used first
        self._lock = threading.Lock()

    def parameters(self, job: Job) -> dict[str, Any]:
        return self.store.get(job.top).parameters | job.parameters

    def result(self, job: Job, kind: str = "result") -> Result:
        query, options = self.store.query(job.id), options_of(self.parameters(job))
        return unpack_result(self.store.blob(job.id, kind), query, options)

    def query_text(self, job: Job) -> bytes:
        query = self.store.query(job.id)
        if query.kind == "sequence":
            return fasta_record(query.name, query.description, query.sequence)
        return to_text(from_binary(query.hmm))

    def listing(self, job: Job, keep: bool = True) -> Listing:
        """Kept for a while, because paging and sorting come back to the same result."""
        with self._lock:
            listing = self._listings.get(job.id)
        served = partial(self._service.find, job.database, job.checksum)
        listing = listing or Listing(self.result(job), served)
        if not keep:
            return listing
        with self._lock:
            kept = self._listings
            listing = kept.setdefault(job.id, listing)
            kept.move_to_end(job.id)
            while len(kept) > _CACHED_RESULTS or (
                len(kept) > 1 and sum(each.size for each in kept.values()) > _CACHED_BYTES
            ):
                kept.popitem(last=False)
        return listing

    def rounds_to(self, job: Job) -> list[Job]:
        """The rounds that led to this one, from the first, and itself."""
        chain = [job]
        while (previous := chain[0].previous) is not None:
            chain.insert(0, self.store.get(previous))
        return chain

    def latest_rounds(self, job: Job) -> list[Job]:
        """Going on again from an earlier round starts a branch: the newest one through `job`."""
        rounds = self.store.children(job.top)
        following = {job.id}
        for each in rounds:
            if (each.previous or job.top) in following:
                following.add(each.id)
        return self.rounds_to([each for each in rounds if each.id in following][-1])

    def replay(self, job: Job) -> Iterator[Round]:
        found = None
        for each in self.rounds_to(job):
            found = Round.of(self.result(each), found and chosen(found, each.parameters))
            yield found

    def round(self, job: Job) -> Round:
        """Enough to go on from, without the rounds before."""
        return Round(job.number, self.store.query(job.top), self.result(job))
