import pytest

import hmmhive
from support.programs import hmmer
from support.samples import EXAMPLES, read_fasta, write_fasta


@pytest.fixture(scope="session")
def family(tmp_path_factory):
    """A profile, and so many hits of every strength that each writer cuts them into slices."""
    folder, profile = tmp_path_factory.mktemp("family"), EXAMPLES / "globins.hmm"
    hmmer("hmmemit", "--seed", 1, "-N", 1500, "-o", folder / "emitted.fa", profile)
    records = [
        (f"g{n}{'_long' * (n == 1400)} member {n}", (residues * (1 + (n % 9 == 0)))[n % 110 :])
        for n, (_, residues) in enumerate(read_fasta(folder / "emitted.fa"))
    ]
    return profile, write_fasta(folder / "family.fa", records)


@pytest.fixture(scope="session")
def searches(samples, family):
    """Kept results of each program, and of the family."""
    sides = {program: samples.sides(program) for program in ("hmmsearch", "phmmer", "hmmscan")}
    sides["family"] = family
    return {name: hmmhive.search(*pair, cpu=2).collect() for name, pair in sides.items()}
