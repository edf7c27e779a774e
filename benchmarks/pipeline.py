"""Published pipelines on HMMER and on the linked commands, with only PATH changed.

    python benchmarks/pipeline.py [checkm] [macsyfinder] [--keep FOLDER]

checkm       `analyze` and `qa` count marker genes in proteome.fa, with pfam.hmm as the markers.
             It makes one hmmsearch call, and uses HMMER's hmmfetch and hmmalign in both runs.
macsyfinder  looks in proteome.fa for 100 systems of five Pfam families each, with one hmmsearch
             call for each family.

The results must be identical. Each pipeline is installed from PyPI into FOLDER, or a temporary one.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import common
from common import DATA, HMMHIVE, REFERENCE, Usage, measure

from support.compare import table_rows

HMMSEARCH_TABLE = "out/bins/proteome/hmmer.analyze.txt"
# CheckM's reports: completeness and contamination, and where each marker lies.
REPORTS = {"summary.tsv": 1, "markers.tsv": 5}


def run_script(package: Path, steps: list[list[object]], env: dict[str, str]) -> Usage:
    """The script that is named like the package's folder, once for each list of arguments."""
    command = [sys.executable, package / "bin" / package.name]
    used = [measure([*command, *step], env={**env, "PYTHONPATH": str(package)}) for step in steps]
    return Usage(sum(u.wall for u in used), sum(u.cpu for u in used), 0)


def run_checkm(package: Path, folder: Path, env: dict[str, str]) -> tuple[Usage, list[object]]:
    (folder / "bins").mkdir(parents=True)
    shutil.copy(DATA / "proteome.fa", folder / "bins" / "proteome.faa")
    (folder / "data" / "pfam").mkdir(parents=True)
    (folder / "data" / "pfam" / "Pfam-A.hmm.dat").touch()  # clans; CheckM's own data is not needed
    markers, out = DATA / "pfam.hmm", folder / "out"
    steps = [["analyze", "-q", "--genes", "-x", "faa", markers, folder / "bins", out]]
    for name, number in REPORTS.items():
        steps.append(["qa", "-q", "-o", number, "--tab_table", "-f", folder / name, markers, out])
    used = run_script(package, steps, {**env, "CHECKM_DATA_PATH": str(folder / "data")})
    names = (*REPORTS, "out/storage/marker_gene_stats.tsv", HMMSEARCH_TABLE)
    return used, [table_rows(folder / name) for name in names]


def run_macsyfinder(package: Path, folder: Path, env: dict[str, str]) -> tuple[Usage, list[object]]:
    models, out = folder / "models" / "pfam", folder / "out"
    (models / "profiles").mkdir(parents=True)
    (models / "definitions").mkdir()
    pfam, genes = common.split_records(DATA / "pfam.hmm"), []
    for text in common.spread(pfam, 500 / len(pfam)):
        name = re.findall(r"^ACC +(\w+)", text, re.MULTILINE)[0]
        (models / "profiles" / f"{name}.hmm").write_text(text)
        genes.append(f'<gene name="{name}" presence="mandatory"/>')
    quorum = 'min_mandatory_genes_required="1" min_genes_required="1"'
    for n in range(0, len(genes), 5):
        (models / "definitions" / f"system{n}.xml").write_text(
            f'<model inter_gene_max_space="20" {quorum} vers="2.0">'
            f"{''.join(genes[n : n + 5])}</model>"
        )
    words = ["--db-type", "unordered", "--models-dir", models.parent, "--models", "pfam", "all"]
    words += ["--sequence-db", DATA / "proteome.fa", "--index-dir", folder, "-o", out, "-w", 1]
    used = run_script(package, [words], env)
    reports = sorted(out.glob("hmmer_results/*.search_hmm.out"))
    return used, [table_rows(path) for path in (out / "all_systems.tsv", *reports)]


PIPELINES = {
    "checkm": ("checkm-genome==1.2.5", run_checkm),
    "macsyfinder": ("macsyfinder==2.1.6", run_macsyfinder),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=list(PIPELINES))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where the pipelines are kept")
    given = parser.parse_args()
    common.fetch_reference()
    print(common.hardware())
    table = common.RatioTable()
    with common.scratch() as folder:
        measure([*HMMHIVE, "link", folder / "linked"])
        for name in given.names:
            release, run = PIPELINES[name]
            package = (given.keep or folder) / name
            if not package.exists():
                install = [sys.executable, "-m", "pip", "install", "-q", "--target", package]
                subprocess.run([*install, release], check=True)
            env = {"HMMHIVE_CACHE": str(folder / "cache")}
            env["PATH"] = f"{REFERENCE / 'bin'}:{os.environ['PATH']}"
            theirs, expected = run(package, folder / f"{name}-theirs", env)
            env["PATH"] = f"{folder / 'linked'}:{env['PATH']}"
            ours, found = run(package, folder / f"{name}-ours", env)
            if not all(found) or found != expected:
                sys.exit(f"{name}: the results are empty, or they differ.")
            table.add(f"{release}, wall time", "on HMMER 3.4", theirs.wall, ours.wall)
            table.add(f"{release}, CPU time", "on HMMER 3.4", theirs.cpu, ours.cpu)


if __name__ == "__main__":
    main()
