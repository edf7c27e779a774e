"""Whatever a Python caller gives as sequences or profiles, reduced to what the readers take."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

from hmmhive.errors import InputError
from hmmhive.formats.folders import open_inputs
from hmmhive.formats.labels import as_text, label_of, make_label, split_label
from hmmhive.formats.sequences import digitize
from hmmhive.formats.source import Source, source_name
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from hmmhive.formats.profiles import HMM

# A sequence is its label and its residue codes.
Entry: TypeAlias = "Source | HMM | tuple[bytes, bytes]"

# Short lower-case words are more often the name of a file that is missing.
_RESIDUES = re.compile(r"[A-Z]{10}[A-Z*\- ]*|[A-Za-z]{30}[A-Za-z*\- ]*")


def entries_of(
    given: Any,
    notices: Notices,
    format: str | None = None,
    genes: str | None = None,
    keep: tuple[type, ...] = (),
) -> Iterator[Entry]:
    """From a path, a folder, text, an open file, a dict of sequences by name, a Biopython or
    PyHMMER object, a `Query`, a database or one of its proteins, or an iterable of those, which
    may hold pairs of a name and a sequence too.

    Sequences without a name are called query, query2, query3 and so on.
    Objects of the types in `keep` pass as they are.
    """
    return _Reader(notices, format, genes, keep).entries(given)


def is_text(given: object) -> bool:
    """Whether a string is the content itself, rather than a path."""
    if not isinstance(given, str) or os.path.lexists(given):
        return False
    return "\n" in given or given.startswith(">") or bool(_RESIDUES.fullmatch(given))


class _Reader:
    def __init__(
        self, notices: Notices, format: str | None, genes: str | None, keep: tuple[type, ...]
    ) -> None:
        self._keep: Any = keep
        self._notices, self._format, self._genes, self._nameless = notices, format, genes, 0

    def entries(self, given: Any) -> Iterator[Entry]:
        if isinstance(given, self._keep):
            yield given
        elif is_text(given):
            name = "text" if given.lstrip().startswith(">") else self._next_name()
            data = io.BytesIO(given.encode(errors="surrogateescape"))
            yield from self._called(Source(data, name, self._format, bare_name=name))
        elif isinstance(given, str | os.PathLike):
            _refuse_peptide(given)
            yield from open_inputs(given, self._notices, self._format, self._genes)
        elif hasattr(given, "readline"):
            text, name = given.read(), getattr(given, "name", "")
            text = text.encode(errors="surrogateescape") if isinstance(text, str) else text
            name = name if name and isinstance(name, str) else "open file"
            yield from self._called(Source.from_bytes(text, name, self._format))
        elif type(given).__module__.startswith("pyhmmer.") and (entry := self._pyhmmer(given)):
            yield entry
        elif hasattr(given, "to_pyhmmer") and hasattr(given, "residues"):  # a Query
            yield given.to_pyhmmer() if given.kind == "profile" else (given.label, given.residues)
        elif isinstance(given, tuple) and hasattr(given, "accession"):  # a database's protein
            yield _sequence(given[0], given[3], given[2], given[1])
        elif hasattr(given, "columns") and hasattr(given, "to_dict"):
            raise TypeError('give two columns of a DataFrame: zip(df["name"], df["sequence"])')
        elif isinstance(given, Mapping) or hasattr(given, "to_dict"):  # or pandas' Series
            yield from self._named((str(key), value) for key, value in given.items())
        elif _is_record(given):
            yield from self._named([(given.id, given)])
        elif _is_letters(given):
            yield from self._named([(self._next_name(), given)])
        elif isinstance(given, Iterable) and not isinstance(given, bytes | bytearray):
            for item in given:
                yield from self._listed(item)
        else:
            raise TypeError(f"a {type(given).__name__} is not a query, a path or a list of them")

    def _listed(self, item: Any) -> Iterator[Entry]:
        """Listed files stay apart as those of a folder do, under the paths that were given."""
        if _is_pair(item):
            name, description, *_ = *str(item[0]).split(None, 1), "", ""
            record = SimpleNamespace(id=name, description=description, seq=item[1])
            yield from self._named([(name or self._next_name(), record)])
            return
        is_path = isinstance(item, str | os.PathLike) and not is_text(item)
        for entry in self.entries(item):
            if is_path and isinstance(entry, Source) and entry.source:
                entry.source, entry.in_folder = source_name(os.path.normpath(entry.name)), True
            yield entry

    def _next_name(self) -> str:
        self._nameless += 1
        return f"query{self._nameless if self._nameless > 1 else ''}"

    def _called(self, source: Source) -> Iterator[Source]:
        if not self._genes:
            return iter([source])
        from hmmhive.formats.genes import with_genes

        return with_genes([nullcontext(source)], self._genes, self._notices, None)

    def _named(self, pairs: Iterable[tuple[str, Any]]) -> Iterator[Entry]:
        """A sequence with a bad letter is skipped, as in a file."""
        contigs = []
        for name, value in pairs:
            description = ""
            if _is_record(value):  # its description is the whole header, or a placeholder
                header = getattr(value, "description", "").replace("<unknown description>", "")
                description, value = f"{header} ".removeprefix(f"{value.id} ").strip(), value.seq
            if not (isinstance(value, str) or _is_letters(value)):
                kind = type(value).__name__
                raise TypeError(f"query {name}: a {kind} is not a sequence of letters")
            if self._genes:
                contigs.append(f">{'_'.join(name.split())}\n{value}\n")
                continue
            try:
                yield _sequence(name, str(value), description)
            except InputError as error:
                self._notices.skip(str(error))
        if contigs:
            yield from self.entries("".join(contigs))

    def _pyhmmer(self, given: Any) -> "Entry | None":
        """None for its files and blocks, which are iterables."""
        from pyhmmer import easel, plan7

        from hmmhive.formats import alignments, profiles

        if isinstance(given, plan7.HMM):
            profiles.require_searchable(given, "query")
            return given
        if isinstance(given, easel.DigitalSequence):
            name, accession, description = map(as_text, split_label(label_of(given)))
            letters = given.textize().sequence.replace("-", ".")
            return _sequence(name, letters, description, accession)
        if isinstance(given, easel.TextSequence):
            return _sequence(given.name, given.sequence, given.description, given.accession)
        if isinstance(given, easel.TextMSA):
            given = given.digitize(alignments.amino())
        if isinstance(given, easel.DigitalMSA):
            return profiles.build_profile(given.copy(), "", "query", self._notices)
        return None


def _sequence(name: str, letters: str, description: str, accession: str = "") -> Entry:
    return make_label(name, accession, description), digitize(letters, name)


def _refuse_peptide(path: str | os.PathLike[str]) -> None:
    if isinstance(path, str) and re.fullmatch("[A-Z]+", path) and not os.path.lexists(path):
        raise InputError(
            f"{path}: No such file or directory. If it is a sequence, "
            f'give it with a name, as {{"peptide": "{path}"}}.'
        )


def _is_pair(given: object) -> bool:
    """A name with its sequence, as zip, dict.items and Biopython's SimpleFastaParser give."""
    if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str | int)):
        return False
    letters = given[1]
    if not isinstance(letters, str):
        return _is_letters(letters)
    return not os.path.lexists(letters) and not re.search(r"[>/]|\.[a-z]\w*\Z", letters)


def _is_record(given: object) -> bool:
    """Biopython's SeqRecord, known without importing it."""
    return hasattr(given, "seq") and hasattr(given, "id")


def _is_letters(given: object) -> bool:
    """Biopython's Seq and MutableSeq."""
    return hasattr(given, "reverse_complement") and not _is_record(given)
