"""Find and identify a BLAST database, or format a FASTA file into one, once."""

import glob
import os
import re
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from xxhash import xxh3_128

from hmmhive.batch.blast import programs
from hmmhive.batch.blast.sequences import Molecule, header, read_letters
from hmmhive.errors import HmmhiveError, InputError, QueryError
from hmmhive.files import locked
from hmmhive.formats.folders import open_inputs
from hmmhive.formats.labels import qualified
from hmmhive.notices import Notices

KEEP_DAYS = 30  # a formatted FASTA that goes unused for longer is deleted

_TYPES = {"protein": "prot", "nucleotide": "nucl"}
_INFO = re.compile(
    r"Database: (?P<title>.*?)\n\s*(?P<sequences>[\d,]+) sequences; (?P<letters>[\d,]+) total"
    r".*?Date: (?P<date>[^\t\n]*)",
    re.DOTALL,
)


class MissingDatabaseError(InputError):
    """The database is not on this machine. It may still be on the workers."""


@dataclass(frozen=True)
class BlastDatabase:
    argument: str  # for -db
    title: str
    date: str
    identity: dict[str, Any]  # the same on every machine that has this database
    fasta: Path | None = None  # what it was formatted from, cleaned, if we did that


def find_database(
    name: str, molecule: Molecule, notices: Notices, format: str | None = None
) -> BlastDatabase:
    """A formatted database comes first, as in BLAST. It is never copied or read whole."""
    index = sorted(glob.glob(f"{glob.escape(name)}.*{_TYPES[molecule][0]}[ia][nl]"))
    with suppress(QueryError):
        if index or not os.path.isfile(name):
            database = _describe(f'"{name}"' if index and " " in name else name, molecule)
            if os.path.isfile(name) and os.path.getmtime(name) > os.path.getmtime(index[0]):
                notices.warn(
                    f"{name} is newer than the BLAST database beside it, which is what is "
                    "searched. If it has changed, run makeblastdb again."
                )
            return database
    if name == "-" or os.path.exists(name):
        return format_fasta(name, molecule, notices, format)
    other: Molecule = "protein" if molecule == "nucleotide" else "nucleotide"
    with suppress(QueryError):
        _describe(name, other)
        raise InputError(f"{name}: is a {other} database, but this program needs a {molecule} one.")
    raise MissingDatabaseError(
        f"{name}: no such file, and no readable {molecule} BLAST database here or in BLASTDB."
    )


def format_fasta(
    path: str, molecule: Molecule, notices: Notices, format: str | None = None
) -> BlastDatabase:
    """Formatted copies are cached by content, so a changed file is never searched stale."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hmmhive-blast"
    try:
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=root) as cleaned:
            identity = _clean(path, format, molecule, notices, cleaned)
            folder = root / f"{_TYPES[molecule]}-{identity['checksum']}"
            with locked(root / "lock"):
                if not folder.exists():
                    title = os.path.basename(path.rstrip("/")).lstrip("-") or "database"
                    _format(cleaned, molecule, title if identity["letters"] else None, folder)
                folder.touch()
                _delete_unused(root)
    except OSError as error:
        raise HmmhiveError(
            f"{path}: cannot format it in {root} ({error.strerror}). "
            "Set XDG_CACHE_HOME to a folder with room, or run makeblastdb yourself."
        ) from error
    if not identity["letters"]:
        return BlastDatabase("", "", "", identity, folder / "sequences.fa")
    found = _describe(f'"{folder / "db"}"', molecule)
    return BlastDatabase(found.argument, found.title, found.date, identity, folder / "sequences.fa")


def _describe(argument: str, molecule: Molecule) -> BlastDatabase:
    text, _ = programs.run(["blastdbcmd", "-db", argument, "-dbtype", _TYPES[molecule], "-info"])
    if not (info := _INFO.search(text)):
        raise HmmhiveError(f"{argument}: cannot read what 'blastdbcmd -info' says: {text[:200]!r}")
    counts = {name: int(info[name].replace(",", "")) for name in ("sequences", "letters")}
    title, date = " ".join(info["title"].split()), " ".join(info["date"].split())
    return BlastDatabase(argument, title, date, {"title": title, "date": date, **counts})


def _clean(
    path: str, format: str | None, molecule: Molecule, notices: Notices, cleaned: BinaryIO
) -> dict[str, Any]:
    digest, names = xxh3_128(), set()
    sequences = total = 0
    for source in open_inputs(path, notices, format, nucleotides=molecule == "nucleotide"):
        prefix = qualified(source.source * source.in_folder, "").encode()
        for own_label, letters in read_letters(source, notices, molecule):
            if letters:  # makeblastdb leaves out the others
                label = prefix + own_label
                record = b">%b\n%b\n" % (header(label), letters.upper())
                digest.update(record)
                cleaned.write(record)
                names.add(hash(label.partition(b"\0")[0]))
                sequences, total = sequences + 1, total + len(letters)
    if repeated := sequences - len(names):
        notices.warn(f"{path}: {repeated:,} sequences repeat an earlier name. All are kept.")
    return {"checksum": digest.hexdigest(), "sequences": sequences, "letters": total}


def _format(cleaned: BinaryIO, molecule: Molecule, title: str | None, folder: Path) -> None:
    """Without a title there are no sequences, which makeblastdb refuses."""
    partial = _workplace(folder.parent)
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    cleaned.seek(0)
    with open(partial / "sequences.fa", "w+b") as fasta:
        shutil.copyfileobj(cleaned, fasta)
        fasta.seek(0)
        if title is not None:
            command = ["makeblastdb", "-dbtype", _TYPES[molecule], "-title", title, "-out", "db"]
            # Version 4 needs no LMDB index, which fails on some network file systems.
            programs.run([*command, "-blastdb_version", "4"], fasta, partial)
    try:
        partial.rename(folder)
    except OSError:
        if not folder.exists():  # else another host was first
            raise
        shutil.rmtree(partial)


def _workplace(root: Path) -> Path:
    """One for each host, since hosts may not see each other's locks."""
    return root / f"partial-{os.uname().nodename}"


def _delete_unused(root: Path) -> None:
    for folder in root.glob("*-*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - KEEP_DAYS * 86400:
                shutil.rmtree(_workplace(root), ignore_errors=True)
                shutil.rmtree(folder.rename(_workplace(root)), ignore_errors=True)
