"""Write the segments of a build or an append, and commit them.

Helper threads parse, pack and hash the sequences, and index their names. One thread finds the
repeats and writes. Memory holds the labels and the index of one segment, whatever the input's size,
and the file does not depend on the number of threads.
"""

import json
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from xxhash import xxh3_128_hexdigest

from hmmhive.database.base import BaseDatabase
from hmmhive.database.container import ContainerWriter, Extent, Manifest, checksum_in_format_1
from hmmhive.database.contents import Batch, Contents
from hmmhive.database.segment import SECTIONS
from hmmhive.database.watch import FileMap
from hmmhive.errors import InputError
from hmmhive.formats.labels import split_label
from hmmhive.formats.parallel import Helpers
from hmmhive.formats.source import CHUNK_BYTES
from hmmhive.native import core

if TYPE_CHECKING:
    from hmmhive.database.classifier import Classifier

MAX_ENTRIES = 2**32 - 2
# A segment ends with the sequence that reaches either.
SEGMENT_ENTRIES, SEGMENT_LABEL_BYTES = 1 << 20, 96 << 20
_NAMES_AT_ONCE = 1 << 18


def write_database(
    file: BinaryIO,
    contents: Contents,
    threads: int = 1,
    classifier: "Classifier | None" = None,
    after: BaseDatabase[Any] | None = None,
    flush: bool = False,
) -> None:
    """Write a database, or append to `after`. `flush` has the disk keep up on the way."""
    out = ContainerWriter(file, after._container.header if after is not None else None, flush)
    before = after._container.manifest if after is not None else {}
    contents.entries = before.get("entries", 0)
    with Helpers(threads if threads > 1 else 0) as helpers:
        segments = _Segments(out, helpers)
        if contents.kind == "profiles":
            letters = {"nodes": before.get("nodes", 0) + _write_profiles(segments, contents)}
        else:
            residues = _write_sequences(segments, contents, classifier)
            letters = {"residues": before.get("residues", 0) + residues}
        segments.write_names()
        repeats, example = _repeated_names(segments, after)
    facts: Manifest = {"kind": contents.kind, "entries": contents.entries, **letters}
    if contents.kind == "sequences":
        facts["member_sizes"] = contents.member_sizes
    facts["repeated_names"] = before.get("repeated_names", 0) + repeats
    if classifier:
        classifier.report(contents.notices)
        for name, data in classifier.sections().items():
            out.add(name, [data])
    # The checksum covers what can change an answer, and so not the name of a lone file.
    decisive = [extent[2] for extent in out.sections.values()]
    if classifier:
        decisive += [s["sections"]["taxa"][2] for s in segments.written if "taxa" in s["sections"]]
    out.add(
        "sources", [json.dumps([contents.starts, contents.sources, contents.in_folder]).encode()]
    )
    decisive += [out.sections["sources"][2]] * contents.in_folder
    decisive += [] if after is None else [after.checksum]
    parts = [
        checksum_in_format_1(facts, {name: s["sections"][name] for name in SECTIONS[contents.kind]})
        for s in segments.written
    ] + decisive
    checksum = parts[0] if len(parts) == 1 else xxh3_128_hexdigest(" ".join(parts).encode())
    if repeats:
        contents.warn_of_repeats(repeats, example)
    out.finish(**facts, checksum=checksum, segments=segments.written)


class _Segments:
    """The manifests of the segments written so far. Each gets its index of names a little later."""

    def __init__(self, out: ContainerWriter, helpers: Helpers) -> None:
        self.out, self.helpers, self.written = out, helpers, list[Manifest]()
        self.repeated = 0  # the hash of a name
        self._names: Callable[[], tuple[bytes, bytes, int]] | None = None

    def add(self, entries: int, sections: dict[str, Extent], labels: list[bytes]) -> None:
        self.write_names()
        self._names = self.helpers.start(partial(core.index_names, labels))
        sections["labels"] = self.out.section(labels)
        self.written.append({"entries": entries, "sections": sections})

    def write_names(self) -> None:
        if self._names:
            (hashes, keys, repeated), self._names = self._names(), None
            self.repeated = self.repeated or repeated
            sections = self.written[-1]["sections"]
            sections["name_hashes"] = self.out.section([hashes])
            sections["keys"] = self.out.section([keys])


class _Packed(NamedTuple):
    block: core.PackedBlock
    labels: bytes
    members: bytes
    taxa: bytes
    residues: int


