"""Replies as HMMER 3.1b2 wrote them, which eggNOG-mapper reads: its x86-64 structs, raw.

All hits come first. Then, for each hit, come all its domains and all its alignments.
A pointer to a line of an alignment is an offset from the hit's first domain.
"""

import struct
from collections.abc import Sequence

from hmmhive.engine.records import ALIGNMENT, ALIGNMENT_STRINGS, HIT, domains

STATUS = struct.Struct("<I4xQ")
_STATS = struct.Struct("<5d2I9q")
_HIT = struct.Struct("<3QI4xd3f4x3df9I4Q")
_DOMAIN = struct.Struct("<4i5f4xd2i16x")
_ALIGNMENT = struct.Struct("<7QI4x3Q3I4x6QI4x8x")


def append_body(
    reply: bytearray, stats: Sequence[float], records: bytes, offsets: memoryview
) -> None:
    """The hits must have numeric ids for names: this layout has room for nothing else."""
    body = len(reply)
    reply += _STATS.pack(*stats)
    table = len(reply)
    reply += bytes(_HIT.size * len(offsets))
    for number, offset in enumerate(offsets):
        hit, start = HIT.read(records, offset), len(reply) - body
        name, place = int(HIT.strings(records, offset, hit)["name"]), table + _HIT.size * number
        fields = hit[hit._fields.index("sortkey") : hit._fields.index("seqidx")]
        _HIT.pack_into(reply, place, name, 0, 0, 0, *fields, 0, 0, start, start)
        reply += _domains(records, offset, hit.ndom)


def _domains(records: bytes, offset: int, count: int) -> bytearray:
    packed, alignments = bytearray(), bytearray()
    for _, d, start, a in domains(records, offset):
        scores = (d.envsc, d.domcorrection, d.dombias, d.oasc, d.bitscore, d.lnP)
        packed += _DOMAIN.pack(
            d.ienv, d.jenv, d.iali, d.jali, *scores, d.is_reported, d.is_included
        )
        first, text = _DOMAIN.size * count + len(alignments) + _ALIGNMENT.size, b""
        places = {name: 0 for name in ALIGNMENT_STRINGS if name != "ntseq"}
        for name, string in ALIGNMENT.strings(records, start, a).items():
            places[name] = first + len(text)
            text += string + b"\0"
        pointers = list(places.values())  # to seven lines, then to each side's three labels
        profile = (*pointers[7:10], a.hmmfrom, a.hmmto, a.m)
        sequence = (*pointers[10:], a.sqfrom, a.sqto, a.l)
        alignments += _ALIGNMENT.pack(*pointers[:7], a.n, *profile, *sequence, len(text)) + text
    return packed + alignments
