import pytest

from support.holding import Gate


@pytest.fixture(autouse=True)
def slow_queries_never_end(tmp_path, monkeypatch):
    Gate(tmp_path / "gate").install(monkeypatch.setattr)
