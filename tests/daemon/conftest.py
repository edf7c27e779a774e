from dataclasses import dataclass
from pathlib import Path

import pytest

from support.daemon import fasta, hmmpgmd, request, serve, split_profiles
from support.processes import Processes
from support.samples import read_fasta


@dataclass(frozen=True)
class Data:
    seqdb: Path  # three databases: all, two of three, and one of five of the proteins
    hmmdb: Path
    proteins: list  # (header, residues), by position
    sequences: list  # queries, as text
    profiles: list
    sizes = (1000, 777, 123_456)  # fullcnt, which is Z

    @staticmethod
    def membership(position):
        return f"1{position % 3 > 0:d}{position % 5 == 0:d}"

    @property
    def files(self):
        return ["--seqdb", self.seqdb, "--hmmdb", self.hmmdb]

    @property
    def quick(self):
        """A request with a few hits that takes milliseconds."""
        return request("--seqdb 2", self.profiles[5])

    def slow(self, length=20_000):
        """A request that `serve_holding` works on without end."""
        residues = "".join(residues for _, residues in self.proteins)[:length]
        return request("--seqdb 1 --max -E 1", f">slow\n{residues[::-1]}")


@pytest.fixture(scope="session")
def data(samples, tmp_path_factory):
    proteins = read_fasta(samples.proteins)
    proteins += proteins[:: len(proteins) // 12]  # repeats, which we store once
    bits = [Data.membership(position) for position in range(1, len(proteins) + 1)]
    counts = [sum(word[i] == "1" for word in bits) for i in range(3)]
    totals = " ".join(f"{count} {size}" for count, size in zip(counts, Data.sizes, strict=True))
    seqdb = tmp_path_factory.mktemp("daemon") / "three.seqdb"
    seqdb.write_text(
        f"#{sum(len(residues) for _, residues in proteins)} {len(proteins)} 3 {totals} stamp\n"
        + "".join(
            f">{position} {word} {header}\n{residues}\n"
            for position, (word, (header, residues)) in enumerate(
                zip(bits, proteins, strict=True), 1
            )
        )
    )
    sequences = [fasta(record) for record in read_fasta(samples.queries)]
    return Data(seqdb, samples.profiles, proteins, sequences, split_profiles(samples.profiles))


@pytest.fixture(scope="package")
def shared_processes(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("daemons")) as processes:
        yield processes


@pytest.fixture(scope="package")
def real(shared_processes, data):
    """HMMER 3.4's daemon. Send it nothing that crashes it."""
    return hmmpgmd(shared_processes, *data.files, real=True)


@pytest.fixture(scope="package")
def ours(shared_processes, data):
    return serve(shared_processes, data.seqdb, data.hmmdb)
