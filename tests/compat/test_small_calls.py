"""Linked commands answer ordinary calls without Python, and pass the others on unnoticed."""

import os
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hmmhive.database import cards
from support.compare import table_rows
from support.dropin import (
    assert_same_outputs,
    linked_without_python,
    run_in,
    run_theirs,
    run_without_python,
)
from support.inputs import random_fasta, written
from support.programs import HMMHIVE, hmmer, hmmhive, run
from support.samples import EXAMPLES

GLOBINS, PROTEINS, QUERIES = (EXAMPLES / n for n in ("globins.hmm", "proteins.fa", "queries.fa"))


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    hmmhive("link", folder)
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HMMHIVE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def settled(path):
    while not cards.stamp(path):
        time.sleep(0.01)
    return path


def quick_rows(folder, program, *files):
    """None if the call needs Python."""
    outcome = run_without_python(folder, program, "--tblout", "tbl", *files)
    return outcome and table_rows(outcome.folder / "tbl")


@pytest.mark.parametrize(
    ("program", "line"),
    [
        ("hmmsearch", "--cpu 1 -o /dev/null -T 0 --tblout tbl"),  # KofamScan
        ("hmmsearch", "--cpu 1 -o out --cut_ga"),  # MacSyFinder
        ("hmmsearch", "--cpu 2 --domtblout dom --noali --notextw -E 0.1 --domE 0.1"),  # CheckM
        ("hmmscan", "--noali --notextw --acc -E 1e-09 --cpu 1"),  # Prokka
        ("hmmscan", "--cpu 0 --cut_tc --qformat fasta --pfamtblout pfam -Z 1000"),
        ("phmmer", "--cpu 0 --popen 0.05 --max --seed 7 --textw 150 --tblout tbl"),
    ],
)
def test_ordinary_calls_need_no_python(program, line, small, tmp_path):
    files = small[program]
    if "--cut_" in line:
        profiles = shutil.copy(EXAMPLES / "domains.hmm", tmp_path)
        hmmer("hmmpress", profiles)
        files = (profiles, PROTEINS)
    words = [*line.split(), *files]
    ours = run_without_python(tmp_path, program, *words)
    assert (ours.status, ours.stderr) == (0, "")
    assert_same_outputs(ours, run_theirs(tmp_path, program, *words))


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
@pytest.mark.parametrize("extra", [b"", b">gaps\nMK-V\n", b">x\nMKV\n" + b" " * 30_000_000])
def test_standard_input_reaches_whichever_answers(name, extra, linked, tmp_path):
    data, words = QUERIES.read_bytes() + extra, ["--cpu", 0, name, PROTEINS]
    expected = run_in(tmp_path / "python", [*HMMHIVE, "phmmer", *words], input=data)
    assert bool(run_without_python(tmp_path, "phmmer", *words, input=data)) == (not extra)
    with open(written(tmp_path / "queries", data)) as file:
        for number, how in enumerate(({"input": data}, {"stdin": file})):
            ours = run_in(tmp_path / str(number), [linked / "phmmer", *words], **how)
            assert_same_outputs(ours, expected)
            assert ours.stderr == expected.stderr


