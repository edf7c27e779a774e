"""Which database a request's `--seqdb` or `--hmmdb` number means."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hmmhive.daemon.option_line import OptionLine
from hmmhive.daemon.status import Refusal, Status
from hmmhive.database import ProfileDatabase
from hmmhive.service import Served


@dataclass(frozen=True)
class Entry:
    served: Served
    member: int | None  # of a sequence database, from 1
    size: int  # the search space Z


class Catalogue:
    """Each kind counts from 1 in argument order, and a set takes one number for each member."""

    def __init__(self, databases: Iterable[Served]) -> None:
        self._seqdbs: list[Entry] = []
        self._hmmdbs: list[Entry] = []
        for served in databases:
            if isinstance(database := served.database, ProfileDatabase):
                self._hmmdbs.append(Entry(served, None, len(database)))
            else:
                members = enumerate(database.member_sizes, 1)
                self._seqdbs += (Entry(served, member, size) for member, size in members)

    def find(self, line: OptionLine) -> Entry:
        if line.seqdb is not None:
            if line.seqdb <= len(self._seqdbs):
                return self._seqdbs[line.seqdb - 1]
            lacking = "Specified sequence database has not been"
        elif len(self._hmmdbs) == 1:
            return self._hmmdbs[0]  # hmmpgmd has only one, and ignores the number
        elif line.hmmdb is not None and line.hmmdb <= len(self._hmmdbs):
            return self._hmmdbs[line.hmmdb - 1]
        elif self._hmmdbs:
            lacking = "Specified HMM database has not been"
        else:
            lacking = "No HMM database has been"
        raise Refusal(Status.FAILED, f"{lacking} loaded into the daemon. \n")

    def describe(self) -> Iterator[str]:
        for flag, entries in (("--seqdb", self._seqdbs), ("--hmmdb", self._hmmdbs)):
            for number, entry in enumerate(entries, 1):
                in_set = sum(other.served is entry.served for other in entries) > 1
                member = f", member {entry.member}" if in_set else ""
                name = entry.served.database.name
                yield f"{flag} {number}: {name}{member}, Z = {entry.size:,}"
