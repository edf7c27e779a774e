"""A plain file that the cache does not take is searched as it is read."""

import fcntl
import gzip
import resource
from pathlib import Path

import pytest

from hmmhive import InputError, OptionError, open_database
from hmmhive.database import access, streamed
from hmmhive.formats import source
from support.compare import assert_same_files, run_hmmer, run_search
from support.databases import answers, settled
from support.inputs import Heard, written
from support.samples import EXAMPLES, uniprot, write_fasta

pytestmark = pytest.mark.filterwarnings("ignore:.*repeat an earlier name")
GLOBINS = EXAMPLES / "globins.hmm"


@pytest.fixture(autouse=True)
def small_pieces(tmp_path, monkeypatch):
    monkeypatch.setenv("HMMHIVE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HMMHIVE_CACHE_SIZE", "1K")
    monkeypatch.setattr(streamed, "PIECE_BYTES", 1)
    monkeypatch.setattr(source, "CHUNK_BYTES", 100_000)


@pytest.fixture
def plain(tmp_path):
    path = write_fasta(tmp_path / "plain.fa", uniprot()[:2600])
    return settled(written(path, path.read_bytes() + (EXAMPLES / "proteins.fa").read_bytes()))


@pytest.mark.parametrize("options", [{}, {"E": 1e-60}, {"Z": 10}, {"max_hits": 3}, {"cpu": 4}])
def test_it_answers_as_a_built_database_does(plain, options):
    database = open_database(plain, stream=True, cpu=4)
    for _ in range(3):  # read, read and kept, kept
        assert answers(GLOBINS, database, **options) == answers(
            GLOBINS, open_database(plain), **options
        )
    assert access.is_streamed(database)
    assert (len(database), database[-1]) == (2694, open_database(plain)[-1])


@pytest.mark.parametrize("program", ["hmmsearch", "jackhmmer"])
def test_the_command_equals_hmmer_with_no_room_for_a_copy(plain, tmp_path, program):
    query, flags = GLOBINS, []
    if program == "jackhmmer":
        query, flags = write_fasta(tmp_path / "q.fa", [("q", uniprot()[5][1][:80])]), ["-N", 2]
    theirs = run_hmmer(program, query, plain, flags, tmp_path / "theirs", ["-o", "--tblout"])
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))}
    flags = [word if word != "-N" else "--iterations" for word in flags]
    assert_same_files(run_search(program, query, plain, flags, tmp_path, theirs, **limit), theirs)


def test_a_folder_with_compressed_and_untidy_files(plain, tmp_path):
    (folder := tmp_path / "genomes").mkdir()
    written(
        folder / "a.faa.gz",
        gzip.compress(b">bad\n?\n" + GLOBINS.with_name("queries.fa").read_bytes()),
    )
    plain.rename(folder / "b.faa")
    heard, told = Heard(), Heard()
    database, whole = (
        open_database(folder, stream=True, notices=heard),
        open_database(folder, notices=told),
    )
    assert [answers(GLOBINS, database) for _ in range(2)] == [answers(GLOBINS, whole)] * 2
    assert access.is_streamed(database) and access.sources(database) == access.sources(whole)
    assert (heard.skipped, heard.messages[:1]) == (1, told.messages[:1])
    with pytest.raises(InputError, match="record bad"):
        answers(GLOBINS, open_database(folder, stream=True, notices=Heard(strict=True)))


def test_a_file_that_changes_between_passes_is_refused(plain):
    answers(GLOBINS, database := open_database(plain, stream=True))
    with open(plain, "a") as file:
        file.write(">late\nMKV\n")
    with pytest.raises(InputError, match="changed while it was searched"):
        answers(GLOBINS, database)


def test_nobody_waits_for_the_process_that_fills_the_cache(plain, monkeypatch):
    monkeypatch.delenv("HMMHIVE_CACHE_SIZE")
    entry = Path(open_database(plain, stream=True).path)
    with open(entry.rename(entry.with_suffix(".partial")), "r+b") as building:
        fcntl.flock(building, fcntl.LOCK_EX)
        assert access.is_streamed(open_database(plain, stream=True))


def test_a_small_file_is_held_in_memory_and_warns_as_its_build_does(tmp_path):
    text = (EXAMPLES / "proteins.fa").read_text()
    path, heard, told = written(tmp_path / "twice.fa", f"{text}>bad\n?\n{text}"), Heard(), Heard()
    held, built = open_database(path, stream=True, notices=heard), open_database(path, notices=told)
    assert (heard.skipped, heard.messages) == (1, told.messages) and "94 seq" in told.messages[1]
    path.unlink()
    assert answers(GLOBINS, held) == answers(GLOBINS, built)
    assert access.is_streamed(held) and len(held) == 188


@pytest.mark.parametrize("kept_bytes", [0, 1 << 30])
def test_profiles_answer_as_their_build_does(tmp_path, monkeypatch, kept_bytes):
    monkeypatch.setattr(streamed, "_KEPT_BYTES", kept_bytes)
    text = (EXAMPLES / "domains.hmm").read_bytes() + GLOBINS.read_bytes() * 2
    path, heard, told = written(tmp_path / "all.hmm.gz", gzip.compress(text)), Heard(), Heard()
    database = open_database(path, stream=True, notices=heard, cpu=4)
    built, proteins = open_database(path, notices=told), EXAMPLES / "proteins.fa"
    for options in ({}, {"cut_ga": True, "cut_fallback": True, "best": True}):
        assert answers(proteins, database, **options) == answers(proteins, built, **options)
    with pytest.raises(OptionError, match="no GA cutoffs in globins"):
        answers(proteins, database, cut_ga=True)
    assert heard.messages == told.messages != [] and not database._is_copied
    assert (len(database), database[-1]) == (len(built), built[-1])


def test_a_scan_equals_hmmer_with_no_room_for_a_copy(samples, tmp_path):
    sides, flags = (EXAMPLES / "queries.fa", samples.sides("hmmscan")[1]), ["--cut_ga"]
    theirs = run_hmmer("hmmscan", *sides, flags, tmp_path / "theirs", ["-o", "--tblout"])
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))}
    assert_same_files(run_search("hmmscan", *sides, flags, tmp_path, theirs, **limit), theirs)
