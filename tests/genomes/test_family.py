"""Building a family: the hits' sequences, the profile, the alignment and the rounds."""

import re
from pathlib import Path

import pytest

import hmmhive as api
from support.compare import assert_same
from support.inputs import written
from support.programs import hmmer, hmmhive
from support.samples import EXAMPLES, read_fasta

GLOBINS, PROTEINS, DOMAINS = (EXAMPLES / n for n in ("globins.hmm", "proteins.fa", "domains.hmm"))


def undated(text):
    return re.sub(r"(?m)^(DATE |HMMER3).*\n", "", text)


@pytest.mark.parametrize("format", ["stockholm", "afa", "clustal"])
def test_profile_equals_hmmbuild(format):
    hmmer(
        "hmmalign", "--outformat", format, "-o", "family.aln", GLOBINS, EXAMPLES / "genomes/a.faa"
    )
    hmmer("hmmbuild", "--amino", "--informat", format, "theirs.hmm", "family.aln")
    ours = hmmhive("profile", "family.aln").stdout
    assert_same(undated(ours), undated(Path("theirs.hmm").read_text()))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([], []), (["--trim", "--format", "afa"], ["--trim", "--outformat", "afa"])],
)
def test_align_equals_hmmalign(ours, theirs):
    text = (EXAMPLES / "genomes/b.faa").read_text() + ">odd one\nmkvBZX*UOLLKHG\n>empty\n"
    members = written(Path("members.fa"), text)
    expected = hmmer("hmmalign", *theirs, GLOBINS, members).stdout
    assert_same(hmmhive("align", GLOBINS, members, *ours).stdout, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["profile", PROTEINS], "Align the sequences first"),
        (["profile", GLOBINS], "holds no alignment"),
        (["align", DOMAINS, PROTEINS], "holds several profiles"),
        (["align", PROTEINS, GLOBINS], "Give the profile first"),
    ],
)
def test_wrong_files_leave_the_output_alone(arguments, message):
    assert message in hmmhive(*arguments, "-o", written(Path("kept"), "x"), status=1).stderr
    assert Path("kept").read_text() == "x"


def test_hits_fasta_has_each_included_protein_once():
    sequences = {header.split()[0]: (header, s) for header, s in read_fasta(PROTEINS)}
    queries = written(Path("twice.hmm"), DOMAINS.read_text() * 2)
    hits = [hit for result in api.search(DOMAINS, PROTEINS, incT=150, cpu=1) for hit in result]
    names = dict.fromkeys(hit.name for hit in hits if hit.included)
    hmmhive("search", queries, PROTEINS, "--incT", 150, "--hits-fasta", "hits.fa")
    assert read_fasta(Path("hits.fa")) == [sequences[name] for name in names]
    assert not all(hit.included for hit in hits)


@pytest.mark.parametrize(
    "sides", [(DOMAINS, PROTEINS), (PROTEINS, DOMAINS)], ids=["search", "scan"]
)
def test_aligned_regions_equal_the_rows_of_hmmers_alignment(sides):
    hmmer("hmmsearch", "--cut_ga", "-A", "theirs.sto", "--notextw", DOMAINS, PROTEINS)
    rows = re.findall(r"(?m)^([^#/\s]\S*) +(\S+)$", Path("theirs.sto").read_text())
    hmmhive("search", *sides, "--cut_ga", "--hits-fasta", "hits.fa", "--hit-region", "alignment")
    ours = [(header.split()[0], residues) for header, residues in read_fasta(Path("hits.fa"))]
    assert sorted(ours) == sorted((n, re.sub("[.-]", "", row).upper()) for n, row in rows) != []


def test_domains_are_envelopes_named_with_their_genome():
    folder = EXAMPLES / "genomes"
    expected = []
    for hit in (hit for result in api.search(DOMAINS, folder, cut_ga=True) for hit in result):
        sequences = {h.split()[0]: s for h, s in read_fasta(folder / hit.source)}
        for start, end in ((domain.envelope_from, domain.envelope_to) for domain in hit.domains):
            header = f"{hit.source}:{hit.name}/{start}-{end} {hit.description}"
            expected.append((header, sequences[hit.name][start - 1 : end]))
    done = hmmhive("search", DOMAINS, folder, "--cut-ga", "--hits_fasta=-", "--hit-region=domain")
    assert read_fasta(written(Path("hits.fa"), done.stdout)) == expected != []


def test_rounds_are_told_as_jackhmmer_finds_them():
    query = written(Path("q.fa"), ">" + (EXAMPLES / "queries.fa").read_text().split(">")[1])
    report = hmmer("jackhmmer", "--noali", query, PROTEINS).stdout
    new = re.findall(r"New targets included: +(\d+)", report)
    told = hmmhive("search", query, PROTEINS, "--iterations", 5).stderr
    assert re.findall(r"round \d: \d+ included, (\d+) new", told) == new and "CONVERGED" in report
    assert told.endswith(f"converged after {len(new)} rounds.\n")
    stopped = hmmhive("search", query, PROTEINS, "--iterations", 1)
    assert "did not converge in 1 round" in stopped.stderr
    quiet = hmmhive("search", query, PROTEINS, "--iterations", 1, "--quiet")
    assert (quiet.stdout, quiet.stderr) == (stopped.stdout, "")


def test_any_format_goes_to_standard_output():
    def rows(*flags):
        return [
            row
            for row in hmmhive("search", PROTEINS, DOMAINS, *flags).stdout.split("\n")
            if row[:1] != "#"
        ]

    assert rows("--format", "DomTblOut") == rows("--domtblout", "-") != [""]


@pytest.mark.parametrize(
    ("queries", "name", "warns"),
    [
        ("domains.hmm", "a.a3m", True),
        ("domains.hmm", "a.sto", False),
        ("globins.hmm", "a.a3m", False),
    ],
)
def test_alignments_that_run_together_get_a_warning(queries, name, warns, tmp_path):
    done = hmmhive("search", EXAMPLES / queries, EXAMPLES / "genomes", "-A", tmp_path / name)
    assert ("holds one alignment" in done.stderr) == warns
