"""Text without headers: what is residues, where a sequence ends, and what is no protein."""

import bz2
import gzip
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmhive.engine.queries import parse_queries
from hmmhive.errors import InputError
from hmmhive.formats.pasted import as_file, text_of_file
from hmmhive.notices import Notices
from support.samples import EXAMPLES, read_fasta

PROTEINS = [residues for _, residues in read_fasta(EXAMPLES / "proteins.fa")]
A, B = PROTEINS[0], PROTEINS[30]
ENTRIES = {"P1": f">sp|P1|ONE\n{A}\n".encode(), "P2": f">sp|P2|TWO\n{B}\n".encode()}


def queries(text):
    notices = Notices(strict=True, warn=lambda _: None)
    return list(parse_queries(as_file(text, None, ENTRIES.get, notices), notices))


def read(text):
    return [(query.name, query.sequence) for query in queries(text)]


def wrapped(residues, width=60):
    return textwrap.fill(residues, width)


def numbered(residues):
    rows = textwrap.wrap(residues.lower(), 60)
    return "\n".join(f"{60 * i + 1:9} {' '.join(textwrap.wrap(r, 10))}" for i, r in enumerate(rows))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"ORIGIN\n{numbered(A)}\n//\n", [("query", A)]),
        (f"myoglobin of a whale\nORIGIN      \n{numbered(A)}\n//", [("myoglobin", A)]),
        (f">a\nORIGIN\n{numbered(A)}\n//", [("a", A)]),
        (f"kinase\n{wrapped(A)}", [("kinase", A)]),
        (wrapped(A).replace("\n", "\r\n\r\n"), [("query", A)]),
        (f"{A}\n{B}", [("query_1", A), ("query_2", B)]),
        (f"{wrapped(A)}\n{wrapped(B)}", [("query_1", A), ("query_2", B)]),
        (f"{wrapped(A)}\n\n{wrapped(B)}", [("query_1", A), ("query_2", B)]),
        (f"{wrapped(A)}\n>b\n{B}", [("query", A), ("b", B)]),
        (f"Name\tSequence\none\t{A}\ntwo\t{B}\n", [("one", A), ("two", B)]),
        (f"Here it is, as promised:\n>a\n{A}", [("a", A)]),
        ("MKVLAAG", [("query", "MKVLAAG")]),
        ("P2, P1\n", [("sp|P2|TWO", B), ("sp|P1|ONE", A)]),
    ],
    ids=lambda value: "",
)
def test_what_is_understood(text, expected):
    assert read(text) == expected


def test_phylip_is_an_alignment():
    (query,) = queries(f" 2 100\none       {A[:100]}\ntwo       {PROTEINS[1][:100]}\n")
    assert (query.kind, query.length) == ("profile", 100)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("please find my protein", "looks like words"),
        ("Find all the kinases in this database", "looks like words"),
        ("hemoglobin", "looks like words"),
        ("12345", "name or accession '12345'"),
        ("P1 P69905", "name or accession 'P69905'"),
        (f"{wrapped(A)}\nThanks, and best wishes", "line 4"),
        (f"\n{A[:30]}?{A[30:]}", "line 2"),
    ],
)
def test_what_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@given(st.sampled_from(PROTEINS), st.integers(20, 120), st.sampled_from([str.upper, str.lower]))
def test_one_wrapped_protein_stays_one(residues, width, case):
    assert read(case(wrapped(residues, width))) == [("query", residues)]


@given(st.lists(st.sampled_from([A, A[:9], "\n", "\n\n", " ", "1", "//", "*", ">", "é", "word"])))
def test_any_mixture_is_read_or_refused(pieces):
    try:
        text = as_file("".join(pieces), None, ENTRIES.get, Notices(warn=lambda _: None))
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert text.count(A.encode()) <= pieces.count(A)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_give_their_text(pack, encoding):
    text = text_of_file(pack(f">a\r\n{A}\r\n".encode(encoding)), "a", 10**6)
    assert read(text) == [("a", A)]
