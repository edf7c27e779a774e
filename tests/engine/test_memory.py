"""The bound on alignment matrices fails the one query that exceeds it, and no other."""

from random import Random

import pytest

from hmmhive import QueryError, search
from support.compare import table_rows
from support.programs import hmmhive
from support.samples import write_fasta
from support.synthetic import background, mutate

# The self-hit of 1,500 residues needs two matrices of 27 MB in HMMER.
TOO_LITTLE, ENOUGH_FOR_ONE = "8M", "80M"


@pytest.fixture(scope="module")
def proteins(tmp_path_factory):
    rng = Random(5)
    lengths = {"before": 150, "large": 1500, "after": 120}
    records = [(name, background(rng, length)) for name, length in lengths.items()]
    return write_fasta(tmp_path_factory.mktemp("memory") / "proteins.fa", records)


def test_command_names_the_query_and_finishes_the_others(hmmer_files, proteins):
    arguments = [proteins, proteins, "--max-memory", TOO_LITTLE, "--domtblout", "-"]
    done = hmmhive("search", *arguments, status=1)
    [message] = done.stderr.splitlines()
    assert "query large" in message
    assert "--max-memory" in message
    theirs = table_rows(hmmer_files("phmmer", proteins, proteins)["--domtblout"])
    assert table_rows(done.stdout) == [row for row in theirs if row[3] != "large"]
    assert "[ok]" not in done.stdout


def test_failed_result_raises_when_read(proteins):
    before, large, after = search(proteins, proteins, max_memory=TOO_LITTLE)
    assert (before[0].name, after[0].name) == ("before", "after")
    assert "large" in large.error
    with pytest.raises(QueryError, match="large"):
        list(large)


def test_bound_from_the_environment(proteins):
    done = hmmhive("search", proteins, proteins, env={"HMMHIVE_MAX_MEMORY": TOO_LITTLE}, status=1)
    assert "query large" in done.stderr


def test_threads_take_turns_when_the_bound_holds_one_matrix(tmp_path):
    rng = Random(6)
    residues = background(rng, 1500)
    query = write_fasta(tmp_path / "query.fa", [("large", residues)])
    relatives = [(f"relative{n}", mutate(rng, residues, 0.2)) for n in range(8)]
    targets = write_fasta(tmp_path / "relatives.fa", relatives)
    [bounded] = search(query, targets, cpu=8, max_memory=ENOUGH_FOR_ONE)
    [free] = search(query, targets, cpu=8)
    assert len(bounded) == 8
    assert bounded._records == free._records
