"""Open a file, a pipe or standard input, compressed or not, and tell what it holds."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any, BinaryIO, Literal

from hmmhive.errors import InputError, OptionError
from hmmhive.formats.parallel import ALONE, Helpers

Path = str | os.PathLike[str]
Content = Literal[
    "empty", "fasta", "hmmpgmd", "flatfile", "profiles", "binary profiles", "alignment", "hive"
]

HIVE_MAGIC = b"\x89HMMHIVE"
CHUNK_BYTES = 1 << 20
MAX_RECORD_BYTES = 1 << 30

FASTA_LIKE = ("afa", "a2m", "a3m")
GENE_MODES = ("auto", "single", "meta")

# Easel's names for formats, and what each holds.
_CONTENT_OF: dict[str, Content] = {
    "fasta": "fasta",
    **dict.fromkeys((*FASTA_LIKE, "stockholm", "pfam", "clustal"), "alignment"),
    **dict.fromkeys(("clustallike", "phylip", "phylips", "psiblast", "selex"), "alignment"),
    **dict.fromkeys(("genbank", "ddbj", "embl", "uniprot"), "flatfile"),
    "hmmpgmd": "hmmpgmd",
    "hmm": "profiles",
}
FORMATS = tuple(_CONTENT_OF)

_COMMENTS = rb"(?:[#;][^\r\n]*+\s*+)*+"
# Before Python 3.11.5 a possessive group keeps what a turn took before it failed. So the
# group that may fail after its first byte is lazy.
STOCKHOLM = rb"(?:#[^\r\n]*+\s*+)*?# STOCKHOLM"
_BINARY_OPENINGS: list[tuple[Content, bytes]] = [
    ("empty", rb"\Z"),
    ("hive", re.escape(HIVE_MAGIC)),
    ("binary profiles", rb"[\xb0\xb6-\xba]\xed\xed\xe8"),
]
_TEXT_OPENINGS: list[tuple[Content, bytes]] = [
    ("alignment", STOCKHOLM + rb"|CLUSTAL"),
    ("hmmpgmd", rb"#[ \t]*\d+(?:[ \t]+\d+){4}"),
    ("profiles", _COMMENTS + rb"HMMER[23]"),
    ("fasta", rb"\0?" + _COMMENTS + rb"(?:>|\Z)"),
    ("flatfile", rb"LOCUS |ID   |[^\r\n]{0,80}Genetic Sequence Data Bank"),
    ("alignment", rb"[^\r\n]{0,80}multiple sequence alignment"),
    ("alignment", rb"\d+[ \t]+\d+(?:[ \t]+[A-Za-z]\b)*[ \t]*[\r\n]"),  # PHYLIP
]
# SELEX and PSI-BLAST have no mark. Easel takes even "Not Found" for one; we want two
# rows, or one of 20 columns.
_NAMED_ROWS = (
    rb"#=(?:RF|CS|SS|SA)|%b(?:[^\s#]\S*+[ \t]++[A-Za-z*._~-]++[ \t]*+(?:[\r\n]\s*+|\Z)%b){2}"
)
_NAMED_ROWS = _NAMED_ROWS % (_COMMENTS, _COMMENTS) + rb"|\S+[ \t]+[A-Za-z*._~-]{20,}\s*\Z"
_RECORD_START = re.compile(rb"[ \t]{0,99}(?:\xef\xbb\xbf)?(?:# STOCKHOLM|HMMER[23]|LOCUS |ID   )")
_DESCRIBED = {
    "fasta": "FASTA",
    "flatfile": "GenBank or EMBL text",
    "profiles": "a file of profiles",
    "alignment": "an alignment",
}
_BARE_RESIDUES = rb"(?:[A-Za-z0-9*.\- \t]|\xc2\xa0)+(?:[\r\n]|\Z)"
_MISTAKES = [
    (rb"\xff\xfe|\xfe\xff|\0?>\0", "is saved as UTF-16. Save it as UTF-8 or plain text"),
    (rb"PK\x03\x04", "is a zip archive or an Office document. Unpack it, or save it as plain text"),
    (rb"(?s).{257}ustar", "is a tar archive. Unpack it"),
    (rb"\{\\rtf", "is rich text (RTF). Save it as plain text"),
    (rb"(?i)<(?:!doctype|html|\?xml)", "is a web page or XML. Download the data as FASTA"),
    (rb"@.*\n.*\n\+", "is FASTQ. Convert it to FASTA; a protein search also needs it translated"),
    (rb"version https://git-lfs", "is a Git LFS pointer. Run 'git lfs pull'"),
]
_COMPRESSED_STARTS = b"\x1fB\xfd("  # gzip, bzip2, xz, Zstandard
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


class Source:
    """One input, read once from start to end. `name` is what messages call it.

    `format` is the user's word for what it holds. With `bare_name`, residues that
    lack a header are read as one FASTA record of that name.
    """

    source = ""  # what rows call it: a file's name, or its path inside the folder that was given
    in_folder, files = False, 1

    def __init__(
        self,
        stored: "io.BufferedReader | io.BytesIO",
        name: str,
        format: str | None = None,
        max_bytes: int | None = None,
        bare_name: str | None = None,
    ) -> None:
        self.name = name
        ending = re.search(r"\.(\w+?)(?:\.(?:gz|bz2|xz|zst))?\Z", name.lower())
        self.suffix = ending[1] if ending else ""
        self.format = checked_format(format)
        self.path: str | None = None  # set for a file, never for data that was sent to us
        self.first_line = 1
        self._stored, self._max_bytes, self._bytes_read = stored, max_bytes, 0
        self._size: int | None = None
        with self._reading():
            if stored.seekable():
                self._size = _complete_size(stored)
            self._file = _decompressed(stored)
        self.head = self._read().removeprefix(codecs.BOM_UTF8)
        self.content = self._recognise(bare_name)

    @classmethod
    def from_bytes(
        cls, data: bytes, name: str, format: str | None = None, max_bytes: int | None = None
    ) -> "Source":
        """`max_bytes` bounds what compressed data may grow to."""
        return cls(io.BytesIO(data), name, format, max_bytes)

    @property
    def holds_profiles(self) -> bool:
        return self.content in ("profiles", "binary profiles")

    def chunks(self, helpers: Helpers = ALONE) -> Iterator[bytes]:
        """Helpers share the reading of a file that is not compressed."""
        if self.head:
            yield self.head
        if helpers.threads and self.path and self._size and self._file is self._stored:
            file = self._stored
            starts = range(file.tell(), self._size, CHUNK_BYTES)
            reads = (partial(os.pread, file.fileno(), CHUNK_BYTES, start) for start in starts)
            with self._reading():
                for chunk in helpers.in_order(reads):
                    if len(chunk) < CHUNK_BYTES:
                        break
                    self._bytes_read += len(chunk)
                    file.seek(len(chunk), os.SEEK_CUR)
                    yield chunk
        yield from iter(self._read, b"")

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def records(
        self, what: str, rest: Iterable[bytes] | None = None, line: int = 1
    ) -> Iterator[tuple[int, bytes]]:
        """The first line's number and the text of each record that ends in a `//` line.

        Line ends become LF, and blank lines before a record are dropped.
        rest: what is left of `text_chunks`, which starts at that `line`, between records.
        """
        pending, searched = bytearray(), 0
        for chunk in self.text_chunks() if rest is None else rest:
            pending += chunk
            while (mark := _find_terminator(pending, searched)) >= 0:
                if not (end := pending.find(b"\n", mark + 1) + 1):
                    break
                if _RECORD_START.match(
                    pending, mark + 3, end
                ):  # files joined without a final newline
                    pending.insert(mark + 3, ord("\n"))
                    end = mark + 4
                whole = bytes(pending[:end])
                del pending[:end]
                text = whole.lstrip().removeprefix(codecs.BOM_UTF8).lstrip()
                if text.rstrip() != b"//":
                    yield line + whole.count(b"\n", 0, len(whole) - len(text)), text
                line, searched = line + whole.count(b"\n"), 0
            searched = mark if mark >= 0 else max(0, len(pending) - 2)
            if len(pending) > MAX_RECORD_BYTES:
                raise InputError(f"{self.name}, {what} at line {line}: no closing '//' in 1 GB.")
        if pending.rstrip().rpartition(b"\n")[2].strip() == b"//" != pending.strip():  # indented
            yield line, bytes(pending)
        elif not re.fullmatch(rb"[\s\x1a]*+" + _COMMENTS + rb"(?://\s*)?", pending):
            if _RECORD_START.search(pending, 0, CHUNK_BYTES):
                raise self.truncated(what, line)
            raise InputError(
                f"{self.name}, line {line}: {_opening(bytes(pending))!r} starts no {what}. "
                "Delete it, unless the file is truncated or has another format."
            )

    def truncated(self, what: str, line: int) -> InputError:
        return InputError(
            f"{self.name}, {what} at line {line}: it lacks its closing '//'. If the file is "
            "truncated, copy or download it again; if it is whole, add that line."
        )

    def fraction_read(self) -> float | None:
        """None for a pipe, whose length is unknown."""
        if self._size is None or self._stored.closed:
            return None
        return self._stored.tell() / max(1, self._size)

    def estimate_records(self) -> float | None:
        """For progress bars: the density of records in the head, times the whole length."""
        fraction = self.fraction_read()
        in_head = self._records_in_head
        return (
            in_head / len(self.head) * self._bytes_read / fraction if fraction and in_head else None
        )

    @cached_property
    def _records_in_head(self) -> int:
        return self.head.count(b">" if self.content in ("fasta", "hmmpgmd") else b"\n//")

    def text_chunks(self, helpers: Helpers = ALONE) -> Iterator[bytes]:
        """With LF line ends, and one more at the end."""
        after_cr = False
        for chunk in self.chunks(helpers):
            if after_cr:
                chunk = chunk.removeprefix(b"\n")
            after_cr = chunk.endswith(b"\r")
            yield with_lf(chunk)
        yield b"\n"

    def _read(self) -> bytes:
        with self._reading():
            chunk = self._file.read(CHUNK_BYTES)
            # The bzip2 reader stops in silence at padding, whatever follows that.
            if not chunk and self._file is not self._stored and self._stored.read(1):
                raise EOFError("what follows the compressed data cannot be decompressed")
        self._bytes_read += len(chunk)
        if self._max_bytes is not None and self._bytes_read > self._max_bytes:
            raise InputError(f"{self.name}: holds over {self._max_bytes:,} bytes. Send less.")
        return chunk

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each decompressor has its own exception types
            raise InputError(
                f"{self.name}: cannot be read to its end ({error}). "
                "If it is truncated or damaged, copy or download it again."
            ) from error

    def _recognise(self, bare_name: str | None) -> Content:
        start = self.head.lstrip()
        if not start and self._bytes_read == CHUNK_BYTES:
            return _CONTENT_OF[self.format or "fasta"]  # blank so far, but there is more
        for content, pattern in _BINARY_OPENINGS:
            if re.match(pattern, start):
                return content
        for pattern, mistake in _MISTAKES:
            if re.match(pattern, self.head):
                raise InputError(f"{self.name}: {mistake}.")
        found = next((c for c, pattern in _TEXT_OPENINGS if re.match(pattern, start)), None)
        if not found and bare_name and re.match(_BARE_RESIDUES, start) and not self._is_aligned():
            self.head = f">{bare_name}\n".encode() + self.head
            self.first_line, found = 0, "fasta"
        if found == "fasta" and self._bytes_read < CHUNK_BYTES and re.fullmatch(_COMMENTS, start):
            return "empty"
        if self.format and (found or self.format != "fasta"):
            return self._as_named(self.format, found)
        if found:
            return found
        if self.suffix in ("slx", "selex", "pb") or re.match(_NAMED_ROWS, start):
            return "alignment"
        raise InputError(
            f"{self.name}: starts with {_opening(start)!r}, which is not FASTA, a profile, an "
            "alignment or a built database. FASTA starts with a line like '>name'."
        )

    def _as_named(self, format: str, found: Content | None) -> Content:
        named = _CONTENT_OF[format]
        if named == "alignment" and re.match(STOCKHOLM, self.head.lstrip()):
            format = self.format = "stockholm"
        looks_like = "fasta" if format in (*FASTA_LIKE, "hmmpgmd") else named
        if found in _DESCRIBED and found != looks_like and format not in ("selex", "psiblast"):
            raise InputError(
                f"{self.name}: is {_DESCRIBED[found]}, but its format is given as {format}. "
                "Leave the format out."
            )
        return named

    def _is_aligned(self) -> bool:
        return self.format is not None and _CONTENT_OF[self.format] == "alignment"


@contextmanager
def open_source(path: Path, format: str | None = None) -> Iterator[Source]:
    """`-` is standard input. Compression is recognised by content."""
    name = "standard input" if path == "-" else os.fspath(path)
    if path == "-" and sys.stdin is None:
        raise InputError("standard input: is closed.")
    refuse_url(name)
    with ExitStack() as stack:
        try:
            owner = sys.stdin if path == "-" else stack.enter_context(open(path, "rb", 0))
            stored = stack.enter_context(_nameless(owner.fileno()))
        except OSError as error:
            hint = " For many files, give their folder." * ("*" in name)
            raise InputError(f"{name}: {error.strerror or error}.{hint}") from error
        source = Source(stored, name, format)
        source.path = None if path == "-" else name
        yield source


@contextmanager
def open_decompressed(path: Path) -> Iterator[BinaryIO]:
    """A file of any content. Its errors are the system's and the decompressors' own."""
    with (
        open(path, "rb", 0) as owner,
        _nameless(owner.fileno()) as stored,
        _decompressed(stored) as file,
    ):
        yield file


def _nameless(descriptor: int) -> io.BufferedReader:
    """xopen would trust a name's suffix over the content."""
    return open(descriptor, "rb", closefd=False)


