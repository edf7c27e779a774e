"""The reader of sequences for BLAST."""

import io

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from hypothesis import strategies as st

from hmmhive.batch.blast.sequences import header, read_letters
from hmmhive.errors import InputError
from hmmhive.formats.source import CHUNK_BYTES, Source
from hmmhive.notices import Notices

RECORDS = st.lists(
    st.tuples(st.text("ab1|>é", min_size=1), st.text("ACGTacgtN", max_size=40)), min_size=1
)


def read(text, molecule="nucleotide"):
    warnings = []
    source = Source.from_bytes(text if isinstance(text, bytes) else text.encode(), "in.fa")
    found = read_letters(source, Notices(warn=warnings.append), molecule)
    return [(header(label).decode(), letters.decode()) for label, letters in found], warnings


@given(
    RECORDS, st.sampled_from(["\n", "\r\n", "\r", " \n\n"]), st.sampled_from(["", " 10 ", "\xa0"])
)
def test_layout_changes_nothing(records, newline, filler):
    texts = (f">{name} x{newline}{s[:7]}{filler}{newline}{s[7:]}" for name, s in records)
    expected = [(f"{name} x", letters) for name, letters in records]
    assert read("\ufeff" + newline.join(texts)) == (expected, [])


@given(st.binary(max_size=60))
def test_any_bytes_give_letters_or_a_warning(noise):
    source, notices = Source.from_bytes(b">a\n" + noise, "in.fa"), Notices(warn=lambda _: None)
    found = list(read_letters(source, notices, "protein"))
    assert found or notices.skipped
    assert all((letters + b"A").replace(b"*", b"").isalpha() for _, letters in found)


def test_untidy_records_read_as_for_any_search():
    found, warnings = read(">a\nAC_GT\n;note\nAC>b\nAC\n")
    assert found == [("a", "ACGTAC"), ("b", "AC")]
    assert len(warnings) == 1 and "dropped 1 gap" in warnings[0]


def test_what_blast_itself_reads_is_kept():
    """Stores hold a checksum of these very bytes, and resume only if it stays the same."""
    text = ">a one\x01b two \t\nacguXx\n#note\nRY\n"
    assert read(text) == ([("a one\x01b two", "acguNnRY")], [])


def test_a_genome_on_one_line():
    genome = "ACGT" * (CHUNK_BYTES // 2)
    assert read(f">one\n{genome}\n>two\nACXX")[0] == [("one", genome), ("two", "ACNN")]


@pytest.mark.parametrize("format", ["genbank", "embl"])
def test_flat_files(format):
    record = SeqRecord(Seq("ACGT" * 40), "X1", "X1", "A gene", annotations={"molecule_type": "DNA"})
    text = io.StringIO()
    SeqIO.write([record] * 2, text, format)
    found = [(name.rstrip("."), letters.upper()) for name, letters in read(text.getvalue())[0]]
    assert found == [("X1 A gene", "ACGT" * 40)] * 2


def test_dna_given_as_protein_gets_a_warning_but_a_short_peptide_does_not():
    assert "looks like DNA" in read(">a\n" + "ACGT" * 50, "protein")[1][0]
    assert read(">a\nGATTACA", "protein") == ([("a", "GATTACA")], [])


def test_profiles_are_refused():
    with pytest.raises(InputError, match="is a file of profiles"):
        read("HMMER3/f [3.4]\n")
