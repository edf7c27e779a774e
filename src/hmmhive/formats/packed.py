"""Profiles as a search takes them: in HMMER's binary format, with no PyHMMER object.

Parsing a profile's text costs a tenth as much as searching a proteome with it, so it is done a
piece at a time, which threads can share.
"""

import os
from collections.abc import Iterator
from functools import partial
from itertools import chain

from xxhash import xxh3_128

from hmmhive.formats import pressed, profiles
from hmmhive.formats.labels import label_of
from hmmhive.formats.parallel import ALONE, Helpers
from hmmhive.formats.source import Source
from hmmhive.native import core
from hmmhive.notices import Notices

Packed = tuple[int, bytes, bytes, tuple[str, ...]]  # nodes, label, binary, the cutoffs it has

_CUTOFFS = ("cut_ga", "cut_tc", "cut_nc")
_CUTOFFS_OF_BITS = [tuple(c for i, c in enumerate(_CUTOFFS) if n >> i & 1) for n in range(8)]
_END = b"\n//\n"
_MOST_CHUNKS = 64  # in a piece, which is more than the longest profile takes


def pack(hmm: profiles.HMM) -> Packed:
    return hmm.M, label_of(hmm), profiles.to_binary(hmm), tuple(profiles.cutoffs_of(hmm))


def read_packed(
    source: Source, notices: Notices, helpers: Helpers = ALONE, check_pressed: bool = True
) -> Iterator[Packed]:
    """What `profiles.read_and_check` gives, with the same errors and warnings."""
    read: Iterator[Packed] = map(pack, profiles.read_profiles(source, notices=notices))
    count, digest = 0, xxh3_128()
    beside_pressed = check_pressed and source.path and os.path.isfile(f"{source.path}.h3m")
    for profile in _from_text(source, helpers) if source.content == "profiles" else read:
        count += 1
        if beside_pressed:
            digest.update(profile[2])
        yield profile
    if check_pressed and source.path:
        pressed.check(source.path, count, digest.digest, notices)


def _from_text(source: Source, helpers: Helpers) -> Iterator[Packed]:
    """From the first piece that is not regular, the general reader takes over."""
    line, regular = 1, True

    def parse(parts: list[memoryview]) -> "tuple[bytes, core._Profiles | None]":
        text = b"".join(parts)
        return text, core.pack_profiles(text) if regular else None

    pieces = helpers.in_order(partial(parse, parts) for parts in _pieces(source, helpers))
    for text, parsed in pieces:
        if parsed is None:
            regular = False
            records = source.records("profile", chain([text], (t for t, _ in pieces)), line)
            yield from map(pack, profiles.parse_records(source, records))
            return
        line += parsed[0]
        for nodes, label, binary, bits in parsed[1]:
            yield nodes, label, binary, _CUTOFFS_OF_BITS[bits]


def _pieces(source: Source, helpers: Helpers) -> Iterator[list[memoryview]]:
    """All the text, cut after profiles where that is possible."""
    parts: list[memoryview] = []
    for chunk in source.text_chunks(helpers):
        if (end := chunk.rfind(_END)) >= 0 or len(parts) == _MOST_CHUNKS:
            end = end + len(_END) if end >= 0 else len(chunk)
            yield [*parts, memoryview(chunk)[:end]]
            parts = [memoryview(chunk)[end:]]
        else:
            parts.append(memoryview(chunk))
    yield parts
