"""What a master offers, as reloads add databases and old versions go out of use."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from hmmhive.cluster.file_server import FileOffer, FileServer
from hmmhive.cluster.worker import Edition
from hmmhive.database import Database, SequenceDatabase


class Editions:
    """`add` and `keep` tell whether they made a new one."""

    def __init__(self, shards: int) -> None:
        self.newest = Edition(0, [], [])
        self.files: list[FileOffer] = []
        self._shards = shards
        self._servers: dict[Database | None, FileServer] = {}  # None: of the files
        self._withdrawn: list[tuple[int, FileServer]] = []  # with the last edition that had it

    async def add(
        self,
        whole: Sequence[Database],
        sharded: Sequence[SequenceDatabase],
        files: Sequence[Path] = (),
    ) -> bool:
        def read() -> dict[Database | None, FileServer]:
            new: dict[Database | None, FileServer] = {}
            new |= {d: FileServer([d], [], 1, []) for d in whole if d not in self._servers}
            new |= {d: FileServer([], [d], count, []) for d in sharded if d not in self._servers}
            return new | ({None: FileServer([], [], 1, files)} if files else {})

        count = self._shards
        return self._publish(await asyncio.to_thread(read))

    def keep(self, databases: Sequence[Database]) -> bool:
        gone = self._servers.keys() - {None, *databases}
        self._withdrawn += [(self.newest.number, self._servers.pop(each)) for each in gone]
        return self._publish({}, bool(gone))

    def forget_before(self, number: float) -> None:
        """No worker has an older edition, so none is downloading from one."""
        self._withdrawn = [(last, server) for last, server in self._withdrawn if last >= number]

    def read(self, checksum: str, offset: int, length: int) -> bytes | None:
        """From any thread. None for what an earlier master on this port offered."""
        servers = [*self._servers.values(), *(server for _, server in self._withdrawn)]
        found = (server.read(checksum, offset, length) for server in servers)
        return next((data for data in found if data is not None), None)

    def _publish(self, new: dict[Database | None, FileServer], changed: bool = False) -> bool:
        if new or changed:
            self._servers = self._servers | new
            servers = self._servers.values()
            self.files = [offer for server in servers for offer in server.files]
            split = zip(*(server.shards for server in servers if server.shards), strict=True)
            whole = [offer for server in servers for offer in server.databases]
            self.newest = Edition(self.newest.number + 1, whole, [sum(s, ()) for s in split])
        return bool(new or changed)
