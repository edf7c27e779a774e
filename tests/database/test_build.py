"""Built databases keep everything, appear atomically, and are refused when damaged."""

import gzip
import os
import random
import resource
import signal
import subprocess
import tempfile
import time
from array import array
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmhive import DatabaseError, InputError, build_database, open_database, search
from hmmhive.native import core
from support.inputs import AMINO_ACIDS, Heard, as_targets, random_fasta, written
from support.programs import HMMHIVE, hmmhive
from support.samples import EXAMPLES, read_fasta

PROTEINS = EXAMPLES / "proteins.fa"
SAMPLES = Path(__file__).parent / "samples"


def test_a_built_database_holds_what_its_input_did(tmp_path):
    built = build_database(PROTEINS, tmp_path / "p.hive")
    records = [(f"{p.name} {p.description}".strip(), p.sequence) for p in built]
    assert [(" ".join(h.split()), r) for h, r in records] == [
        (" ".join(h.split()), r.upper()) for h, r in read_fasta(PROTEINS)
    ]
    assert built.path == str(tmp_path / "p.hive")
    assert built.checksum == open_database(PROTEINS).checksum
    packed = written(tmp_path / "p.hive.gz", gzip.compress(Path(built.path).read_bytes()))
    assert as_targets(packed) == as_targets(PROTEINS)


BLOCKS = st.lists(st.lists(st.binary(max_size=2).map(lambda b: bytes(c % 3 for c in b))))


@given(BLOCKS)
def test_the_index_equals_a_dictionary(blocks):
    sequences = [sequence for block in blocks for sequence in block]
    distinct = list(dict.fromkeys(sequences))
    with tempfile.TemporaryFile(buffering=0) as file:
        index, position = core.SequenceIndex(file.fileno(), file.write(b"head")), 0
        for block in blocks:
            lengths = array("I", map(len, block)).tobytes()
            members = array("I", range(position, position := position + len(block))).tobytes()
            file.write(
                index.add(
                    core.PackedBlock(b"".join(block), lengths, b"n\0\0\0" * len(block)), 0, members
                )
            )
        file.seek(4)
        stored = file.read()
    arrays = {
        name: list(array("Q" if name in ("starts", "label_starts") else "I", data))
        for name, data in index.arrays().items()
    }
    copies = [[i for i, s in enumerate(sequences) if s == sequence] for sequence in distinct]
    assert [core.unpack(stored[a:b]) for a, b in pairwise(arrays["starts"])] == distinct
    assert arrays == {
        "starts": [5 * sum(map(bool, distinct[:i])) for i in range(len(distinct) + 1)],
        "copy_starts": [sum(map(len, copies[:i])) for i in range(len(distinct) + 1)],
        "positions": [i for group in copies for i in group],
        "members": [i for group in copies for i in group],
        "sequence_ids": list(map(distinct.index, sequences)),
        "label_starts": list(range(0, 4 * len(sequences) + 1, 4)),
    }