class _SequenceWriter:
    def __init__(self, segments: _Segments) -> None:
        self._segments, self._out = segments, segments.out
        self._begin()

    def add(self, packed: _Packed) -> int:
        starts, begin = memoryview(packed.block.label_starts).cast("Q"), 0
        while begin < len(starts) - 1:
            if self._entries >= SEGMENT_ENTRIES or self._label_bytes >= SEGMENT_LABEL_BYTES:
                self.end_segment()
                self._begin()
            last = min(len(starts) - 1, begin + SEGMENT_ENTRIES - self._entries)
            room = SEGMENT_LABEL_BYTES - self._label_bytes
            end = bisect_left(starts, starts[begin] + room, begin, last)
            own = slice(4 * begin, 4 * end)
            self._out.write(self._index.add(packed.block, begin, packed.members[own]))
            self._labels.append(packed.labels[starts[begin] : starts[end]])
            self._taxa += packed.taxa[own]
            self._entries += end - begin
            self._label_bytes += starts[end] - starts[begin]
            begin = end
        return packed.residues

    def end_segment(self) -> None:
        sections = {"residues": self._out.section()}
        arrays = self._index.arrays() | {"taxa": bytes(self._taxa)}
        del self._index
        for name in list(arrays):
            sections[name] = self._out.section([arrays.pop(name)])
        self._segments.add(self._entries, sections, self._labels)

    def _begin(self) -> None:
        self._index = core.SequenceIndex(self._out.file.fileno(), self._out.file.tell())
        self._labels, self._taxa = list[bytes](), bytearray()
        self._entries = self._label_bytes = 0


def _write_sequences(
    segments: _Segments, contents: Contents, classifier: "Classifier | None"
) -> int:
    """Returns the number of residues."""

    def pack(batch: Batch) -> _Packed:
        block, taxa = batch.block, batch.taxa or core.taxa_of_labels(batch.block.labels)
        if contents.entries > MAX_ENTRIES:
            raise InputError(
                f"a database holds at most {MAX_ENTRIES:,} sequences. Build several, and search "
                "each with -Z set to their total."
            )
        taxa = classifier.taxa(block.labels, taxa, batch.source) if classifier else taxa
        return _Packed(block.packed(), block.labels, block.members, taxa, len(block.residues))

    helpers, writer = segments.helpers, _SequenceWriter(segments)
    packed = helpers.in_order(partial(pack, batch) for batch in contents.batches(helpers))
    with Helpers(min(helpers.threads, 1)) as scribe:
        residues = sum(scribe.in_order((partial(writer.add, each) for each in packed), ahead=16))
    writer.end_segment()
    return residues


def _write_profiles(segments: _Segments, contents: Contents) -> int:
    """Returns the number of nodes. Each profile is kept whole, beside its tables."""
    import tempfile

    def starts(sizes: Iterable[int]) -> Extent:
        return out.section([array("Q", accumulate(sizes, initial=0)).tobytes()])

    out, labels, cutoffs, nodes = segments.out, list[bytes](), bytearray(), 0
    table_sizes, hmm_sizes = array("Q"), array("Q")
    with tempfile.TemporaryFile(dir=contents.folder) as spool:
        for profile in contents.profiles(segments.helpers):
            out.write(profile.table)
            labels.append(profile.label)
            table_sizes.append(len(profile.table))
            hmm_sizes.append(spool.write(profile.binary))
            cutoffs.append(profile.cutoffs)
            nodes += profile.nodes
        sections = {"tables": out.section(), "table_starts": starts(table_sizes)}
        spool.seek(0)
        sections["hmms"] = out.section(iter(partial(spool.read, CHUNK_BYTES), b""))
    sections["hmm_starts"], sections["label_starts"] = starts(hmm_sizes), starts(map(len, labels))
    sections["cutoffs"] = out.section([bytes(cutoffs)])
    segments.add(len(labels), sections, [b"".join(labels)])
    return nodes


def _repeated_names(segments: _Segments, after: BaseDatabase[Any] | None) -> tuple[int, bytes]:
    """How many of the new entries repeat an earlier name, and one such name."""
    written, repeated = segments.written, segments.repeated
    data = memoryview(FileMap.of(segments.out.file, "the new database"))

    def section(segment: Manifest, name: str) -> memoryview:
        start, length, _ = segment["sections"][name]
        return data[start : start + length]

    added = [section(segment, "name_hashes") for segment in written]
    distinct = sum(map(len, added)) // 8
    if after is not None or len(added) > 1:
        helpers, old = segments.helpers, [] if after is None else after._segments
        earlier = list(helpers.in_order(each.name_hashes for each in old))
        parts = distinct // _NAMES_AT_ONCE + 2
        calls = (partial(core.new_names, earlier, added, part, parts) for part in range(parts))
        counts, shared = zip(*helpers.in_order(calls), strict=True)
        distinct, repeated = sum(counts), repeated or max(shared)
    for segment in written if repeated else ():
        keys, starts = (section(segment, name).cast("Q") for name in ("keys", "label_starts"))
        bounds = (bisect_left(keys, (repeated >> 32) + more << 32) for more in (0, 1))
        for position in (word & 0xFFFFFFFF for word in keys[slice(*bounds)]):
            label = bytes(section(segment, "labels")[starts[position] : starts[position + 1]])
            if core.key_hash(name := split_label(label)[0]) == repeated:
                return sum(each["entries"] for each in written) - distinct, name
    return 0, b""
