"""A taxonomy in NCBI's taxdump format, from a folder or from its tar archive."""

import codecs
import os
import tarfile
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO

from hmmhive.errors import InputError
from hmmhive.formats.labels import as_text
from hmmhive.formats.source import CHUNK_BYTES, Path, open_decompressed

MAX_TAXON = 2**32 - 1
_REMEDY = "Give NCBI's or GTDB's taxdump, as a folder or as its .tar.gz."
_FILES = ("nodes.dmp", "names.dmp", "merged.dmp")


@dataclass
class Taxdump:
    """`ids`, `parents` and `ranks` have one item for each taxon, in the order of nodes.dmp."""

    name: str
    ids: "array[int]" = field(default_factory=lambda: array("I"))
    parents: "array[int]" = field(default_factory=lambda: array("I"))
    ranks: "array[int]" = field(default_factory=lambda: array("I"))
    rank_names: dict[bytes, int] = field(default_factory=dict)
    names: dict[int, bytes] = field(default_factory=dict)
    common_names: list[tuple[int, bytes]] = field(default_factory=list)
    merged: dict[int, int] = field(default_factory=dict)


def read_taxdump(path: Path) -> Taxdump:
    dump = Taxdump(os.fspath(path))
    try:
        for name, file in _files(dump.name):
            _read(dump, name, file)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own exception types
        cause = getattr(error, "strerror", None) or "it is no tar archive, or truncated or damaged"
        raise InputError(f"{dump.name}: {cause}. {_REMEDY}") from error
    for name, content in (("nodes.dmp", dump.ids), ("names.dmp", dump.names)):
        if not content:
            raise InputError(f"{dump.name}: {name} is missing or empty. {_REMEDY}")
    return dump


def _files(path: str) -> Iterator[tuple[str, IO[bytes]]]:
    if os.path.basename(path) in _FILES:
        path = os.path.dirname(path) or "."
    if os.path.isdir(path):
        for name in filter(os.listdir(path).__contains__, _FILES):
            with open(os.path.join(path, name), "rb") as file:
                yield name, file
        return
    seen: set[str] = set()
    with open_decompressed(path) as tar, tarfile.open(fileobj=tar, mode="r|") as archive:
        for member in archive:
            name = os.path.basename(member.name)
            if name in _FILES and member.isfile() and (content := archive.extractfile(member)):
                if name in seen:
                    raise InputError(f"{path}: holds several taxonomies. Unpack it, and give one.")
                seen.add(name)
                yield name, content
        while tar.read(CHUNK_BYTES):  # the checksum comes last, and tarfile stops before it
            pass


def _read(dump: Taxdump, name: str, lines: Iterable[bytes]) -> None:
    number, line = 0, b""
    try:
        for number, line in enumerate(lines, 1):
            if not (line := line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).strip():
                continue
            fields = line.split(b"\t|", 4)
            if not 0 < (taxon := int(fields[0])) <= MAX_TAXON:
                raise ValueError
            if name == "nodes.dmp":
                dump.ids.append(taxon)
                dump.parents.append(int(fields[1]))
                rank = fields[2].strip()
                dump.ranks.append(dump.rank_names.setdefault(rank, len(dump.rank_names)))
            elif name == "merged.dmp":
                dump.merged[taxon] = int(fields[1])
            elif (kind := fields[3].strip()) == b"scientific name":
                dump.names[taxon] = fields[1].strip()
            elif kind == b"genbank common name":
                dump.common_names.append((taxon, fields[1].strip()))
    except (ValueError, IndexError, OverflowError):
        raise InputError(
            f"{dump.name}: {name}, line {number}: {as_text(line[:40].rstrip())!r} is not a taxon's "
            "id and its fields, each ending in a tab and a bar. Download the taxdump again."
        ) from None