def refuse_url(path: Path) -> None:
    if isinstance(path, str) and re.match(r"(?i)(?:https?|ftps?|s3|gs)://", path):
        raise InputError(
            f"{path}: is a URL, and here only a file on this machine will do. "
            "Only the database of 'hmmhive search' may be a server's URL."
        )


def source_name(path: str) -> str:
    """Bytes of a file's name that are not UTF-8 become escapes, as in a protein's name."""
    return os.fsencode(path).decode(errors="backslashreplace")


def checked_format(format: str | None) -> str | None:
    if format is not None and format.lower() not in FORMATS:
        raise OptionError(f"{format!r} is not a format. The formats are {', '.join(FORMATS)}.")
    return format and format.lower()


def gene_mode(given: bool | str | None) -> str | None:
    """One of `GENE_MODES`, or None for no gene calling."""
    if given not in (None, False, True, *GENE_MODES):
        raise OptionError(f"genes must be True or one of {', '.join(GENE_MODES)}, not {given!r}.")
    return given if isinstance(given, str) else "auto" if given else None


def with_lf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _decompressed(stored: "io.BufferedReader | io.BytesIO") -> BinaryIO:
    """xopen takes as long to import as a small search takes."""
    if not isinstance(stored, io.BytesIO) and stored.peek(1)[:1] not in _COMPRESSED_STARTS:
        return stored
    from bz2 import BZ2File
    from lzma import LZMAFile

    from xopen import xopen

    file = xopen(stored, "rb", threads=0)
    if isinstance(file, BZ2File | LZMAFile):
        _forgive_only_padding(vars(file)["_buffer"].raw)
    return file


