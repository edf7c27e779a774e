"""HMMER's four programs read what HMMER reads, and carry on where it stops."""

import gzip
import os
import shutil

import pytest
from pyhmmer import easel

from support.compare import table_rows
from support.dropin import (
    ALL_OUTPUTS,
    assert_drops_in,
    assert_same_outputs,
    in_order,
    run_ours,
    run_theirs,
)
from support.programs import HMMHIVE, hmmer, hmmhive, run
from support.samples import EXAMPLES, read_fasta, write_fasta

PROGRAMS = list(ALL_OUTPUTS)


def split(program, small):
    """The queries and the targets."""
    return in_order(program, *small[program])


def rows_of(outcome):
    rows = table_rows(outcome.folder / "dom")
    assert rows
    return rows


@pytest.mark.parametrize("program", PROGRAMS)
def test_queries_from_standard_input(program, small, tmp_path):
    queries, targets = split(program, small)
    words = in_order(program, "-", targets)
    rows_of(assert_drops_in(tmp_path, program, *words, input=queries.read_bytes()))


def test_targets_from_standard_input(tmp_path):
    proteins = (EXAMPLES / "proteins.fa").read_bytes()
    rows_of(assert_drops_in(tmp_path, "hmmsearch", EXAMPLES / "globins.hmm", "-", input=proteins))


@pytest.mark.parametrize("program", ["hmmscan", "hmmsearch"])
def test_only_the_pressed_files_exist(program, small, samples, tmp_path):
    for ending in (".h3m", ".h3f", ".h3p", ".h3i"):
        shutil.copy(f"{samples.profiles}{ending}", tmp_path / f"pressed{ending}")
    rows_of(assert_drops_in(tmp_path, program, tmp_path / "pressed", small[program][1]))


def test_profiles_in_a_folder_of_pfamdb(small, tmp_path):
    profiles, proteins = small["hmmscan"]
    env = {"PFAMDB": f"{tmp_path}/absent:{profiles.parent}"}
    rows_of(assert_drops_in(tmp_path, "hmmscan", profiles.name, proteins, env=env))


def test_an_alignment_is_a_list_of_sequences_where_hmmer_wants_one(tmp_path):
    globins = EXAMPLES / "globins.sto"
    rows_of(assert_drops_in(tmp_path / "1", "phmmer", globins, globins))
    sides = (EXAMPLES / "globins.hmm", globins)
    rows = rows_of(assert_drops_in(tmp_path / "2", "hmmsearch", *sides))
    assert rows_of(run_ours(tmp_path / "3", "search", "--domtblout", "dom", *sides)) == rows


def test_a_blast_database_of_version_4(tmp_path):
    proteins, blast = EXAMPLES / "proteins.fa", tmp_path / "blast"
    run(["makeblastdb", "-dbtype", "prot", "-blastdb_version", 4, "-in", proteins, "-out", blast])
    words = ["--tformat", "ncbi", EXAMPLES / "globins.hmm", blast]
    rows_of(assert_drops_in(tmp_path, "hmmsearch", *words))


@pytest.mark.parametrize("program", ["phmmer", "hmmscan", "jackhmmer"])
@pytest.mark.parametrize("place", [0, 1])
def test_a_query_without_residues(program, place, small, tmp_path):
    queries, targets = split(program, small)
    records = read_fasta(queries)[:2]
    records.insert(place, ("nothing", ""))
    queries = write_fasta(tmp_path / "queries.fa", records)
    assert_drops_in(tmp_path, program, *in_order(program, queries, targets))


@pytest.mark.parametrize("program", PROGRAMS)
def test_headers_keep_their_bytes(program, small, tmp_path):
    def odd(path):
        if path.suffix != ".fa":
            return path
        text = path.read_bytes().replace(b">", b">caf\xe9|").replace(b" OS=", b"\t\xc3\xa9 %s OS=")
        (tmp_path / path.name).write_bytes(text)
        return tmp_path / path.name

    assert_drops_in(tmp_path, program, *map(odd, small[program]))


@pytest.mark.parametrize("program", PROGRAMS)
def test_silent_where_hmmer_is(program, small, tmp_path):
    """Repeated names and DNA, which `hmmhive search` warns about."""
    first, proteins = small[program]
    records = read_fasta(proteins)
    odd = write_fasta(tmp_path / "odd.fa", [*records, *records[:20], ("gene", "ACGTTGCA" * 40)])
    assert assert_drops_in(tmp_path, program, first, odd).stderr == ""


@pytest.mark.parametrize("program", PROGRAMS)
def test_no_hits(program, small, tmp_path):
    ours = assert_drops_in(tmp_path, program, "-T", 9999, *small[program])
    assert "[No hits detected" in ours.text()


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_bad_record_costs_only_itself(program, small, tmp_path):
    first, proteins = small[program]
    records = read_fasta(proteins)
    dirty = write_fasta(tmp_path / "dirty.fa", [*records[:5], ("bad", "MKV?LA"), *records[5:]])
    words = ["--cpu", 0, "--domtblout", "dom"]
    run_theirs(tmp_path / "dirty", program, *words, first, dirty, status=1)
    clean = run_theirs(tmp_path, program, *words, first, proteins)
    ours = run_ours(tmp_path, program, *words, first, dirty, status=3)
    assert "dirty.fa, line 12" in ours.stderr
    assert rows_of(ours) == rows_of(clean)
    assert ours.text().endswith("[ok]\n")
    strict = run_ours(tmp_path / "strict", program, "--strict", first, dirty, status=1)
    assert "[ok]" not in strict.text()


