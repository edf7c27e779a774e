"""A worker: it dials a master, gets what the master offers, runs tasks, and dials again."""

import asyncio
import math
import os
import pickle
import socket
import sys
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hmmhive import __version__
from hmmhive.cluster.errors import NoMasterError
from hmmhive.cluster.file_client import FileClient
from hmmhive.cluster.file_server import FileOffer, ShardOffer
from hmmhive.cluster.keys import exposure, key_path
from hmmhive.cluster.nodes import CONNECT_SECONDS, Comm, DiallingWorker, KeySecurity, caller, dial
from hmmhive.cluster.settings import JOB_VARIABLE, WorkerOptions, default_cache
from hmmhive.cluster.task import Holdings, Task
from hmmhive.database.shards import Shard
from hmmhive.engine import machine
from hmmhive.errors import HmmhiveError
from hmmhive.listener import allow_open_files
from hmmhive.processes import release_memory

MAX_RESULT_BYTES = 2**31 - 2**20  # what one of Dask's messages can hold
_RETRY_SECONDS = 0.3
_KEY_COPY_SECONDS = 2  # a key file younger than this may be incomplete


@dataclass(frozen=True)
class Edition:
    """The databases that a master offers. A reload makes a new edition, with a higher number."""

    number: int
    databases: list[FileOffer]
    shards: list[tuple[ShardOffer, ...]]  # shard i is part i of every sharded database


@dataclass(frozen=True)
class Briefing:
    """A master's answer to a worker's hello."""

    address: str
    slots: int
    edition: Edition
    files: list[FileOffer]
    setup: Callable[[Task], Any] | None


async def work(options: WorkerOptions, on_ready: Callable[[], None] = lambda: None) -> None:
    """Serve masters at that address until one dismisses this worker, or this is cancelled."""
    said = ""

    def say(message: str) -> None:
        nonlocal said
        if message != said and (not options.quiet or message.startswith("warning")):
            print(f"hmmhive: {message}", file=sys.stderr, flush=True)
        said = message

    allow_open_files()
    key, alone_since = key_path(options.key), time.monotonic()
    patience = math.inf if options.patience is None else options.patience
    while True:
        stay = _Stay(options, say, on_ready)
        try:
            await stay.run(key)
        except NoMasterError as error:
            if not stay.briefed:
                if time.monotonic() - alone_since >= patience:
                    raise NoMasterError(f"{error}; gave up after {patience:g} seconds.") from error
                say(f"{error}; waiting")
        if stay.dismissed or (stay.briefed and options.once):
            say("the master has finished")
            return
        if stay.briefed:
            say(f"lost the master at {options.address}; will rejoin")
            alone_since = time.monotonic()
        await asyncio.sleep(_RETRY_SECONDS)


