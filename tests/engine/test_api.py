"""The public Python interface."""

import io
import itertools
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyhmmer
import pytest

import hmmhive
from support.compare import PROGRAMS, table_rows
from support.samples import EXAMPLES, read_fasta

AMINO = pyhmmer.easel.Alphabet.amino()


@pytest.fixture(scope="module")
def database():
    return hmmhive.open_database(EXAMPLES / "proteins.fa")


def summary(results):
    return [(r.query.name, [(hit.name, hit.score, hit.evalue) for hit in r]) for r in results]


def domain_rows(result):
    """The columns of --domtblout, from the attributes."""
    for hit in result:
        for number, domain in enumerate(hit.domains, 1):
            alignment = domain.alignment
            lengths = (alignment.sequence_length, alignment.profile_length)
            target_length, query_length = lengths[:: -1 if result.program == "hmmscan" else 1]
            yield (
                f"{hit.name} {hit.accession or '-'} {target_length} "
                f"{result.query.name} {result.query.accession or '-'} {query_length} "
                f"{hit.evalue:.2g} {hit.score:.1f} {hit.bias:.1f} {number} {len(hit.domains)} "
                f"{domain.c_evalue:.2g} {domain.i_evalue:.2g} {domain.score:.1f} {domain.bias:.1f} "
                f"{alignment.profile_from} {alignment.profile_to} "
                f"{alignment.sequence_from} {alignment.sequence_to} "
                f"{domain.envelope_from} {domain.envelope_to} {domain.accuracy:.2f} "
                f"{hit.description or '-'}"
            ).split()


@pytest.mark.parametrize("program", PROGRAMS)
def test_attributes_are_hmmers_columns(hmmer_files, samples, program):
    results = list(hmmhive.search(*samples.sides(program)))
    theirs = hmmer_files(program, *samples.sides(program))
    assert {result.program for result in results} == {program}
    assert [row for r in results for row in domain_rows(r)] == table_rows(theirs["--domtblout"])


@pytest.mark.parametrize("program", PROGRAMS)
def test_top_hits_write_the_tables_of_pyhmmers_own(samples, program):
    def load(path):
        if path.suffix == ".hmm":
            with pyhmmer.plan7.HMMFile(path, db=False) as file:
                return list(file)
        with pyhmmer.easel.SequenceFile(path, digital=True) as file:
            return file.read_block()

    def rows(all_hits, kind):
        table = io.BytesIO()
        for top_hits in all_hits:
            top_hits.write(table, format=kind)
        return table_rows(table.getvalue())

    ours = [result.to_pyhmmer() for result in hmmhive.search(*samples.sides(program))]
    theirs = list(getattr(pyhmmer, program)(*map(load, samples.sides(program)), cpus=1))
    for kind in ("targets", "domains"):
        assert rows(ours, kind) == rows(theirs, kind) != []


def test_alignments_and_statistics_equal_pyhmmers(database):
    with pyhmmer.plan7.HMMFile(EXAMPLES / "domains.hmm") as file:
        profiles = list(file)
    with pyhmmer.easel.SequenceFile(EXAMPLES / "proteins.fa", digital=True) as file:
        expected = list(pyhmmer.hmmsearch(profiles, file.read_block(), cpus=1))
    for result, top_hits in zip(hmmhive.search(profiles, database), expected, strict=True):
        ours = [domain.alignment for hit in result for domain in hit.domains]
        theirs = [d.alignment for hit in top_hits.reported for d in hit.domains.reported]
        assert theirs
        assert [
            (a.profile_line, a.match_line, a.sequence_line, a.posterior_line) for a in ours
        ] == [
            (a.hmm_sequence, a.identity_sequence, a.target_sequence, a.posterior_probabilities)
            for a in theirs
        ]
        statistics = result.statistics
        assert (statistics.Z, statistics.domZ) == (top_hits.Z, top_hits.domZ)
        assert statistics.target_length == top_hits.searched_residues
        assert statistics.included == len(top_hits.included) == sum(h.included for h in result)


