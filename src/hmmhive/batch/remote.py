"""Workers on other machines, which join the cluster's master and leave at will."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from hmmhive.batch.blast.backend import BlastBackend
from hmmhive.batch.dispatch import Dispatcher, Worker
from hmmhive.batch.hmmer.backend import HmmerBackend
from hmmhive.batch.spec import BatchSpec, Origin
from hmmhive.batch.store_writer import StoreWriter
from hmmhive.batch.worker import Backend, join, run_chunk, slots_for
from hmmhive.cluster.master import Master
from hmmhive.cluster.members import Member
from hmmhive.cluster.settings import ClusterOptions, WorkerEvent
from hmmhive.errors import StoreError


@asynccontextmanager
async def open_master(
    options: ClusterOptions,
    spec: BatchSpec,
    backend: Backend | None,
    timeout: float | None,
    store: StoreWriter,
    dispatcher: Dispatcher,
    on_event: Callable[[WorkerEvent], None],
) -> AsyncIterator[Master]:
    """The database of `backend` is sent to workers, unless BLAST's own tools formatted it."""
    databases = [backend.database] if isinstance(backend, HmmerBackend) else []
    fasta = backend.database.fasta if isinstance(backend, BlastBackend) else None
    sent = databases[0].checksum if databases else str(fasta) if fasta else None

    async def admit(origin: Origin) -> str:
        """The reason to refuse a worker, if any."""
        try:
            await dispatcher.in_store_thread(store.admit, origin)
        except StoreError as error:
            return str(error)
        dispatcher.origin = dispatcher.origin or origin
        return ""

    def status() -> dict[str, object]:
        working = {"ready": True, "problem": None} if dispatcher.progress.workers else {}
        return {"batch": dispatcher.counts._asdict(), **working}

    async with Master(
        options,
        databases=databases,
        files=[fasta] if fasta else [],
        setup=partial(join, spec, sent, timeout),
        slots=partial(slots_for, spec),
        on_event=on_event,
        status=status,
        handlers={"admit_to_batch": admit},
    ) as master:
        yield master
        master.dismiss_workers()


async def employ_members(master: Master, dispatcher: Dispatcher, quota: int | None) -> None:
    """Give chunks to every worker that joins, and dismiss it when it has no more to do."""
    employed: set[Member] = set()

    async def employ(member: Member) -> None:
        worker = Worker(
            member.name,
            member.slots,
            partial(master.submit, run_chunk, workers=[member]),
            lambda: member.present,
            quota=quota or math.inf,
        )
        await dispatcher.employ(worker)
        if member.present:
            master.dismiss(member)

    async with asyncio.TaskGroup() as group:
        while True:
            present = set(master.workers)
            for member in present - employed:
                group.create_task(employ(member))
            employed = present
            await master.changed()
