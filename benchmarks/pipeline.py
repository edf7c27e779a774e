"""A published pipeline on the linked commands: CheckM 1.2.5, with only PATH changed.

    python benchmarks/pipeline.py [--checkm FOLDER]

`checkm analyze` and `checkm qa` count marker genes in proteome.fa, with pfam.hmm as the markers.
CheckM calls hmmsearch, and HMMER's own hmmfetch and hmmalign in both runs. Its results must be
identical. CheckM is installed from PyPI into FOLDER, or into a temporary one.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import common
from common import DATA, HMMHIVE, REFERENCE, Usage, measure

from support.compare import assert_same, table_rows

CHECKM = "checkm-genome==1.2.5"
HMMSEARCH_TABLE = "out/bins/proteome/hmmer.analyze.txt"
# CheckM's reports: completeness and contamination, and where each marker lies.
REPORTS = {"summary.tsv": 1, "markers.tsv": 5}


def run_checkm(checkm: Path, folder: Path, path: list[Path]) -> Usage:
    (folder / "bins").mkdir(parents=True)
    shutil.copy(DATA / "proteome.fa", folder / "bins" / "proteome.faa")
    (folder / "data" / "pfam").mkdir(parents=True)
    (folder / "data" / "pfam" / "Pfam-A.hmm.dat").touch()  # clans; CheckM's own data is not needed
    env = {
        "PATH": os.pathsep.join([*map(str, path), os.environ["PATH"]]),
        "CHECKM_DATA_PATH": str(folder / "data"),
        "HMMHIVE_CACHE": str(folder / "cache"),
    }
    # Not on PYTHONPATH, which hmmhive would inherit.
    start = f"import runpy, sys; sys.path.insert(0, {str(checkm)!r}); "
    start += f"runpy.run_path({str(checkm / 'bin' / 'checkm')!r}, run_name='__main__')"
    command, markers, out = [sys.executable, "-c", start], DATA / "pfam.hmm", folder / "out"
    steps = [["analyze", "-q", "--genes", "-x", "faa", markers, folder / "bins", out]]
    for name, number in REPORTS.items():
        steps.append(["qa", "-q", "-o", number, "--tab_table", "-f", folder / name, markers, out])
    used = [measure([*command, *step], env=env) for step in steps]
    return Usage(sum(u.wall for u in used), sum(u.cpu for u in used), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkm", type=Path, metavar="FOLDER", help="where CheckM is kept")
    given = parser.parse_args()
    common.fetch_reference()
    print(common.hardware())
    with common.scratch() as folder:
        checkm = given.checkm or folder / "checkm"
        if not (checkm / "bin" / "checkm").exists():
            install = [sys.executable, "-m", "pip", "install", "-q", "--target", checkm, CHECKM]
            subprocess.run(install, check=True)
        measure([*HMMHIVE, "link", folder / "linked"])
        theirs = run_checkm(checkm, folder / "theirs", [REFERENCE / "bin"])
        ours = run_checkm(checkm, folder / "ours", [folder / "linked", REFERENCE / "bin"])
        for name in (*REPORTS, "out/storage/marker_gene_stats.tsv"):
            assert_same(folder / "ours" / name, folder / "theirs" / name, name)
        rows = table_rows(folder / "ours" / HMMSEARCH_TABLE)
        if not rows or rows != table_rows(folder / "theirs" / HMMSEARCH_TABLE):
            sys.exit("hmmsearch's tables differ.")
        markers = len((folder / "ours" / "markers.tsv").read_text().splitlines()) - 1
        print(f"Identical: {len(rows):,} domains from hmmsearch, {markers:,} marker genes.")
        table = common.RatioTable()
        table.add("CheckM analyze and qa, wall time", "on HMMER 3.4", theirs.wall, ours.wall)
        table.add("CheckM analyze and qa, CPU time", "on HMMER 3.4", theirs.cpu, ours.cpu)


if __name__ == "__main__":
    main()
