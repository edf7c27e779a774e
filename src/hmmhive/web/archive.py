"""Finished jobs, read back from the store as results and rounds. These calls block."""

import io
import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from hmmhive.engine.iteration import Round
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError
from hmmhive.formats.profiles import from_binary
from hmmhive.remote.wire import unpack_result
from hmmhive.views.sequences import fasta_record
from hmmhive.web.listing import Listing
from hmmhive.web.parameters import options_of
from hmmhive.web.store import Job, JobStore

_CACHED_BYTES, _CACHED_RESULTS = 300_000_000, 200


class Archive:
    def __init__(self, store: JobStore) -> None:
        self.store = store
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
        from_binary(query.hmm).write(text := io.BytesIO())
        return text.getvalue()

    def listing(self, job: Job) -> Listing:
        """Kept for a while, because paging and sorting come back to the same result."""
        with self._lock:
            listing = self._listings.pop(job.id, None)
        listing = listing or Listing(self.result(job))
        with self._lock:
            kept = self._listings
            kept[job.id] = listing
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


def chosen(found: Round, choice: dict[str, Any]) -> Round:
    """With the hits that go on changed by EBI's `exclude_all`, `exclude` and `include`."""
    include, exclude = (set(choice.get(name) or ()) for name in ("include", "exclude"))
    if not (include or exclude or choice.get("exclude_all")):
        return found
    included = {hit.position + 1: hit.included for hit in found.result}
    if unknown := (include | exclude) - included.keys():
        raise OptionError(f"round {found.number} has no hit whose seqidx is {min(unknown)}.")
    start = set() if choice.get("exclude_all") else {n for n in included if included[n]}
    return found.choose(seqidx - 1 for seqidx in (start - exclude) | include)
