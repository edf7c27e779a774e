"""This machine's cores as one worker, in a process that a query may kill.

It is forked, so it has the open database and starts at once, without Dask. Forking is
safe only before threads or SQLite exist, so a small parent is forked first and does
all later forks.
"""

import asyncio
import itertools
import os
import pickle
import signal
import socket
import struct
import sys
import threading
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

from hmmhive.batch.dispatch import Dispatcher, Worker
from hmmhive.batch.spec import Item, Outcome
from hmmhive.batch.worker import Searcher
from hmmhive.cluster.errors import WorkerLostError
from hmmhive.errors import HmmhiveError
from hmmhive.processes import fork, supervise

_LENGTH = struct.Struct("<Q")


class LocalCores:
    def __init__(self, searcher: Searcher, slots: int) -> None:
        self._slots = slots
        self._control, theirs = socket.socketpair()

        def parent() -> int:
            self._control.close()
            os.setpgid(0, 0)  # the terminal's signals are for the master
            return supervise(
                lambda: _work(theirs, searcher, slots), lambda _: None, kill_if_stopped=True
            )

        self._pid = fork(parent)
        theirs.close()

    async def serve(self, dispatcher: Dispatcher) -> None:
        """Employ one worker process after another."""
        loop = asyncio.get_running_loop()
        while True:
            readable = asyncio.Event()
            loop.add_reader(self._control, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(self._control)
            _, descriptors, _, _ = socket.recv_fds(self._control, 1, 1)
            if not descriptors:
                raise HmmhiveError("the local workers were killed. Run the same command again.")
            streams = await asyncio.open_connection(sock=socket.socket(fileno=descriptors[0]))
            link = _Link(*streams)
            worker = Worker("local", self._slots, link.run, link.is_present, vital=True)
            await asyncio.gather(link.listen(), dispatcher.employ(worker))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for kill in (os.killpg, os.kill):  # it may not lead a group yet
            with suppress(ProcessLookupError, PermissionError):
                kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._control.close()


class _Link:
    """The master's end of the socket to one worker process."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()

    def is_present(self) -> bool:
        return not self._writer.is_closing()

    async def run(self, items: Sequence[Item]) -> list[Outcome]:
        if not self.is_present():
            raise WorkerLostError("the worker had ended.")
        number = next(self._numbers)
        self._waiting[number] = answer = asyncio.Future[list[Outcome] | Exception]()
        self._writer.write(_frame((number, items)))
        if isinstance(outcomes := await answer, Exception):
            raise outcomes
        return outcomes

    async def listen(self) -> None:
        try:
            while True:
                (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
                number, answer = pickle.loads(await self._reader.readexactly(length))
                self._waiting.pop(number).set_result(answer)
        except (asyncio.IncompleteReadError, OSError):
            for waiting in self._waiting.values():
                waiting.set_result(WorkerLostError("the worker died.", deaths=1))
        finally:
            self._writer.close()


def _frame(message: object) -> bytes:
    data = pickle.dumps(message)
    return _LENGTH.pack(len(data)) + data


def _work(control: socket.socket, searcher: Searcher, slots: int) -> int:
    """Hand the master a socket, and answer the chunks that come through it."""
    master, theirs = socket.socketpair()
    threads, sending = ThreadPoolExecutor(slots), threading.Lock()

    def run(number: int, items: list[Item]) -> None:
        try:
            try:
                frame = _frame((number, searcher.run(items)))
            except HmmhiveError as error:
                frame = _frame((number, HmmhiveError(str(error))))
            sys.stdout.flush()  # what a filter printed
            with sending, suppress(ConnectionError):  # the master has gone
                master.sendall(frame)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    gone = (ConnectionError, EOFError, pickle.UnpicklingError, struct.error)  # in mid-message too
    with suppress(*gone), master.makefile("rb") as sent:
        with control, theirs:
            socket.send_fds(control, [b"w"], [theirs.fileno()])
        while length := sent.read(_LENGTH.size):
            threads.submit(run, *pickle.loads(sent.read(_LENGTH.unpack(length)[0])))
    return 0