def _forgive_only_padding(reader: Any) -> None:
    """Python's readers take a damaged stream after the first for the end, and have no option."""
    start_stream, forgiven = reader._decomp_factory, reader._trailing_error

    def start_next(**options: Any) -> Any:
        rest = reader._decompressor.unused_data
        reader._trailing_error = forgiven if rest and not rest.strip(b"\0\x1a \r\n") else ()
        return start_stream(**options)

    reader._decomp_factory = start_next


def _opening(text: bytes) -> str:
    return text.lstrip()[:30].splitlines()[0].decode(errors="replace")


def _find_terminator(text: bytearray, start: int) -> int:
    """Of a profile's bytes few are slashes, and one byte is found many times faster than three."""
    slash = start - 1
    for _ in range(8):
        slash = text.find(b"/", slash + 1)
        if slash < 0:
            return -1
        if slash > start and text[slash - 1 : slash + 2] == b"\n//":
            return slash - 1
    return text.find(b"\n//", slash)


def _complete_size(file: BinaryIO) -> int:
    """The size of a file. One from bgzip that was cut between blocks is still valid gzip."""
    start = file.tell()
    opening = file.read(16)
    size = file.seek(0, os.SEEK_END)
    if opening[:4] == _BGZF_END[:4] and opening[12:] == _BGZF_END[12:16]:
        file.seek(max(0, size - len(_BGZF_END)))
        if file.read() != _BGZF_END:
            raise EOFError("bgzip's end-of-file mark is missing")
    file.seek(start)
    return size
