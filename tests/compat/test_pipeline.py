"""A published pipeline runs unchanged on the linked commands.

ANARCI (Dunbar and Deane, 2016) numbers antibody sequences. It calls hmmscan on its own pressed
profiles, parses the report with Biopython, and fails if anything appears on standard error.
"""

import os
import random
import shutil
import sys
from pathlib import Path

from anarci.germlines import all_germlines

from support.dropin import assert_same_outputs, run_in, run_theirs
from support.programs import REFERENCE, hmmhive, run
from support.samples import uniprot, write_fasta


def antibodies(count):
    """Human V and J genes around a random loop, as the cell makes them."""
    chance = random.Random(3)
    for number in range(count):
        chain = chance.choice("HKL")
        v, j = (chance.choice(sorted(all_germlines[s][chain]["human"].values())) for s in "VJ")
        loop = "".join(chance.choices("ADGRSTVWY", k=chance.randint(2, 9)))
        yield f"{chain}{number}", (v + loop + j).replace("-", "")


def test_linked_commands_give_their_help_without_python(tmp_path):
    hmmhive("link", tmp_path)
    broken = {"PYTHONHOME": str(tmp_path / "absent")}
    for program in ("hmmsearch", "phmmer", "hmmscan", "jackhmmer"):
        assert run([tmp_path / program, "-h"], env=broken).stdout == hmmhive(program, "-h").stdout


def test_a_folder_linked_by_an_earlier_release_works(tmp_path, small):
    folder = shutil.copytree(Path(__file__).parent / "linked-1" / "bin", tmp_path / "bin")
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for program, files in small.items():
        words = ["--cpu", 0, "--tblout", "tbl", *files]
        ours = run_in(tmp_path / program / "ours", [folder / program, *words], env=env)
        assert_same_outputs(ours, run_theirs(tmp_path / program, program, *words))
    for command in folder.iterdir():
        done = run([command, "-h"], env=env, status=None)
        assert "usage" in (done.stdout + done.stderr).lower(), command.name
    hmmhive("link", folder)  # it knows them for its own, so it needs no --force


def test_anarci(tmp_path):
    records = [*antibodies(12), *uniprot()[:3]]
    sequences = write_fasta(tmp_path / "input.fa", [*records, records[0]])
    hmmhive("link", tmp_path / "linked")
    anarci = [sys.executable, shutil.which("ANARCI", path=Path(sys.executable).parent)]
    results = {}
    for side, folder in (("theirs", REFERENCE / "bin"), ("ours", tmp_path / "linked")):
        hits = tmp_path / f"{side}.hits"
        env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        numbered = run([*anarci, "-i", sequences, "-ht", hits, "--assign_germline"], env=env)
        results[side] = (numbered.stdout, hits.read_text())
    assert results["ours"] == results["theirs"]
    assert results["ours"][0].count("# ANARCI numbered") == 13
