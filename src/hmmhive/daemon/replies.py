"""Replies as bytes, in the layout of HMMER 3.4 (also 3.3) or of HMMER 3.1b2."""

import struct
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from hmmhive.daemon import legacy
from hmmhive.daemon.status import Refusal, Status
from hmmhive.engine.records import HIT
from hmmhive.engine.results import Result

STATUS = struct.Struct(">IQ")
STATS = struct.Struct(">5d2B9Q")
NO_HITS = b"\xff" * 8  # stands in for the offsets

_MAX_ERROR_BYTES = 1000  # clients read an error with a single recv


class Stats(NamedTuple):
    """The fields that open a reply, in their order and under HMMER's names."""

    elapsed: float
    user: float
    sys: float
    Z: float
    domZ: float
    Z_setby: int
    domZ_setby: int
    nmodels: int
    nseqs: int
    n_past_msv: int
    n_past_bias: int
    n_past_vit: int
    n_past_fwd: int
    nhits: int
    nreported: int
    nincluded: int

    @classmethod
    def of(cls, result: Result, targets: int, seconds: tuple[float, float, float]) -> "Stats":
        """`targets` is the size of the whole database, whatever ranges were searched."""
        options, counts = result.options, result.statistics
        nmodels, nseqs = (targets, 1) if result.program == "hmmscan" else (1, targets)
        return cls(
            *seconds,
            Z=counts.Z,
            domZ=counts.domZ,
            Z_setby=options.Z is not None,
            domZ_setby=options.domZ is not None,
            nmodels=nmodels,
            nseqs=nseqs,
            n_past_msv=counts.past_msv,
            n_past_bias=counts.past_bias,
            n_past_vit=counts.past_viterbi,
            n_past_fwd=counts.past_forward,
            nhits=len(result),
            nreported=len(result),
            nincluded=counts.included,
        )


@dataclass(frozen=True)
class ReplyFormat:
    status: struct.Struct
    # Appends stats and hits, given the serialized hits and where each starts.
    append_body: Callable[[bytearray, Stats, bytes, memoryview], None]
    opening: bytes  # what every reply starts with, whatever its status

    def hits(self, stats: Stats, result: Result) -> bytearray:
        reply = bytearray(self.status.size)
        self.append_body(reply, stats, result._records, result._starts)
        self.status.pack_into(reply, 0, Status.OK, len(reply) - self.status.size)
        return reply

    def error(self, refusal: Refusal) -> bytes:
        text = str(refusal).replace("\0", " ").encode(errors="replace")[:_MAX_ERROR_BYTES]
        whole_characters = text.decode(errors="ignore").encode()
        return self.plain(refusal.status, whole_characters + b"\0")

    def plain(self, status: int, body: bytes) -> bytes:
        return self.status.pack(status, len(body)) + body


def _append_body(reply: bytearray, stats: Stats, records: bytes, offsets: memoryview) -> None:
    big_endian = array("Q", offsets)
    big_endian.byteswap()
    reply += STATS.pack(*stats) + (big_endian.tobytes() or NO_HITS)
    first = len(reply)
    reply += records
    for offset in offsets:  # hmmpgmd leaves seqidx unset, and clients must not come to rely on it
        HIT.edit(reply, first + offset, seqidx=0)


FORMATS = {
    "3.4": ReplyFormat(STATUS, _append_body, b"\0"),
    "3.1": ReplyFormat(legacy.STATUS, legacy.append_body, b""),
}