class _Stay:
    """From one hello until that master is lost."""

    def __init__(
        self, options: WorkerOptions, say: Callable[[str], None], on_ready: Callable[[], None]
    ) -> None:
        self.briefed = self.dismissed = False
        self._options, self._say, self._on_ready = options, say, on_ready
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._loop = asyncio.get_running_loop()
        self._files = FileClient(options.cache or default_cache(), self._read, say)
        self._holdings = Holdings(
            machine.thread_count(options.cpu),
            machine.matrix_memory(options.max_memory),
            self._call,
            self._is_stale,
        )
        machine.instruction_set()  # refuse a wrong choice now, not at every task
        # The shards to hold, what is offered, or None for leaving.
        self._orders: asyncio.Queue[list[int] | Edition | None] = asyncio.Queue()
        self._ended = False

    async def run(self, key: Path) -> None:
        options, security = self._options, _read_key(key)
        self._rpc = caller(options.address, security)
        try:
            async with dial(options.host, options.port, key, security) as comm:
                briefing = await self._greet(comm)
                if warning := exposure(key):
                    self._say(warning)
                try:
                    await asyncio.to_thread(self._prepare, briefing)
                except HmmhiveError as error:
                    with suppress(OSError):
                        await comm.write({"failure": str(error)})
                    raise
                self._node = DiallingWorker(
                    options.address, briefing.address, self._name, security, briefing.slots
                )
                lost = await self._node.join(
                    self._holdings,
                    hold=lambda shards: self._orders.put_nowait(shards),
                    offer=lambda edition: self._orders.put_nowait(pickle.loads(edition)),
                    dismiss=self._dismiss,
                )
            await self._serve(lost, briefing)
        finally:
            self._ended = True
            self._holdings.close()
            await self._rpc.close_rpc()

    async def _greet(self, comm: Comm) -> Briefing:
        hello = {
            "version": __version__,
            "name": self._name,
            "threads": self._holdings.threads,
            "max_shards": self._options.max_shards,
            "job": os.environ.get(JOB_VARIABLE, "").partition(".")[0],
        }
        async with asyncio.timeout(CONNECT_SECONDS):
            await comm.write({"op": "hello", "reply": False, **hello})
            answer = await comm.read()
        if "refusal" in answer:
            raise HmmhiveError(answer["refusal"])
        self.briefed = True
        briefing: Briefing = pickle.loads(answer["briefing"])
        return briefing

    def _prepare(self, briefing: Briefing) -> None:
        holdings = self._holdings
        self._take_up(briefing.edition)
        holdings.files = {offer.name: self._files.file(offer) for offer in briefing.files}
        if briefing.setup is not None:
            holdings.state = briefing.setup(Task(holdings, lambda: self._ended))

    async def _serve(self, lost: Awaitable[None], briefing: Briefing) -> None:
        waits = [asyncio.ensure_future(wait) for wait in (lost, self._hold(briefing.edition))]
        failure = ""
        try:
            for done in (await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED))[0]:
                done.result()
        except HmmhiveError as error:
            failure = str(error)
            raise
        finally:
            for wait in waits:
                wait.cancel()
            await self._node.leave(failure)

    async def _hold(self, edition: Edition) -> None:
        """Keep the shards that the master last named, and tell it which are loaded."""
        held, ready = self._holdings.shards, False
        wanted: list[int] = []
        while True:
            self._node.tell("holding", shards=list(held), edition=edition.number)
            settled = held.keys() == set(wanted)
            if settled and (wanted or not edition.shards):
                self._announce(wanted, len(edition.shards))
                if not ready:
                    ready = True
                    self._on_ready()
            while settled or not self._orders.empty():
                if (order := await self._orders.get()) is None:
                    return
                settled = False
                if isinstance(order, Edition):
                    edition = order if await self._change_to(order) else edition
                else:
                    wanted = order
            wanted = [index for index in wanted if index < len(edition.shards)]
            for index in held.keys() - wanted:
                del held[index]
            if missing := [index for index in wanted if index not in held]:
                offers = edition.shards[missing[0]]
                held[missing[0]] = await asyncio.to_thread(self._shard, offers, {})

    async def _change_to(self, edition: Edition) -> bool:
        """If that cannot be loaded, this worker says why and goes on with what it has."""
        try:
            await asyncio.to_thread(self._take_up, edition)
            release_memory()
        except NoMasterError:
            raise
        except HmmhiveError as error:
            self._say(f"warning: {error}")
            self._node.tell("unable", edition=edition.number, failure=str(error))
            return False
        return True

    def _take_up(self, edition: Edition) -> None:
        """Load what is new, for the shards that are held too, and then drop what is gone."""
        holdings, had = self._holdings, self._holdings.databases
        databases = {
            offer.checksum: had[offer.checksum]
            if offer.checksum in had
            else self._files.database(offer)
            for offer in edition.databases
        }
        held = holdings.shards.items() if edition.shards else ()
        holdings.shards.update({i: self._shard(edition.shards[i], parts) for i, parts in held})
        holdings.databases = databases

    def _shard(self, offers: tuple[ShardOffer, ...], had: dict[str, Shard]) -> dict[str, Shard]:
        named = ((offer.database.checksum, offer) for offer in offers)
        return {key: had[key] if key in had else self._files.shard(offer) for key, offer in named}

    def _announce(self, shards: list[int], count: int) -> None:
        numbers = ", ".join(str(shard + 1) for shard in shards)
        holding = f" with shard{'s' * (len(shards) > 1)} {numbers} of {count}" * (count > 1)
        threads = f"{self._holdings.threads} thread{'s' * (self._holdings.threads > 1)}"
        self._say(f"ready: working for {self._options.address} on {threads}{holding}")

    def _dismiss(self) -> None:
        self.dismissed = True
        self._orders.put_nowait(None)

    def _is_stale(self) -> bool:
        """If so, this stay ends, and the next checks the files again."""
        stale = self._files.is_stale()
        if stale:
            self._say("warning: a database file was overwritten while in use; loading it again")
            self._loop.call_soon_threadsafe(self._orders.put_nowait, None)
        return stale

    def _read(self, checksum: str, offset: int, length: int) -> bytes:
        data: bytes | None = self._call("read", checksum=checksum, offset=offset, length=length)
        if data is None:
            raise NoMasterError("the master changed during a download")
        return data

    def _call(self, op: str, **values: Any) -> Any:
        """One of the master's handlers, from a thread."""
        try:
            if self._ended:
                raise ConnectionError
            request = getattr(self._rpc, op)(**values)
            return asyncio.run_coroutine_threadsafe(request, self._loop).result()
        except OSError as error:
            raise NoMasterError(f"lost the master at {self._options.address}") from error


def _read_key(key: Path) -> KeySecurity:
    try:
        age = time.time() - key.stat().st_mtime
    except FileNotFoundError:
        raise NoMasterError(f"no key file at {key} (the master makes it)") from None
    except OSError:
        age = math.inf  # reading it will say what is wrong
    try:
        return KeySecurity(key)
    except HmmhiveError as error:
        if abs(age) < _KEY_COPY_SECONDS:
            raise NoMasterError(f"the key file {key} is incomplete") from error
        raise


def run_task(key: str, call: bytes, node: DiallingWorker) -> None:
    """What Dask runs. The outcome goes to the master before Dask hears that it is over."""
    send = partial(node.tell, key=key)
    is_cancelled = partial(node.has_dropped, key)
    task = Task(node.holdings, is_cancelled, lambda done: send("progress", fraction=done))
    if node.holdings.is_stale():
        return
    try:
        function, arguments = pickle.loads(call)
        failed, value = False, pickle.dumps(function(task, *arguments))
        if len(value) > MAX_RESULT_BYTES:
            raise HmmhiveError("the result is over 2 GB. Use stricter thresholds.")
    except Exception as error:
        if not isinstance(error, HmmhiveError):
            error.add_note(f"On worker {socket.gethostname()}:\n{traceback.format_exc()}")
        failed, value = True, _pickled(error)
    if not is_cancelled() and not node.holdings.is_stale():
        send("outcome", failed=failed, value=value)


def _pickled(error: Exception) -> bytes:
    try:
        return pickle.dumps(error)
    except Exception:
        return pickle.dumps(RuntimeError("".join(traceback.format_exception(error))))