@given(st.binary(max_size=40).map(lambda b: bytes(c % len(core.SYMBOLS) for c in b)))
def test_packing_keeps_every_code_and_length(codes):
    with tempfile.TemporaryFile() as file:
        length = array("I", [len(codes)]).tobytes()
        packed = core.SequenceIndex(file.fileno(), 0).add(
            core.PackedBlock(codes, length, b"n\0\0\0"), 0, length
        )
    assert (core.unpack(packed), len(packed)) == (codes, 5 * -(-len(codes) // 8))


def test_equal_hashes_do_not_merge_different_sequences(tmp_path):
    """Of 500,000 sequences about 29 pairs share the 32 bits that the index keeps."""
    to_letters = (AMINO_ACIDS.encode() * 13)[:256]
    letters = random.Random(1).randbytes(6_000_000).translate(to_letters)
    sequences = list({letters[i : i + 12]: None for i in range(0, len(letters), 12)})
    text = b"".join(b">%d\n%b\n" % pair for pair in enumerate(sequences + sequences[:1000]))
    built = build_database(written(tmp_path / "many.fa", text), tmp_path / "many.hive")
    ids = built._segments[0]["sequence_ids"].cast("I")
    assert list(ids) == [*range(len(sequences)), *range(1000)]


def test_several_inputs_are_members_and_share_their_sequences(tmp_path):
    contents = [">a\nMKV\n>b\nMKW\n", "", ">c\nMKW\n>d\nMKY\n>e\nMKY\n"]
    inputs = [written(tmp_path / f"{i}.fa", text) for i, text in enumerate(contents)]
    built = build_database(inputs, tmp_path / "set.hive", notices=Heard())
    assert [protein.name for protein in built] == list("abcde")
    assert built.member_sizes == [2, 0, 3]
    assert len(built._segments[0]["residues"]) == 3 * 5
    assert list(built._segments[0]["members"].cast("I")) == [1, 1, 4, 4, 4]


def test_more_inputs_than_members_or_open_files(tmp_path):
    inputs = [written(tmp_path / f"{i}.fa", f">p{i}\nMKV\n") for i in range(200)]
    done = hmmhive(
        *("db", "build", *inputs, "-o", tmp_path / "all.hive"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert "they form one database" in done.stderr
    assert open_database(tmp_path / "all.hive").member_sizes == [200]


def test_builds_that_make_no_sense_are_refused(tmp_path):
    built, plain = tmp_path / "p.hive", written(tmp_path / "p.fa", ">a\nMK\n")
    build_database(plain, built)
    os.mkfifo(tmp_path / "pipe")
    for inputs, output, cause in [
        ([plain, EXAMPLES / "globins.hmm"], tmp_path / "x", "one database for each kind"),
        ([built, EXAMPLES / "globins.hmm"], tmp_path / "x", "one database for each kind"),
        ([plain], plain, "is also an input"),
        ([plain], tmp_path, "is a folder"),
        ([plain], tmp_path / "pipe", "or a device"),
        ([plain, tmp_path / "absent"], tmp_path / "x", "No such file"),
    ]:
        with pytest.raises(InputError, match=cause):
            build_database(inputs, output)
    assert sorted(os.listdir(tmp_path)) == ["p.fa", "p.hive", "pipe"]


@pytest.fixture
def existing(tmp_path):
    (tmp_path / "out").mkdir()
    path = tmp_path / "out" / "p.hive"
    build_database(PROTEINS, path)
    return path


def test_a_failed_build_leaves_the_old_database(existing, tmp_path):
    before = existing.read_bytes()
    big = written(tmp_path / "big.fa", random_fasta(1000) + ">bad\n?\n")
    assert "line 2002" in hmmhive("db", "build", "--strict", big, "-o", existing, status=1).stderr
    full = hmmhive(
        *("db", "build", big, "-o", existing),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert "p.hive: cannot write it" in full.stderr
    assert existing.read_bytes() == before
    assert os.listdir(existing.parent) == ["p.hive"]


def test_a_killed_build_leaves_the_old_database_and_the_next_tidies_up(existing):
    before = existing.read_bytes()

    def partials():
        return [path for path in existing.parent.glob(".*.partial") if path.stat().st_size]

    command = [*HMMHIVE, "db", "build", "-", "-o", existing]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as build:
        build.stdin.write(random_fasta(8000).encode())
        build.stdin.flush()
        while not partials():
            assert build.poll() is None
            time.sleep(0.05)
        build_database(PROTEINS, existing)
        assert partials(), "a build that is running keeps its file"
        build.send_signal(signal.SIGKILL)
    assert existing.read_bytes() == before
    build_database(PROTEINS, existing)
    assert os.listdir(existing.parent) == ["p.hive"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_build_that_is_told_to_stop_leaves_nothing(existing, number):
    command = [*HMMHIVE, "db", "build", "-", "-o", existing]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as build:
        build.stdin.write(b">p\nMKV\n" * 400_000)
        build.stdin.flush()
        assert len(os.listdir(existing.parent)) == 2
        build.send_signal(number)
    assert (build.returncode, os.listdir(existing.parent)) == (-number, ["p.hive"])


def test_an_open_database_outlives_its_replacement(existing, tmp_path):
    old = open_database(existing)
    build_database(written(tmp_path / "new.fa", ">new\nMKV\n"), existing)
    assert list(map(tuple, old)) == as_targets(PROTEINS)
    assert len(open_database(existing)) == 1


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["sequences", "profiles"])
def test_any_damage_is_refused(tmp_path, kind, version):
    whole, path = (SAMPLES / f"{kind}-{version}.hive").read_bytes(), tmp_path / "damaged.hive"
    places = sorted({*range(64), *range(0, len(whole), len(whole) // 1500 + 1), len(whole) - 1})
    for place in places:
        flipped = whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        with pytest.raises(DatabaseError, match=r"damaged\.hive"):
            open_database(written(path, flipped))
        with pytest.raises(DatabaseError, match="truncated"):
            open_database(written(path, whole[:place]))
    with pytest.raises(DatabaseError, match="appended"):
        open_database(written(path, whole + b"\n"))
    with pytest.raises(DatabaseError, match="format 3 is newer"):
        open_database(written(path, whole[:8] + b"\3" + whole[9:]))


def test_the_commands_describe_verify_and_refuse(existing):
    facts = dict(line.split(":") for line in hmmhive("db", "info", existing).stdout.splitlines())
    assert int(facts["entries"]) == len(read_fasta(PROTEINS))
    assert "intact" in hmmhive("db", "verify", existing).stdout
    with open(existing, "r+b") as file:
        file.seek(1000)
        file.write(b"\xff")
    for command in (["db", "verify"], ["search", EXAMPLES / "globins.hmm"]):
        done = hmmhive(*command, existing, status=1)
        assert done.stdout == ""
        assert "residues section fails its checksum" in done.stderr


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["sequences", "profiles"])
def test_a_committed_database_answers_as_its_source_does(kind, version):
    def answers(database):
        results = search(SAMPLES / "sequences.fa", database, cpu=1)
        return [(h.name, h.description, h.score, h.evalue) for result in results for h in result]

    source = SAMPLES / ("sequences.fa" if kind == "sequences" else "profiles.hmm")
    stored, fresh = open_database(SAMPLES / f"{kind}-{version}.hive"), open_database(source)
    assert stored._container.version == version
    assert answers(stored) == answers(source) != []
    assert [stored[entry.name] for entry in fresh] == [fresh[entry.name] for entry in fresh]
    # Stores of results know a database by its checksum, so a build gives what format 1 did.
    assert version > 1 or kind == "profiles" or stored.checksum == fresh.checksum
