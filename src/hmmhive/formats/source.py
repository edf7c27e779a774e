"""Open a file, a pipe or standard input, compressed or not, and tell what it holds."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, Literal

from xopen import xopen

from hmmhive.errors import InputError

Path = str | os.PathLike[str]
Content = Literal["empty", "fasta", "flatfile", "profiles", "binary profiles", "alignment", "hive"]

HIVE_MAGIC = b"\x89HMMHIVE"
CHUNK_BYTES = 1 << 20

_OPENINGS: list[tuple[Content, bytes]] = [
    ("empty", rb"\Z"),
    ("hive", re.escape(HIVE_MAGIC)),
    ("binary profiles", rb"[\xb5-\xba]\xed\xed\xe8"),
    ("profiles", rb"HMMER[23]"),
    ("alignment", rb"# STOCKHOLM|CLUSTAL|MUSCLE|PROBCONS"),
    ("flatfile", rb"LOCUS |ID   "),
    ("fasta", rb"[>;]"),
]


class Source:
    """One input, read once from start to end. `name` is what messages call it."""

    def __init__(self, file: BinaryIO, name: str, stored: BinaryIO | None = None) -> None:
        self.name = name
        self._file = file
        self._stored = stored if stored is not None and stored.seekable() else None
        self._bytes_read = 0
        self.head = self._read().removeprefix(codecs.BOM_UTF8)
        self.content = self._recognise()

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "Source":
        return cls(io.BytesIO(data), name)

    def chunks(self) -> Iterator[bytes]:
        if self.head:
            yield self.head
        yield from iter(self._read, b"")

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def fraction_read(self) -> float | None:
        """None for a pipe, whose length is unknown."""
        if self._stored is None or self._stored.closed:
            return None
        return self._stored.tell() / max(1, os.fstat(self._stored.fileno()).st_size)

    def estimate_records(self) -> float | None:
        """For progress bars: the density of records in the head, times the whole length."""
        fraction = self.fraction_read()
        in_head = self.head.count(b">" if self.content == "fasta" else b"\n//")
        return (
            in_head / len(self.head) * self._bytes_read / fraction if fraction and in_head else None
        )

    def _read(self) -> bytes:
        try:
            chunk = self._file.read(CHUNK_BYTES)
        except Exception as error:  # each decompressor has its own exception types
            raise InputError(
                f"{self.name}: cannot be read to its end ({error}). "
                "If it is truncated or damaged, copy or download it again."
            ) from error
        self._bytes_read += len(chunk)
        return chunk

    def _recognise(self) -> Content:
        start = self.head.lstrip()
        for content, pattern in _OPENINGS:
            if re.match(pattern, start):
                return content
        found = start.splitlines()[0][:30].decode(errors="replace")
        raise InputError(
            f"{self.name}: starts with {found!r}, which is not FASTA, a profile, an alignment "
            "or a built database. A FASTA record starts with a line like '>name'."
        )


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """`-` is standard input. Compression is recognised by content."""
    name = "standard input" if path == "-" else os.fspath(path)
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            file = stack.enter_context(xopen(raw, "rb", threads=0))
        except OSError as error:
            raise InputError(f"{name}: {error.strerror or error}.") from error
        yield Source(file, name, raw)
