"""Replies as HMMER 3.1b2 wrote them, which eggNOG-mapper reads: its x86-64 structs, raw.

All hits come first. Then, for each hit, come all its domains and all its alignments.
A pointer to a line of an alignment is an offset from the hit's first domain.
"""

import struct
from collections.abc import Sequence

from hmmhive.engine import hits

STATUS = struct.Struct("<I4xQ")
_STATS = struct.Struct("<5d2I9q")
_HIT = struct.Struct("<3QI4xd3f4x3df9I4Q")
_DOMAIN = struct.Struct("<4i5f4xd2i16x")
_ALIGNMENT = struct.Struct("<7QI4x3Q3I4x6QI4x8x")

# The presence bits of rf, mm, cs, model, mline, aseq and pp; 0 is always present.
_LINE_BITS = (1, 2, 4, 0, 0, 16, 8)


def append_body(
    reply: bytearray, stats: Sequence[float], records: bytes, offsets: memoryview
) -> None:
    """The hits must have numeric ids for names: this layout has room for nothing else."""
    body = len(reply)
    reply += _STATS.pack(*stats)
    table = len(reply)
    reply += bytes(_HIT.size * len(offsets))
    for number, offset in enumerate(offsets):
        size, _, *fields, _, _, _ = hits.HIT.unpack_from(records, offset)  # sortkey to best_domain
        name = records[offset + hits.HIT.size : records.index(0, offset + hits.HIT.size)]
        start = len(reply) - body
        place = table + _HIT.size * number
        _HIT.pack_into(reply, place, int(name), 0, 0, 0, *fields, 0, 0, start, start)
        reply += _domains(records, offset + size, count=fields[12])


def _domains(records: bytes, offset: int, count: int) -> bytearray:
    domains, alignments = bytearray(), bytearray()
    for _ in range(count):
        size, *fields = hits.DOMAIN.unpack_from(records, offset)
        domains += _DOMAIN.pack(*fields[:4], *fields[6:14])
        offset += size
        size, columns, *coordinates, present = hits.ALIGNMENT.unpack_from(records, offset)
        text = records[offset + hits.ALIGNMENT.size : offset + size]
        offset += size
        pointer = _DOMAIN.size * count + len(alignments) + _ALIGNMENT.size
        strings = iter(text.split(b"\0"))
        pointers = []
        for bit in (*_LINE_BITS, *[0] * 6):  # then the two names, accessions and descriptions
            pointers.append(pointer if not bit or present & bit else 0)
            pointer += len(next(strings)) + 1 if pointers[-1] else 0
        profile, sequence = (*pointers[7:10], *coordinates[:3]), (*pointers[10:], *coordinates[3:])
        alignments += _ALIGNMENT.pack(*pointers[:7], columns, *profile, *sequence, len(text)) + text
    return domains + alignments
