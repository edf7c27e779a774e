"""A mistake gets one line that names it, a nonzero exit, and no output."""

import os
import shlex
from pathlib import Path

import pytest

from support.programs import HMMHIVE, hmmhive, run

FAILED, USAGE = 1, 2
SEARCH = "search globins.hmm proteins.fa"


def assert_one_line(done, *words):
    [line] = done.stderr.splitlines()
    assert line.startswith("hmmhive: ")
    for word in words:
        assert word in line


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("search absent.hmm proteins.fa", FAILED, ["absent.hmm", "No such file"]),
        ("search globins.hmm absent.fa", FAILED, ["absent.fa", "No such file"]),
        ("search globins.hmm absent.hive", FAILED, ["absent.hive", "No such file"]),
        (f"{SEARCH} --clans .", FAILED, ["directory"]),
        ("search globins.hmm domains.hmm", FAILED, ["domains.hmm", "must be sequences"]),
        ("search https://example.invalid/q.fa proteins.fa", FAILED, ["is a URL"]),
        ("db build https://example.invalid/q.fa -o q.hive", FAILED, ["is a URL"]),
        ("batch run queries.fa http://example.invalid/db --store r.db", FAILED, ["is a URL"]),
        ("batch export http://example.invalid/r.db", FAILED, ["is a URL"]),
        ("search genomes domains.hmm --tblout genomes/a.faa", USAGE, ["would overwrite an input"]),
        (f"{SEARCH} --hit-region domain", USAGE, ["--hits-fasta"]),
        ("search genomes/a.faa genomes/b.faa domains.hmm", USAGE, ["domains.hmm", "their folder"]),
        ("batch run a.faa b.faa c.faa d.hmm --store r.db", USAGE, ["c.faa", "their folder"]),
        ("search genomes domains.hmm --clans cutoffs.tsv", FAILED, ["Give it as --cutoffs"]),
        ("search genomes domains.hmm --cutoffs clans.tsv", FAILED, ["line 1", "as --clans"]),
        ("search - -", USAGE, ["standard input"]),
        ("search globins.hmm", USAGE, ["DATABASE"]),
        ("serch globins.hmm proteins.fa", USAGE, ["serch"]),
        ("search queries.fa proteins.fa --cut_ga", USAGE, ["--cut_ga", "profiles"]),
        ("search queries.fa proteins.fa --mx BLOSUM63", USAGE, ["BLOSUM63", "BLOSUM62"]),
        ("search queries.fa proteins.fa --mxfile absent", USAGE, ["--mxfile", "absent"]),
        ("search queries.fa proteins.fa --mxfile globins.sto", USAGE, ["globins.sto"]),
        ("search queries.fa domains.hmm -A hits.sto", USAGE, ["-A", "scan"]),
        (f"{SEARCH} --evalue 1", USAGE, ["--evalue"]),
        (f"{SEARCH} -E", USAGE, ["-E"]),
        (f"{SEARCH} -E small", USAGE, ["-E", "number", "small"]),
        (f"{SEARCH} -E 0", USAGE, ["-E", "above 0"]),
        (f"{SEARCH} -E nan", USAGE, ["-E", "number"]),
        (f"{SEARCH} -E 1 -T 20", USAGE, ["-E", "-T"]),
        (f"{SEARCH} --cut_ga --incE 1", USAGE, ["--cut_ga", "--incE"]),
        (f"{SEARCH} --cut_ga", USAGE, ["globins4", "--cut-fallback"]),
        (f"{SEARCH} --max --F1 0.1", USAGE, ["--max", "--F1"]),
        (f"{SEARCH} --cpu -2", USAGE, ["--cpu"]),
        (f"{SEARCH} --max-memory plenty", USAGE, ["plenty", "8G"]),
        (f"{SEARCH} --format xml", USAGE, ["xml", "tsv"]),
        (f"{SEARCH} --tblout absent/hits.tbl", FAILED, ["absent/hits.tbl", "cannot write"]),
        (f"{SEARCH} -o .", FAILED, ["cannot write"]),
        (f"{SEARCH} --tblout hits -o ./hits", USAGE, ["overwrite"]),
        ("db build absent.fa -o new.hive", FAILED, ["absent.fa"]),
        ("db build proteins.fa -o absent/new.hive", FAILED, ["absent/new.hive", "cannot write"]),
        ("db info proteins.fa", FAILED, ["proteins.fa"]),
    ],
)
def test_mistake(command, status, words):
    before = sorted(os.listdir())
    done = hmmhive(*command.split(), status=status, input="")
    assert_one_line(done, *words)
    assert done.stdout == ""
    assert sorted(os.listdir()) == before


def test_a_folder_that_is_no_database():
    os.mkdir("empty")
    assert_one_line(hmmhive("search", "globins.hmm", "empty", status=FAILED), "empty", "no files")
    mixed = hmmhive("search", "globins.hmm", ".", status=FAILED)
    assert "holds profiles but" in mixed.stderr.splitlines()[-1] and mixed.stdout == ""


def test_swapped_queries_and_database():
    """A built database may be the queries, so one swap is a scan. The other cannot be searched."""
    hmmhive("db", "build", "proteins.fa", "-o", "proteins.hive")
    built, plain = (
        hmmhive("search", queries, "globins.hmm", "--columns=query,target,score").stdout
        for queries in ("proteins.hive", "proteins.fa")
    )
    assert built == plain and "HBB_RABIT" in built
    hmmhive("db", "build", "domains.hmm", "-o", "domains.hive")
    done = hmmhive("search", "domains.hive", "globins.hmm", status=FAILED)
    assert_one_line(done, "globins.hmm", "must be sequences")


@pytest.mark.parametrize("sides", ["picture.png proteins.fa", "globins.hmm picture.png"])
def test_file_of_another_kind(sides):
    Path("picture.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    assert_one_line(hmmhive("search", *sides.split(), status=FAILED), "picture.png")


@pytest.mark.parametrize("name", ["globins.hmm", "proteins.fa"])
def test_file_without_read_permission(name):
    os.chmod(name, 0)
    # Root reads any file unless it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    done = run([*as_user, *HMMHIVE, *SEARCH.split()], status=FAILED)
    assert_one_line(done, name, "Permission denied")


def test_an_input_is_never_overwritten():
    before = Path("proteins.fa").read_bytes()
    os.symlink("proteins.fa", "link.fa")
    assert_one_line(hmmhive(*SEARCH.split(), "--tblout", "link.fa", status=USAGE), "an input")
    assert Path("proteins.fa").read_bytes() == before


@pytest.mark.parametrize(
    "command", ["search globins.hmm absent.fa", f"{SEARCH} --domtblout absent/domains.tbl"]
)
def test_a_mistake_leaves_an_earlier_output_alone(command):
    Path("hits.tbl").write_text("yesterday's results")
    hmmhive(*command.split(), "--tblout", "hits.tbl", status=FAILED)
    assert Path("hits.tbl").read_text() == "yesterday's results"


@pytest.mark.parametrize("output", ["--tblout", "-o", "-A", ">"])
def test_full_disk(output):
    command = f"{shlex.join(HMMHIVE)} {SEARCH} {output} /dev/full"
    assert_one_line(run(["sh", "-c", command], status=FAILED), "No space left")


def test_instruction_set_that_the_cpu_lacks():
    done = hmmhive(*SEARCH.split(), env={"HMMHIVE_SIMD": "altivec"}, status=USAGE)
    assert_one_line(done, "HMMHIVE_SIMD=altivec")
