"""Stored values as bytes: version 1 of the store's value format.

A value is one byte for its kind, then MessagePack or pickle in a checksummed Zstandard frame.
Records and plain values never use pickle, so reading them runs nobody's code.
A record does not repeat its query or its job, which the store holds already.
"""

import pickle
import sys
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

import msgpack

from hmmhive.batch.blast.records import BlastHit, BlastMatch, BlastRecord
from hmmhive.batch.records import DatabaseSummary, HitLine
from hmmhive.batch.spec import BatchSpec, Item, Origin
from hmmhive.errors import QueryError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

RECORD, PLAIN, PICKLED = b"R", b"V", b"P"
MAX_DEPTH = 32  # of tuples, sets and records; each level takes some 40 kB of the C stack
MAX_BYTES = 900_000_000  # SQLite's rows end at a billion

_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_COLLECTIONS: dict[int, type] = {1: tuple, 2: set, 3: frozenset}
_NAMED: dict[int, type] = {4: HitLine, 5: DatabaseSummary}
_CODES = {kind: code for code, kind in (_COLLECTIONS | _NAMED).items()}
_INTEGER, _BLAST_RECORD, _BLAST_HIT, _BLAST_MATCH = 6, 10, 11, 12
_HMMER_RECORD, _HMMER_HIT, _HMMER_MATCH = 20, 21, 22
_STATISTICS = (
    "Z", "domZ", "targets", "target_length", "past_msv", "past_bias", "past_viterbi",
    "past_forward", "included", "elapsed",
)  # fmt: skip

_match_fields = attrgetter(*(field.name for field in fields(BlastMatch)))


