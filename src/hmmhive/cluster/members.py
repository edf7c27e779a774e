"""The workers that a master has: how they are admitted, and what each holds."""

import asyncio
import itertools
import math
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address
from typing import Any

from hmmhive import __version__
from hmmhive.cluster.editions import Editions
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
    edition: int  # the newest that it has loaded
    unable: tuple[int, str] = (0, "")  # the last edition that it could not load, and why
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
        editions: Editions,
        replicas: int,
        setup: Callable[[Task], Any] | None,
        slots: Callable[[int], int],
        on_event: Callable[[WorkerEvent], None],
    ) -> None:
        self.by_address: dict[str, Member] = {}
        self.changed = asyncio.Event()  # set, and replaced, at every change
        self.on_event = on_event
        self._scheduler, self._editions, self._replicas = scheduler, editions, replicas
        self._setup, self._slots = setup, slots
        self._numbers = itertools.count(1)
        self.calls: Handlers = {"hello": self._hello, "read": self._read}
        self.messages: Handlers = {
            "holding": self._holding,
            "unable": self._unable,
            "leaving": self._leaving,
        }
        scheduler.on_lost, scheduler.is_briefed = self._lost, self._is_briefed

    def announce(self) -> None:
        """The newest edition. A worker that is still preparing hears of it when it has joined."""
        for member in self.by_address.values():
            if member.joined:
                self._offer(member)
        self._place()

    def _offer(self, member: Member) -> None:
        self._scheduler.tell(member.address, "offer", edition=pickle.dumps(self._editions.newest))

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
            edition=self._editions.newest.number,
        )
        editions = self._editions
        briefing = Briefing(
            member.address, member.slots, editions.newest, editions.files, self._setup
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
        return await asyncio.to_thread(self._editions.read, checksum, offset, length)

    def _holding(self, worker: str, shards: list[int], edition: int) -> None:
        if member := self.by_address.get(worker):
            member.edition = edition
            if not member.joined and edition < self._editions.newest.number:
                self._offer(member)
            else:
                member.joined, member.loaded = True, member.assigned.intersection(shards)
                self._place()

    async def _unable(self, worker: str, edition: int, failure: str) -> None:
        if member := self.by_address.get(worker):
            member.unable = (edition, failure)
            if member.joined:
                self._place()
            else:
                await self._leaving(worker, failure)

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
        shards = len(self._editions.newest.shards)
        for member in () if shards else before:
            member.assigned, member.loaded = set(), set()
        place(list(before), shards, self._replicas)
        self._editions.forget_before(
            min((m.edition for m in self.by_address.values()), default=math.inf)
        )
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
