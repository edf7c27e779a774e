"""The bytes of a hit as HMMER serializes it, with HMMER's names for the fields.

A hit is followed by each of its domains, and a domain by its alignment. Each of the three
starts with its size, and ends with NUL-terminated strings.
"""

from array import array
from collections import namedtuple
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from struct import Struct, calcsize
from typing import Any

INCLUDED, REPORTED, NEW, DROPPED = 1, 2, 4, 8  # a hit's flags


class Layout:
    """Numbers as `name:format`, then strings, with the presence bit of each that is optional."""

    def __init__(self, numbers: str, **strings: int) -> None:
        formats = dict(field.split(":") for field in numbers.split())
        starts = accumulate(map(calcsize, formats.values()), initial=0)
        self._places = {n: (Struct(f">{f}"), next(starts)) for n, f in formats.items()}
        self._numbers = Struct(">" + "".join(formats.values()))
        self._names = cache(lambda has: [n for n, bit in strings.items() if not bit or has & bit])
        self._record: Any = namedtuple("Record", formats)  # type: ignore[misc]

    def read(self, records: bytes, offset: int = 0) -> Any:
        return tuple.__new__(self._record, self._numbers.unpack_from(records, offset))

    def edit(self, records: bytearray, offset: int, **values: int) -> None:
        for name, value in values.items():
            field, start = self._places[name]
            field.pack_into(records, offset + start, value)

    def strings(self, records: bytes, offset: int, record: Any) -> dict[str, bytes]:
        """Those that are present, of the record that was read at `offset`."""
        text = records[offset + self._numbers.size : offset + record.size]
        return dict(zip(self._names(record.present), text.split(b"\0"), strict=False))


HIT = Layout(
    "size:I window_length:i sortkey:d score:f pre_score:f sum_score:f lnP:d pre_lnP:d sum_lnP:d "
    "nexpected:f nregions:i nclustered:i noverlaps:i nenvelopes:i ndom:i flags:I nreported:i "
    "nincluded:i best_domain:i seqidx:q subseq_start:q present:B",
    name=0, acc=1, desc=2,
)  # fmt: skip
DOMAIN = Layout(
    "size:I ienv:q jenv:q iali:q jali:q iorf:q jorf:q envsc:f domcorrection:f dombias:f oasc:f "
    "bitscore:f lnP:d is_reported:i is_included:i scores_per_pos_length:i"
)
ALIGNMENT_STRINGS = {
    "rfline": 1, "mmline": 2, "csline": 4, "model": 0, "mline": 0, "aseq": 16, "ntseq": 32,
    "ppline": 8, "hmmname": 0, "hmmacc": 0, "hmmdesc": 0, "sqname": 0, "sqacc": 0, "sqdesc": 0,
}  # fmt: skip
ALIGNMENT = Layout(
    "size:I n:i hmmfrom:i hmmto:i m:i sqfrom:q sqto:q l:q present:B", **ALIGNMENT_STRINGS
)


def walk(records: bytes, offset: int, count: int) -> Iterator[tuple[int, Any, int, Any]]:
    """Of `count` domains from `offset`: each one's offset and fields, then its alignment's."""
    for _ in range(count):
        domain = DOMAIN.read(records, offset)
        alignment = ALIGNMENT.read(records, offset + domain.size)
        yield offset, domain, offset + domain.size, alignment
        offset += domain.size + alignment.size


def domains(records: bytes, offset: int = 0) -> Iterator[tuple[int, Any, int, Any]]:
    """As `walk`, for the hit at `offset`."""
    hit = HIT.read(records, offset)
    return walk(records, offset + hit.size, hit.ndom)


def joined(hits: Sequence[bytes]) -> tuple[bytes, bytes]:
    """The records of a result, and the offset of each hit."""
    return b"".join(hits), array("Q", accumulate(map(len, hits), initial=0))[:-1].tobytes()


def identity(match_line: str, unequal: str = " +") -> float:
    """Equal columns over all columns, gaps included. With `unequal=" "`, the similar ones."""
    return _equal(match_line, unequal) / len(match_line)


def ebi_identity(match_line: str, alignment: Any, unequal: str = " +") -> tuple[float, int]:
    """As `identity`, but over the shorter side without its gaps; and the count of columns."""
    shorter = 1 + min(alignment.hmmto - alignment.hmmfrom, alignment.sqto - alignment.sqfrom)
    return _equal(match_line, unequal) / shorter, _equal(match_line, unequal)


def _equal(match_line: str, unequal: str) -> int:
    return len(match_line) - sum(map(match_line.count, unequal))
