"""The formats that every door writes, declared once."""

from typing import Literal, NamedTuple

from hmmhive.errors import OptionError

_TEXT = "text/plain; charset=utf-8"
_TABS = "text/tab-separated-values; charset=utf-8"
_ALIGNED = "Alignment of the included domains"


class Format(NamedTuple):
    """A file of native/output/ makes a format known by its name, unless it has a `writer`.

    kind: `rows` have columns that can be chosen, and `data` is any other file for programs.
        The closing "[ok]" of `hmmer` says that the search was whole. An `alignment` is of each
        query's included domains.
    extensions: those that ask for it, the usual one first.
    title, description: for the page, which offers the formats that have them.
    writer: "module:class" in this package. It is made of a file and a `Layout`.
    """

    kind: Literal["terminal", "rows", "data", "hmmer", "alignment"]
    extensions: str = ""
    title: str = ""
    description: str = ""
    media_type: str = _TEXT
    writer: str = ""


FORMATS = {
    "table": Format("terminal"),
    "tsv": Format("rows", "tsv tab", "TSV", "One row for each domain, for a spreadsheet", _TABS),
    "csv": Format("rows", "csv", "CSV", "The same, with commas", "text/csv; charset=utf-8"),
    "json": Format("data", "json", "JSON", "Hits, domains and alignments", "application/json"),
    "hmmer": Format("hmmer", "hmmer", "Report", "HMMER's full report"),
    "tblout": Format("hmmer", "tbl tblout", "Table of hits", "HMMER's table, one row for each hit"),
    "domtblout": Format(
        "hmmer", "domtbl domtblout", "Table of domains", "HMMER's table, one row for each domain"
    ),
    "pfamtblout": Format("hmmer", "pfamtbl pfamtblout"),
    "blast6": Format("data", "m8 blast6", "BLAST table", "BLAST's twelve columns", _TABS),
    "jsonl": Format(
        "data", "jsonl ndjson", "JSON Lines", "One line for each query", "application/jsonl"
    ),
    "parquet": Format(
        "rows",
        "parquet pq",
        "Parquet",
        "The TSV's columns, with types",
        "application/vnd.apache.parquet",
        writer="parquet:ResultWriter",
    ),
    "gff3": Format("data", "gff3 gff", "GFF3", "Domains as features of proteins"),
    "matrix": Format("data", media_type=_TABS),
    "stockholm": Format(
        "alignment", "sto stk", "Stockholm", "Alignment, with posterior probabilities"
    ),
    "pfam": Format("alignment"),  # Stockholm with one line for each sequence
    "afa": Format("alignment", "afa", "Aligned FASTA", _ALIGNED),
    "a3m": Format("alignment", "a3m", "A3M", "Alignment, with a sequence query first"),
    "clustal": Format("alignment", "aln clw clustal", "Clustal", _ALIGNED),
    "psiblast": Format("alignment", "psi", "PSI-BLAST", _ALIGNED),
    "phylip": Format(
        "alignment", "phy phylip", "PHYLIP", "Alignment, with distinct names of 10 letters"
    ),
}


def _of_kind(*kinds: str) -> tuple[str, ...]:
    return tuple(name for name, format in FORMATS.items() if format.kind in kinds)


ROW_FORMATS, DATA_FORMATS = _of_kind("rows"), _of_kind("rows", "data")
HMMER_FORMATS, ALIGNMENT_FORMATS = _of_kind("hmmer"), _of_kind("alignment")
FILE_FORMATS = (*DATA_FORMATS, *HMMER_FORMATS, *ALIGNMENT_FORMATS)


def check_format(format: str, columns_chosen: bool = False) -> None:
    if format not in FORMATS:
        raise OptionError(f"there is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if columns_chosen and format not in ROW_FORMATS:
        raise OptionError(f"the columns of {format} are fixed. Use tsv, csv or parquet.")


def check_program(format: str, program: str) -> None:
    if program == "hmmscan" and format in ALIGNMENT_FORMATS:
        raise OptionError(f"{format} aligns the hits to one profile, but a scan has many.")