@dataclass(frozen=True)
class Codec:
    """Encodes and decodes the value of one query."""

    spec: BatchSpec
    origin: Origin
    item: Item

    def encode(self, value: object) -> bytes:
        try:
            kind, data = RECORD if is_record(value) else PLAIN, self._pack(value)
        except (TypeError, ValueError, AttributeError, RecursionError):
            try:
                kind, data = PICKLED, pickle.dumps(value, protocol=5)
            except Exception as error:
                raise QueryError(f"the filter's value cannot be pickled ({error}).") from None
        encoded = kind + zstd.compress(data, options=_COMPRESSION)
        if len(encoded) > MAX_BYTES:
            raise QueryError(
                f"its value takes {len(encoded):,} bytes, over the limit of {MAX_BYTES:,}. "
                "Use a stricter threshold or --max-hits."
            )
        return encoded

    def decode(self, encoded: bytes) -> Any:
        """The caller decides whether a `PICKLED` value may be read."""
        try:
            data = zstd.decompress(memoryview(encoded)[1:])
        except zstd.ZstdError as error:
            raise ValueError(error) from error
        return pickle.loads(data) if encoded[:1] == PICKLED else self._unpack(data)

    def _pack(self, value: object, depth: int = 0) -> bytes:
        def extension(inner: object) -> msgpack.ExtType:
            code, content = self._take_apart(inner)
            return msgpack.ExtType(code, self._pack(content, _deeper(depth)))

        packed: bytes = msgpack.packb(
            value, default=extension, strict_types=True, unicode_errors="surrogatepass"
        )
        return packed

    def _unpack(self, data: bytes, depth: int = 0) -> Any:
        def extension(code: int, inner: bytes) -> Any:
            return self._object(code, self._unpack(inner, _deeper(depth)))

        return msgpack.unpackb(
            data, ext_hook=extension, strict_map_key=False, unicode_errors="surrogatepass"
        )

    def _take_apart(self, value: Any) -> tuple[int, object]:
        kind = type(value)
        if kind in _CODES:
            return _CODES[kind], list(value)
        if kind is int:  # beyond 64 bits
            return _INTEGER, hex(value)
        if kind is BlastMatch:
            return _BLAST_MATCH, list(_match_fields(value))
        if kind is BlastHit:
            return _BLAST_HIT, _hit_fields(value)
        if kind is BlastRecord:
            query = [value.query_name, value.query_description, value.query_length]
            return _BLAST_RECORD, [*query, value.capped, [_hit_fields(hit) for hit in value.hits]]
        if hmmer := sys.modules.get("hmmhive.batch.hmmer.records"):
            if kind is hmmer.HmmerMatch:
                return _HMMER_MATCH, list(value._origin)
            if kind is hmmer.HmmerHit:
                return _HMMER_HIT, [*value._arguments, value.source]
            if kind is hmmer.HmmerRecord and value.query == hmmer.as_query(self.spec, self.item):
                statistics = [getattr(value.statistics, name) for name in _STATISTICS]
                hits = [value._records, value._offsets, value._unreported]
                # The first record lists every file, for a matrix to show those without hits too.
                whole = self.item.position == 1 and value.program != "hmmscan"
                sources = value.sources if whole else value._own_sources()
                return _HMMER_RECORD, [statistics, value.capped, *hits, sources.as_plain()]
        raise TypeError(f"a {kind.__name__} is not a plain value")

    def _object(self, code: int, content: Any) -> Any:
        if code in _COLLECTIONS:
            return _COLLECTIONS[code](content)
        if code in _NAMED:
            return _NAMED[code](*content)
        if code == _INTEGER:
            return int(content, 16)
        if code == _BLAST_MATCH:
            return BlastMatch(*content)
        if code == _BLAST_HIT:
            return _blast_hit(*content)
        if code == _BLAST_RECORD:
            name, description, length, capped, hits = content
            spec, origin = self.spec, self.origin
            return BlastRecord(
                *(name, description, length, spec.program.upper()),
                *(origin["version"], origin["date"], DatabaseSummary.of(origin)),
                [_blast_hit(*hit) for hit in hits],
                capped,
            )
        return self._hmmer_object(code, content)

    def _hmmer_object(self, code: int, content: Any) -> Any:
        from hmmhive.batch.hmmer.records import HmmerHit, HmmerRecord, as_query
        from hmmhive.engine.results import Result, Statistics
        from hmmhive.formats.folders import Sources

        if code == _HMMER_MATCH:
            return content[0].matches[content[1]]
        if code == _HMMER_HIT:
            return HmmerHit(*content)
        if code != _HMMER_RECORD:
            raise ValueError(f"unknown type {code}")
        numbers, capped, records, offsets, unreported, *more = content
        sources = Sources.from_plain(more[0] if more else None)
        program: Any = self.spec.program
        statistics = Statistics(**dict(zip(_STATISTICS, numbers, strict=True)))
        query, options = as_query(self.spec, self.item), self.spec.search_options
        result = Result(
            query, program, options, statistics, records, offsets, unreported, None, capped, sources
        )
        return HmmerRecord.of(result, self.origin)


def is_whole(encoded: bytes) -> bool:
    """Whether it passes the checksum of its frame."""
    try:
        zstd.decompress(memoryview(encoded)[1:])
    except zstd.ZstdError:
        return False
    return encoded[:1] in (RECORD, PLAIN, PICKLED)


def is_record(value: object) -> bool:
    """HMMER's records are looked up by name, so that other stores open without the engine."""
    hmmer = sys.modules.get("hmmhive.batch.hmmer.records")
    return type(value) is BlastRecord or (hmmer is not None and type(value) is hmmer.HmmerRecord)


def _deeper(depth: int) -> int:
    if depth == MAX_DEPTH:
        raise ValueError(f"it is nested over {MAX_DEPTH} deep")
    return depth + 1


def _hit_fields(hit: BlastHit) -> list[object]:
    matches = [list(_match_fields(match)) for match in hit.matches]
    return [hit.name, hit.description, hit.subject_length, matches]


def _blast_hit(name: str, description: str, length: int, matches: list[Any]) -> BlastHit:
    return BlastHit(name, description, length, [BlastMatch(*match) for match in matches])
