"""hmmpgmd's sequence file: FASTA under a line of totals, with membership bits in each header.

    #<residues> <sequences> <databases> <count 1> <full count 1> ... <stamp>
    >1 101 optional description

A full count is the search space Z of its database, repeats included.
"""

import re
from array import array
from collections import Counter
from dataclasses import dataclass

from hmmhive.errors import InputError
from hmmhive.formats.labels import as_text
from hmmhive.formats.source import Source

MAX_MEMBERS = 32


@dataclass(frozen=True)
class Totals:
    residues: int
    sequences: int
    counts: tuple[int, ...]
    full_counts: tuple[int, ...]

    @classmethod
    def of(cls, source: Source) -> "Totals":
        line = re.match(rb"\s*#((?:[ \t]*\d{1,18}\b)+)", source.head)
        numbers = [int(word) for word in line[1].split()] if line else []
        members = numbers[2] if len(numbers) > 2 else 0
        if not 1 <= members <= MAX_MEMBERS or len(numbers) < 3 + 2 * members:
            raise InputError(
                f"{source.name}, line 1: an hmmpgmd file starts with '#residues sequences "
                f"databases', then two counts for each of 1 to {MAX_MEMBERS} databases."
            )
        pairs = numbers[3 : 3 + 2 * members]
        return cls(numbers[0], numbers[1], tuple(pairs[::2]), tuple(pairs[1::2]))

    def line(self, stamp: str) -> bytes:
        pairs = zip(self.counts, self.full_counts, strict=True)
        counts = " ".join(f"{count} {full}" for count, full in pairs)
        return f"#{self.residues} {self.sequences} {len(self.counts)} {counts} {stamp}\n".encode()


class Membership:
    """Takes the membership word out of each description, and checks the totals."""

    def __init__(self, source: Source) -> None:
        self._name, self._totals = source.name, Totals.of(source)
        self._seen: Counter[int] = Counter()

    def split(self, labels: bytes) -> tuple[bytes, bytes]:
        """The labels without their membership words, and those as one uint32 each."""
        fields, members = labels.split(b"\0"), array("I")
        databases = len(self._totals.counts)
        for i in range(2, len(fields), 3):
            word, _, fields[i] = fields[i].partition(b" ")
            if word.strip(b"01") or len(word.rstrip(b"0")) > databases:
                raise InputError(
                    f"{self._name}, record {as_text(fields[i - 2])}: {as_text(word[:40])!r} is not "
                    f"a 0 or 1 for each of {databases} databases. Is the file plain FASTA?"
                )
            members.append(int(word[::-1] or b"0", 2))
        self._seen.update(members)
        return b"\0".join(fields), members.tobytes()

    def check(self, residues: int) -> None:
        totals = self._totals
        checks = [
            ("sequences", totals.sequences, self._seen.total()),
            ("residues", totals.residues, residues),
        ]
        for i, count in enumerate(totals.counts):
            found = sum(n for bits, n in self._seen.items() if bits >> i & 1)
            checks.append((f"members of database {i + 1}", count, found))
        for what, promised, found in checks:
            if promised != found:
                raise InputError(
                    f"{self._name}: its first line promises {promised:,} {what}, but it holds "
                    f"{found:,}. It is truncated or was edited; copy or export it again."
                )