def test_a_built_database_is_verified_once_and_again_when_it_changes(tmp_path, linked):
    built = tmp_path / "proteins.hive"
    hmmhive("db", "build", PROTEINS, "-o", built)
    assert quick_rows(tmp_path / "1", "hmmsearch", GLOBINS, settled(built)) is None
    run([linked / "hmmsearch", GLOBINS, built])
    rows = quick_rows(tmp_path / "2", "hmmsearch", GLOBINS, built)
    assert rows and rows == quick_rows(tmp_path / "3", "hmmsearch", GLOBINS, PROTEINS)
    before = built.stat()
    with open(built, "r+b") as file:
        file.seek(1000)
        file.write(b"\xff" * 4)
    os.utime(built, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "damaged" in run([linked / "hmmsearch", GLOBINS, built], status=1).stderr


def test_a_cached_file_needs_no_python_until_it_changes(tmp_path, linked):
    plain = written(tmp_path / "big.fa", random_fasta(3600) + PROTEINS.read_text())
    run(["gzip", "-1", plain])
    packed = settled(tmp_path / "big.fa.gz")
    assert quick_rows(tmp_path / "1", "hmmsearch", GLOBINS, packed) is None
    with open(packed, "ab") as file:  # over the size from which files are cached
        subprocess.run(
            ["gzip", "-1"], input=random_fasta(3600).replace(">p", ">q").encode(), stdout=file
        )
    run([linked / "hmmsearch", "--tblout", tmp_path / "tbl", GLOBINS, settled(packed)])
    assert quick_rows(tmp_path / "2", "hmmsearch", GLOBINS, packed) == table_rows(tmp_path / "tbl")
    os.utime(packed)
    assert quick_rows(tmp_path / "3", "hmmsearch", GLOBINS, settled(packed)) is None


def test_a_card_of_profiles_follows_its_file_and_survives_damage(tmp_path, cache):
    profiles = settled(written(tmp_path / "profiles.hmm", GLOBINS.read_bytes()))
    first = quick_rows(tmp_path / "1", "hmmscan", profiles, QUERIES)
    [card] = (cache / "cards").iterdir()
    assert first and quick_rows(tmp_path / "2", "hmmscan", profiles, QUERIES) == first
    whole = card.read_bytes()
    for number, damaged in enumerate((whole[:-9000] + bytes(9000), whole[:5000], whole[:20], b"")):
        card.write_bytes(damaged)
        assert quick_rows(tmp_path / f"damage{number}", "hmmscan", profiles, QUERIES) == first
        assert card.read_bytes() == whole
    profiles.write_text(GLOBINS.read_text().replace("globins4", "globins5"))
    assert "globins5" in str(quick_rows(tmp_path / "3", "hmmscan", settled(profiles), QUERIES))


def test_many_calls_at_once_leave_one_card(tmp_path, cache):
    command = [linked_without_python() / "hmmscan", "--tblout", "/dev/stdout", "-o", "/dev/null"]
    command += [EXAMPLES / "domains.hmm", QUERIES]
    with ThreadPoolExecutor(50) as pool:
        tables = list(pool.map(lambda _: table_rows(run(command).stdout), range(100)))
    assert tables[0] and tables == [tables[0]] * 100
    assert len([path for path in cache.rglob("*") if path.is_file()]) == 1


@pytest.mark.parametrize("home", ["/dev/null/absent", "/proc", ""])
def test_no_home_folder_is_needed(home, tmp_path):
    env = {"HOME": home, "XDG_CACHE_HOME": home, "HMMHIVE_CACHE": "" if home else "off"}
    outcome = run_without_python(tmp_path, "hmmscan", GLOBINS, QUERIES, env=env)
    assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize("flags", [["--tblout", "/dev/full"], ["-o", "/dev/full"]])
def test_a_full_disk_is_told_alike(flags, tmp_path):
    ours = run_without_python(tmp_path, "hmmsearch", *flags, GLOBINS, PROTEINS)
    python = hmmhive("hmmsearch", *flags, GLOBINS, PROTEINS, status=1)
    assert (ours.status, ours.stderr) == (1, python.stderr)


def test_an_input_is_never_overwritten(tmp_path, linked):
    proteins = shutil.copy(PROTEINS, tmp_path)
    for flags in (["-o", proteins], ["-o", "twice", "--tblout", "./twice"]):
        done = run([linked / "hmmsearch", *flags, GLOBINS, proteins], status=1, cwd=tmp_path)
        assert "would overwrite" in done.stderr
    assert (tmp_path / "proteins.fa").read_bytes() == PROTEINS.read_bytes()
    assert not (tmp_path / "twice").exists()


def test_the_callers_python_settings_do_not_apply(tmp_path, linked):
    (tmp_path / "click.py").write_text("raise SystemExit('the wrong click')")
    env = {"PYTHONPATH": str(tmp_path), "PYTHONHOME": "/absent", "PYTHONWARNINGS": "error"}
    report = run([linked / "jackhmmer", "-N", 1, QUERIES, PROTEINS], env=env, cwd=tmp_path).stdout
    assert report.endswith("[ok]\n")


def test_an_installation_in_a_folder_with_spaces(tmp_path):
    link = (
        "import sys, hmmhive.cli.link as link, hmmhive.cli.main as m;"
        "link.core.__file__ = sys.argv.pop(); m.main()"
    )
    (tmp_path / "my programs").symlink_to(os.path.dirname(cards.core.__file__))
    run([sys.executable, "-c", link, "link", tmp_path / "bin", tmp_path / "my programs" / "core"])
    assert (tmp_path / "bin" / "hmmsearch").read_text().startswith("#!/bin/sh\n")
    for flags in ([], ["-A", tmp_path / "hits.sto"]):
        assert run([tmp_path / "bin" / "hmmsearch", *flags, GLOBINS, PROTEINS]).stdout.endswith(
            "[ok]\n"
        )


@pytest.mark.parametrize("program", ["phmmer", "jackhmmer"])
def test_no_thread_is_needed(program, tmp_path):
    """A thread's stack is as large as the limit on stacks, which here cannot be mapped."""

    def limit():
        resource.setrlimit(resource.RLIMIT_STACK, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    words = ["--cpu", 0, QUERIES, PROTEINS]
    theirs = run_theirs(tmp_path, program, *words)
    for name, start in (
        ("python", [*HMMHIVE, program]),
        ("quick", [linked_without_python() / program]),
    ):
        if (name, program) != ("quick", "jackhmmer"):
            assert_same_outputs(run_in(tmp_path / name, [*start, *words], preexec_fn=limit), theirs)
