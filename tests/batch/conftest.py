import pytest

from support.batch import BlastSamples


@pytest.fixture(scope="session")
def blast_samples(tmp_path_factory):
    return BlastSamples.write(tmp_path_factory.mktemp("blast"))


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    """Stores and filter modules are found from the working directory."""
    monkeypatch.chdir(tmp_path)
