import pytest

from support.dropin import in_order
from support.samples import read_fasta, write_fasta


@pytest.fixture(scope="session")
def small(samples, tmp_path_factory):
    """The two files of each program, in its order: small, with many hits."""
    folder = tmp_path_factory.mktemp("small")
    proteins = write_fasta(folder / "proteins.fa", read_fasta(samples.proteins)[::4])
    queries = write_fasta(folder / "queries.fa", read_fasta(samples.queries)[::3])
    sides = {
        "hmmsearch": (samples.profiles, proteins),
        "phmmer": (queries, proteins),
        "hmmscan": (proteins, samples.profiles),
        "jackhmmer": (queries, proteins),
    }
    return {program: in_order(program, *pair) for program, pair in sides.items()}
