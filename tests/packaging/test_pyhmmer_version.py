"""Another tool in the same environment may replace PyHMMER. Every door then says so."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import hmmhive as package
from hmmhive.native import PYHMMER_VERSION
from support.programs import ROOT, hmmhive, run
from support.samples import EXAMPLES

FILES = (EXAMPLES / "globins.hmm", EXAMPLES / "queries.fa")
NEED = f"hmmhive needs PyHMMER {PYHMMER_VERSION}"


def test_the_build_and_the_run_pin_that_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for pins in (project["build-system"]["requires"], project["project"]["dependencies"]):
        assert f"pyhmmer=={PYHMMER_VERSION}" in pins


# The wheels of 0.11 have no shared libraries. Those of 0.12.0 have ones of the same names.
@pytest.mark.parametrize(
    ("version", "has_libraries"), [("0.11.4", False), ("0.12.0", True), (PYHMMER_VERSION, False)]
)
def test_another_pyhmmer_gets_a_message(version, has_libraries, tmp_path):
    installed, site = Path(package.__file__).parent, tmp_path / "site"
    shutil.copytree(installed, site / "hmmhive")
    shutil.copytree(installed.with_name("pyhmmer.libs"), site / "pyhmmer.libs")
    (record := site / f"pyhmmer-{PYHMMER_VERSION}.dist-info").mkdir()
    here = {"PYTHONPATH": str(site)}
    hmmhive("link", tmp_path / "bin", env=here)
    linked = [tmp_path / "bin" / "hmmsearch", *FILES]
    assert "HBB_HUMAN" in run(linked).stdout

    record.rename(site / f"pyhmmer-{version}.dist-info")
    (site / "pyhmmer.py").write_text(f"__version__ = {version!r}")
    if not has_libraries:
        shutil.rmtree(site / "pyhmmer.libs")
    for failed in (run(linked, status=1), hmmhive("search", *FILES, env=here, status=1)):
        assert failed.stdout == ""
        [line] = failed.stderr.splitlines()
        assert NEED in line
        assert f"pyhmmer=={PYHMMER_VERSION}" in line
    code = "import hmmhive; hmmhive.search"
    assert NEED in run([sys.executable, "-c", code], env=here, status=1).stderr.splitlines()[-1]
