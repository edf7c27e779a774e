"""A folder as input: which of its files are read, and which file each protein came from."""

import os
import re
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from hmmhive.errors import InputError
from hmmhive.formats import pressed
from hmmhive.formats.source import Path, Source, open_source, source_name
from hmmhive.notices import Notices, listed

_NUCLEOTIDES = ["fna", "ffn"]
# Of files that differ only in their extension, the one whose extension is first here is read.
_EXTENSIONS = [
    *("hmm", "hmm3", "hmm2", "faa", "pep", "aa", "fa", "fasta", "fas", "fsa", "mfa", "hive"),
    *("sto", "stk", "afa", "a2m", "a3m", "aln"),
    *_NUCLEOTIDES,
    *("gpff", "gp", "gbff", "gbk", "gb", "embl"),
]
_PARTS = re.compile(r"(.*?)(?:\.([^./]*?))?(?:\.(?:gz|bgz|bz2|xz|zst))?\Z", re.I | re.S)
_COMPANIONS = ("h3f", "h3i", "h3m", "h3p", "ssi", "fai", "gzi", "hal", "md5")


class Sources(NamedTuple):
    """The files of a database, each with its first position.

    spaces: with --per-source, the Z and domZ of each file that has hits, by its first position.
    organisms: with a taxonomy, the taxon's id and name of each classified hit, by its position.
    """

    starts: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    several: bool = False  # so a name alone may not tell a protein
    spaces: Mapping[int, tuple[float, float]] | None = None
    organisms: dict[int, tuple[int, str]] | None = None

    def of(self, position: int) -> str:
        index = bisect_right(self.starts, position) - 1
        return self.names[index] if index >= 0 else ""

    def start_of(self, position: int) -> int:
        """The first position of its file."""
        after = bisect_right(self.starts, position)
        return self.starts[after - 1] if after else 0

    def among(self, positions: Iterable[int]) -> "Sources":
        """With only what is needed for these. One file is always kept."""
        if organisms := self.organisms:
            positions = list(positions)
            self = self._replace(organisms={p: organisms[p] for p in positions if p in organisms})
        if len(self.starts) < 2:
            return self
        used = sorted({bisect_right(self.starts, position) - 1 for position in positions} - {-1})
        starts, names = tuple(self.starts[i] for i in used), tuple(self.names[i] for i in used)
        return self._replace(starts=starts, names=names)

    def as_plain(self) -> list[Any]:
        """Lists of numbers and text, for JSON or MessagePack."""
        spaces = [[start, *pair] for start, pair in (self.spaces or {}).items()]
        organisms = [[position, *pair] for position, pair in (self.organisms or {}).items()]
        return [list(self.starts), list(self.names), self.several, spaces, organisms]

    @classmethod
    def from_plain(cls, plain: list[Any] | None) -> "Sources":
        starts, names, several, spaces, organisms = plain or ((), (), False, (), ())
        by_start = {start: (Z, domZ) for start, Z, domZ in spaces}
        by_position = {position: (taxon, name) for position, taxon, name in organisms}
        return cls(tuple(starts), tuple(names), several, by_start or None, by_position or None)


NO_SOURCES = Sources()


def files_of(path: Path, notices: Notices, nucleotides: bool = False) -> list[tuple[str, str]]:
    """The path and the source of each file to read: one, or those of a folder in order of name.

    nucleotides: prefer a genome's contigs to its proteins.
    """
    if path == "-" or not os.path.isdir(path):
        return [(os.fspath(pressed.file_to_read(path)), source_name(os.path.basename(path)))]
    folder = os.fspath(path)
    parts = {name: _parts(name) for name in sorted(_walk(folder, "", set()), key=os.fsencode)}
    parts = {name: part for name, part in parts.items() if part[1] not in _COMPANIONS}
    if not parts:
        raise InputError(f"{folder}: the folder holds no files of sequences or profiles.")
    present = {extension for _, extension in parts.values()}
    order = [*_NUCLEOTIDES, *_EXTENSIONS] if nucleotides else _EXTENSIONS
    if not nucleotides and present & {*order[: order.index(_NUCLEOTIDES[0])], "gpff", "gp"}:
        order = [extension for extension in order if extension not in _NUCLEOTIDES]
    known = [name for name in parts if parts[name][1] in order]
    chosen: dict[str, str] = {}
    for name in sorted(known, key=lambda name: order.index(parts[name][1])):
        chosen.setdefault(parts[name][0], name)
    taken = set(chosen.values() or parts)
    if left := [name for name in parts if name not in taken]:
        notices.warn(
            f"{folder}: left out {source_name(listed(left))}. Files are chosen by "
            f"their extensions, such as .{order[0] if nucleotides else 'faa'}, .fa and .hmm, "
            "and only one of each name."
        )
    files = [(os.path.join(folder, name), source_name(name)) for name in parts if name in taken]
    if unreadable := [name for file, name in files if not os.access(file, os.R_OK)]:
        raise InputError(  # now, and not hours into the search
            f"{folder}: cannot read {listed(unreadable)}. Mend the link or the permission."
        )
    return files


def open_inputs(
    path: Path,
    notices: Notices,
    format: str | None = None,
    genes: str | None = None,
    cpu: int | None = None,
    nucleotides: bool = False,
) -> Generator[Source, None, None]:
    """Each file in turn, open until the next is asked for.

    genes: one of `GENE_MODES`, to get the proteins of contigs, called on `cpu` threads.
    """
    files = files_of(path, notices, nucleotides or bool(genes))
    in_folder = path != "-" and os.path.isdir(path)

    @contextmanager
    def opened(file: str, name: str) -> Iterator[Source]:
        with open_source(file, format) as source:
            source.source = "" if source.path is None or not os.path.isfile(file) else name
            source.in_folder, source.files = in_folder, len(files)
            yield source

    if genes:
        from hmmhive.formats.genes import with_genes

        yield from with_genes((opened(*file) for file in files), genes, notices, cpu)
        return
    for file in files:
        with opened(*file) as source:
            yield source


def _parts(name: str) -> tuple[str, str]:
    """The stem and the extension, apart from that of a compression."""
    found = _PARTS.match(name)
    assert found
    return found[1], (found[2] or "").lower()


def _walk(top: str, below: str, above: set[str]) -> Iterator[str]:
    """Links are followed, as workflow managers make many, but not in a circle."""
    folder = os.path.join(top, below)
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.is_dir()) for entry in listing]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    for name, is_folder in entries:
        if name.startswith((".", "__MACOSX")):
            continue
        if is_folder:
            yield from _walk(top, f"{below}{name}/", above | {real})
        else:
            yield below + name
