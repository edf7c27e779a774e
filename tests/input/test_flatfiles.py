"""GenBank, EMBL and UniProt text."""

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from pyhmmer import easel

from hmmhive import InputError
from support.compare import assert_same_files, run_hmmer, run_search
from support.inputs import Heard, as_query_list, as_targets, written
from support.samples import EXAMPLES, read_fasta

PROTEINS = [residues for _, residues in read_fasta(EXAMPLES / "proteins.fa")[:30]]


def uniprot_entry(number, residues):
    groups = [residues[i : i + 10] for i in range(0, len(residues), 10)]
    lines = "".join(f"     {' '.join(groups[i : i + 6])}\n" for i in range(0, len(groups), 6))
    return (
        f"ID   P{number}_HUMAN             Reviewed;         {len(residues)} AA.\n"
        f"AC   Q{number:05}; Q99999;\nAC   Q88888;\n"
        "DE   RecName: Full=A protein;\nDE            Short=AP;\n"
        "CC   See https://www.uniprot.org/terms\n"
        f"SQ   SEQUENCE   {len(residues)} AA;  1 MW;  0 CRC64;\n{lines}//\n"
    )


@pytest.fixture(params=["genbank", "embl", "uniprot"])
def flatfile(request, tmp_path):
    path = tmp_path / "proteins.txt"
    if request.param == "uniprot":
        return written(path, "".join(map(uniprot_entry, range(30), PROTEINS)))
    kind = {"molecule_type": "protein"}
    records = [
        SeqRecord(Seq(residues), f"NP_{i}.1", f"NP_{i}", "a long name " * 9, annotations=kind)
        for i, residues in enumerate(PROTEINS)
    ]
    SeqIO.write(records, path, request.param)
    return path


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_records_read_as_in_easel(flatfile, line_end):
    format = "genbank" if flatfile.read_text().startswith("LOCUS") else "embl"
    with easel.SequenceFile(flatfile, format=format) as file:
        expected = [(s.name, s.accession, s.description, s.sequence.upper()) for s in file]
    assert [record[3] for record in expected] == PROTEINS
    written(flatfile, flatfile.read_bytes().rstrip().replace(b"\n", line_end))
    assert as_targets(flatfile) == as_query_list(flatfile) == expected


def test_the_search_equals_hmmers(flatfile, tmp_path):
    format = "genbank" if flatfile.read_text().startswith("LOCUS") else "embl"
    sides = ("hmmsearch", EXAMPLES / "globins.hmm", flatfile)
    ours = run_search(*sides, [], tmp_path / "ours", ["--domtblout"])
    theirs = run_hmmer(*sides, ["--tformat", format], tmp_path / "theirs", ["--domtblout"])
    assert_same_files(ours, theirs)


def test_a_bad_record_is_named_by_its_line(tmp_path):
    entries = [uniprot_entry(0, "MKV"), "\n", uniprot_entry(1, "MK?V"), uniprot_entry(2, "MKW")]
    entries.insert(3, "ID   EMPTY\nDE   No sequence.\n//\n")
    heard = Heard()
    records = as_targets(written(tmp_path / "in.dat", "".join(entries)), heard)
    assert [(record[0], record[3]) for record in records] == [
        ("P0_HUMAN", "MKV"),
        ("P2_HUMAN", "MKW"),
    ]
    assert heard.skipped == 2
    assert "line 18: '?' is not an amino acid (record P1_HUMAN)" in "".join(heard.messages)
    assert "line 20: record EMPTY has no ORIGIN or SQ line" in "".join(heard.messages)


def test_a_truncated_record_is_refused_even_when_more_follows(flatfile):
    whole = flatfile.read_bytes()
    cut = whole[: whole.rindex(b"\n//") + 1]
    for content in (cut, cut + whole):
        with pytest.raises(InputError, match="truncated"):
            as_targets(written(flatfile, content))
