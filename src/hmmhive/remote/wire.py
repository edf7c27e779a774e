"""Queries and results as the remote client and the job store keep them, without loss.

A reply to the client is a run of frames: a kind byte, a little-endian uint64 length
and that many bytes. PROGRESS frames (JSON: queries done) keep a quiet connection
alive, one RESULT frame follows for each query in order, and FAILURE (text) ends it early.
"""

import io
import json
import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.results import Result, Statistics
from hmmhive.formats.folders import Sources

VERSION = 1
MEDIA_TYPE = "application/vnd.hmmhive.frames"
PROGRESS, RESULT, FAILURE = b"P", b"R", b"F"

_FRAME = struct.Struct("<cQ")
_RESULT = struct.Struct("<4Q")  # lengths of the heading, records, offsets and unreported records
_BINARY_FIELDS = ("label", "residues", "hmm")


def query_as_json(query: Query) -> dict[str, Any]:
    binary = {name: b64encode(getattr(query, name)).decode() for name in _BINARY_FIELDS}
    return {"kind": query.kind, "length": query.length, "cutoffs": list(query.cutoffs), **binary}


def query_from_json(fields: Mapping[str, Any]) -> Query:
    label, residues, hmm = (b64decode(fields[name], validate=True) for name in _BINARY_FIELDS)
    return Query(fields["kind"], fields["length"], label, residues, hmm, tuple(fields["cutoffs"]))


def pack_result(result: Result) -> bytes:
    """All but the query and the options, which whoever asked already has."""
    heading = {
        "program": result.program,
        "statistics": vars(result.statistics),
        "error": result.error,
        "capped": result.capped,
        "sources": result._own_sources().as_plain(),
    }
    parts = (json.dumps(heading).encode(), result._records, result._offsets, result._unreported)
    return b"".join((_RESULT.pack(*map(len, parts)), *parts))


def _copy(data: memoryview) -> bytes:
    """In steps, between which a server's other threads get their turn."""
    file, step = io.BytesIO(), 1 << 22
    for start in range(0, len(data), step):
        file.write(data[start : start + step])
    return file.getvalue()


def unpack_result(data: bytes, query: Query, options: SearchOptions) -> Result:
    parts, start = [], _RESULT.size
    for length in _RESULT.unpack_from(data):
        parts.append(_copy(memoryview(data)[start : start + length]))
        start += length
    heading = json.loads(parts[0])
    return Result(
        query,
        heading["program"],
        options,
        Statistics(**heading["statistics"]),
        _records=parts[1],
        _offsets=parts[2],
        _unreported=parts[3],
        error=heading["error"],
        capped=heading["capped"],
        sources=Sources.from_plain(heading.get("sources")),
    )


def frame(kind: bytes, data: bytes) -> bytes:
    return _FRAME.pack(kind, len(data)) + data


def read_frames(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The kind and bytes of each complete frame."""
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        while len(buffer) >= _FRAME.size:
            kind, length = _FRAME.unpack_from(buffer)
            end = _FRAME.size + length
            if len(buffer) < end:
                break
            yield kind, bytes(buffer[_FRAME.size : end])
            del buffer[:end]