def test_every_form_of_a_sequence_query(database):
    path = EXAMPLES / "queries.fa"
    with pyhmmer.easel.SequenceFile(path) as file:
        text = list(file)
    digital = [sequence.digitize(AMINO) for sequence in text]
    made = [hmmhive.Query.from_sequence(h.split()[0], residues) for h, residues in read_fasta(path)]
    expected = summary(hmmhive.search(path, database))
    assert len(expected[0][1]) >= 45
    block = pyhmmer.easel.DigitalSequenceBlock(AMINO, digital)
    for queries in (str(path), text, block, iter(made), [text[0], made[1]]):
        assert summary(hmmhive.search(queries, database)) == expected
    assert summary(hmmhive.search(digital[0], database)) == expected[:1]


def test_pyhmmer_alignment_as_query(database):
    with pyhmmer.easel.MSAFile(EXAMPLES / "globins.sto") as file:
        alignment = file.read()
    [(_, hits)] = summary(hmmhive.search(alignment, database))
    [(_, from_file)] = summary(hmmhive.search(EXAMPLES / "globins.sto", database))
    assert hits == from_file != []


def test_position_finds_the_sequence_that_was_hit(database):
    [result] = hmmhive.search(EXAMPLES / "globins.hmm", database)
    for hit in result:
        protein, alignment = database[hit.position], hit.best_domain.alignment
        aligned = protein.sequence[alignment.sequence_from - 1 : alignment.sequence_to]
        assert protein.name == hit.name
        assert alignment.sequence_line.replace("-", "").upper() == aligned


def test_result_is_a_sequence_that_pickles(database):
    [result] = hmmhive.search(EXAMPLES / "globins.hmm", database)
    names = [hit.name for hit in result]
    assert len(result) == len(names) >= 45
    assert result[-1].name == names[-1]
    assert [hit.name for hit in result[1:6:2]] == names[1:6:2]
    assert summary([pickle.loads(pickle.dumps(result))]) == summary([result])
    with pytest.raises(IndexError):
        result[len(result)]


def test_options_by_name_or_as_an_object(database):
    def count(*options, **named):
        [result] = hmmhive.search(EXAMPLES / "globins.hmm", database, *options, **named)
        return len(result)

    assert count(T=200) == count(hmmhive.SearchOptions(T=200))
    assert 0 < count(hmmhive.SearchOptions(T=200), T=210) < count(T=200) < count()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evalue": 1}, "unknown option 'evalue'"),
        ({"E": 0}, "-E must be above 0"),
        ({"E": "small"}, "-E takes a number"),
        ({"E": 1, "T": 1}, "-E cannot be used with -T"),
        ({"seed": 1.5}, "--seed takes a whole number"),
        ({"cpu": -1}, "--cpu must be"),
        ({"max_memory": "lots"}, "such as 500M"),
    ],
)
def test_bad_option(database, options, message):
    with pytest.raises(hmmhive.OptionError, match=message):
        list(hmmhive.search(EXAMPLES / "globins.hmm", database, **options))


def test_bad_queries(database, tmp_path):
    with pytest.raises(hmmhive.InputError, match=r"absent\.fa"):
        list(hmmhive.search(tmp_path / "absent.fa", database))
    with pytest.raises(TypeError, match="int is not a query"):
        list(hmmhive.search([7], database))
    with pytest.raises(hmmhive.InputError, match="One side must be sequences"):
        list(hmmhive.search(EXAMPLES / "globins.hmm", EXAMPLES / "domains.hmm"))


def test_endless_queries_stream_and_closing_ends_the_threads(database):
    query = hmmhive.Query.from_sequence("peptide", "MKWVTFISLLFLFSSAYS")
    process = psutil.Process()
    before = {thread.id for thread in process.threads()}
    results = hmmhive.search(itertools.repeat(query), database, cpu=3, EmN=5, EvN=5, EfN=25)
    assert next(results).query.name == "peptide"
    started = {thread.id for thread in process.threads()} - before
    assert len(started) >= 3
    results.close()
    while started & {thread.id for thread in process.threads()}:  # the kernel reaps them shortly
        threading.Event().wait(0.01)


def test_threads_share_one_database(database):
    def search(_):
        return summary(hmmhive.search(EXAMPLES / "domains.hmm", database, cpu=2))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, range(8))) == [search(0)] * 8


def test_every_exported_name_exists():
    assert {"search", "open_database", "build_database"} <= set(hmmhive.__all__)
    for name in hmmhive.__all__:
        assert getattr(hmmhive, name).__name__ == name
