import pytest

from support.samples import read_fasta, write_fasta


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def genomes(samples, tmp_path_factory):
    """Three files of unequal size. Names repeat among them, and so do a few sequences."""
    folder, proteins = tmp_path_factory.mktemp("genomes"), read_fasta(samples.proteins)
    shares = {"a.faa": proteins[::4], "b.faa": proteins[1::6], "c.faa": proteins[2::9]}
    for name, share in shares.items():
        write_fasta(folder / name, [(f"k_{i}", s) for i, (_, s) in enumerate(share, 1)])
    return folder
