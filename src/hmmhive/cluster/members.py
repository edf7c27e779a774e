"""The workers that a master has: how they are admitted, and what each holds."""

import asyncio
import itertools
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address
from typing import Any

from hmmhive import __version__
from hmmhive.cluster.file_server import FileServer
from hmmhive.cluster.nodes import Comm, Handlers, QuietScheduler, host_of
from hmmhive.cluster.placement import Holder, place
from hmmhive.cluster.settings import WorkerEvent
from hmmhive.cluster.task import Task
from hmmhive.cluster.worker import Briefing


@dataclass(eq=False, kw_only=True)
class Member(Holder):
    """One stay of one worker. If it rejoins, it is a new member."""

    number: int
    name: str
    host: str
    threads: int
    slots: int
    job: str  # its number in Slurm, PBS or SGE, if any
    joined: bool = False  # it has the whole databases and the files, and Dask knows it
    ready: bool = False  # it has loaded the first shards that it was given, too
    present: bool = True
    dismissed: bool = False

    @cached_property
    def address(self) -> str:
        """Its name in Dask, which must look like an address. Nothing listens there."""
        return f"tls://{IPv4Address('127.1.0.0') + self.number % 2**23}:1"


class Members:
    def __init__(
        self,
        scheduler: QuietScheduler,
        server: FileServer,
        replicas: int,
        setup: Callable[[Task], Any] | None,
        slots: Callable[[int], int],
        on_event: Callable[[WorkerEvent], None],
    ) -> None:
        self.by_address: dict[str, Member] = {}
        self.changed = asyncio.Event()  # set, and replaced, at every change
        self.on_event = on_event
        self._scheduler, self._server, self._replicas = scheduler, server, replicas
        self._setup, self._slots = setup, slots
        self._numbers = itertools.count(1)
        self.calls: Handlers = {"hello": self._hello, "read": self._read}
        self.messages: Handlers = {"holding": self._holding, "leaving": self._leaving}
        scheduler.on_lost, scheduler.is_briefed = self._lost, self._is_briefed

    def _lost(self, address: str, silent: bool) -> None:
        self._remove(address, "left", "it stopped answering" if silent else "")

    def _is_briefed(self, address: str, name: str) -> bool:
        return address in self.by_address and self.by_address[address].name == name

    async def _hello(self, comm: Comm, version: str, name: str, **facts: Any) -> None:
        """Brief a worker. It stays on this line while it prepares, and says how that went."""
        host, number = host_of(comm.peer_address), next(self._numbers)
        if version != __version__:
            refusal = f"the master runs hmmhive {__version__} and the worker {version}."
            self.on_event(WorkerEvent("refused", host, number, name, refusal))
            await comm.write({"refusal": f"{refusal} Install the same version on both."})
            return
        member = Member(
            number=number,
            name=name,
            host=host,
            threads=facts["threads"],
            slots=self._slots(facts["threads"]),
            job=facts.get("job", ""),
            capacity=facts["max_shards"] or self._replicas,
        )
        server = self._server
        briefing = Briefing(
            member.address, member.slots, server.databases, server.files, server.shards, self._setup
        )
        self.by_address[member.address] = member
        self._tell("connected", member)
        failure = ""
        with suppress(OSError):
            await comm.write({"briefing": pickle.dumps(briefing)})
            failure = (await comm.read())["failure"]
        if self._scheduler.tasks_on(member.address) is None:
            self._remove(member.address, "refused" if failure else "left", failure)

    async def _read(self, checksum: str, offset: int, length: int) -> bytes | None:
        return await asyncio.to_thread(self._server.read, checksum, offset, length)

    def _holding(self, worker: str, shards: list[int]) -> None:
        if member := self.by_address.get(worker):
            member.joined, member.loaded = True, member.assigned.intersection(shards)
            self._place()

    async def _leaving(self, worker: str, failure: str) -> None:
        self._remove(worker, "refused" if failure else "left", failure)
        await self._scheduler.let_go(worker)

    def _remove(self, address: str, kind: Any, detail: str) -> None:
        if member := self.by_address.pop(address, None):
            member.present = False
            self._tell(kind, member, detail)
            self._place()

    def _place(self) -> None:
        before = {
            member: set(member.assigned) for member in self.by_address.values() if member.joined
        }
        place(list(before), len(self._server.shards), self._replicas)
        for member, assigned in before.items():
            if member.assigned != assigned:
                self._scheduler.tell(member.address, "hold", shards=sorted(member.assigned))
            if not member.ready and member.loaded == member.assigned:
                member.ready = True
                self._tell("ready", member)
        self.changed.set()
        self.changed = asyncio.Event()

    def _tell(self, kind: Any, member: Member, detail: str = "") -> None:
        self.on_event(WorkerEvent(kind, member.host, member.number, member.name, detail))