def test_jackhmmer_reads_compressed_targets_which_hmmer_cannot_rewind(small, tmp_path):
    queries, targets = small["jackhmmer"]
    (tmp_path / "targets.fa.gz").write_bytes(gzip.compress(targets.read_bytes()))
    ours = run_ours(
        tmp_path, "jackhmmer", "--domtblout", "dom", queries, tmp_path / "targets.fa.gz"
    )
    theirs = run_theirs(tmp_path, "jackhmmer", "--domtblout", "dom", queries, targets)
    assert rows_of(ours) == rows_of(theirs)


@pytest.mark.parametrize("program", ["hmmsearch", "hmmscan"])
def test_built_targets(program, small, tmp_path):
    queries, targets = split(program, small)
    hmmhive("db", "build", targets, "-o", tmp_path / "built.hive")
    built = in_order(program, queries, tmp_path / "built.hive")
    ours = run_ours(tmp_path, program, "--domtblout", "dom", *built)
    theirs = run_theirs(tmp_path, program, "--domtblout", "dom", *small[program])
    assert rows_of(ours) == rows_of(theirs)


@pytest.mark.parametrize("program", ["hmmsearch", "hmmscan"])
@pytest.mark.parametrize("content", [b"", b"\n", b"# nothing\n", b"//\n"])
def test_a_file_without_profiles_exits_with_1(program, content, tmp_path):
    (tmp_path / "none.hmm").write_bytes(content)
    words = [tmp_path / "none.hmm", EXAMPLES / "queries.fa"]
    run_theirs(tmp_path, program, *words, status=1)
    ours = run_ours(tmp_path, program, *words, status=1)
    assert "none.hmm: " in ours.stderr and "[ok]" not in ours.text()


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("phylip", "a"),
        ("phylips", "a"),
        ("phylips", "a.phys"),
        ("selex", "a"),
        ("psiblast", "a.pb"),
        ("afa", "a.afa"),
    ],
)
def test_targets_of_a_format_that_hmmer_guesses(format, name, tmp_path):
    """Easel writes this aligned FASTA with dots alone, which keep their places."""
    with easel.MSAFile(EXAMPLES / "globins.sto") as file, open(tmp_path / name, "wb") as copy:
        file.read().write(copy, format)
    words = ["--cpu", 0, "--domtblout", "dom", EXAMPLES / "globins.hmm", tmp_path / name]
    ours = run_ours(tmp_path, "hmmsearch", *words)
    assert_same_outputs(ours, run_theirs(tmp_path, "hmmsearch", *words))
    assert rows_of(ours) and ours.stderr == ""


def test_gaps_are_no_news_in_a_named_alignment(tmp_path):
    records = read_fasta(EXAMPLES / "proteins.fa")
    rows = write_fasta(tmp_path / "rows", [(n, f"-.{s}".ljust(9000, "-")) for n, s in records[:60]])
    words = ["--tformat", "afa", EXAMPLES / "globins.hmm", rows]
    assert assert_drops_in(tmp_path, "hmmsearch", *words).stderr == ""


@pytest.mark.parametrize(
    ("program", "empty"), [*((name, 1) for name in PROGRAMS), ("phmmer", 0), ("jackhmmer", 0)]
)
def test_a_file_without_sequences_gives_empty_tables(program, empty, small, tmp_path):
    files = list(small[program])
    files[empty] = tmp_path / "empty"
    files[empty].touch()
    ours = run_ours(tmp_path, program, "--tblout", "tbl", *files)
    assert "empty" in ours.stderr
    assert "# target name" in ours.text("tbl")
    assert ours.text("tbl").endswith("# [ok]\n")
    assert table_rows(ours.folder / "tbl") == []


@pytest.mark.parametrize(
    ("program", "files", "named"),
    [
        ("hmmsearch", "proteins.fa globins.hmm", "<hmmfile> <seqdb>"),
        ("hmmsearch", "globins.hmm domains.hmm", "domains.hmm: holds profiles"),
        ("hmmscan", "proteins.fa globins.hmm", "<hmmdb> <seqfile>"),
        ("hmmscan", "proteins.fa queries.fa", "proteins.fa: holds sequences"),
        ("phmmer", "globins.hmm proteins.fa", "globins.hmm: holds profiles"),
        ("jackhmmer", "queries.fa absent.fa", "absent.fa"),
    ],
)
def test_wrong_files_exit_with_1(program, files, named, tmp_path):
    paths = [EXAMPLES / name for name in files.split()]
    run_theirs(tmp_path, program, *paths, status=1)
    assert named in run_ours(tmp_path, program, *paths, status=1).stderr


def test_missing_cutoffs_are_refused_before_any_search(small, tmp_path):
    profiles, proteins = small["hmmsearch"]
    mixed = tmp_path / "mixed.hmm"
    mixed.write_bytes(profiles.read_bytes() + (EXAMPLES / "globins.hmm").read_bytes())
    refused = run_ours(tmp_path / "1", "hmmsearch", "--cut_ga", mixed, proteins, status=1)
    assert "globins4" in refused.stderr
    assert refused.text() == ""
    words = ["--cut_ga", "--cut-fallback", mixed, proteins]
    assert "Query:       globins4" in run_ours(tmp_path / "2", "hmmsearch", *words).text()


@pytest.mark.parametrize("program", ["hmmsearch", "phmmer", "hmmscan"])
def test_a_table_alone_with_the_report_discarded(program, small, tmp_path):
    """Nothing is aligned then, and the table must not notice."""
    script = f'"$@" > {os.devnull}'
    run(["sh", "-c", script, "-", *HMMHIVE, program, "--tblout", tmp_path / "tbl", *small[program]])
    words = ["--cpu", 0, "-o", os.devnull, "--tblout", "/dev/stdout", *small[program]]
    theirs = table_rows(hmmer(program, *words).stdout)
    assert table_rows(tmp_path / "tbl") == table_rows(hmmhive(program, *words).stdout) == theirs
