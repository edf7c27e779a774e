"""Option lines and queries, read without a server."""

import random
import tracemalloc

import pyhmmer
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hmmhive.daemon.option_line import FLAGS, read_option_line
from hmmhive.daemon.requests import Command, Search, read_command, read_search
from hmmhive.daemon.status import Refusal
from hmmhive.engine.options import SearchOptions
from hmmhive.errors import OptionError


def read(line):
    return read_option_line(line, sequence_query=True)


@pytest.mark.parametrize(
    ("line", "changed"),
    [
        ("--seqdb=1 -E1e-5 --nob", {"E": 1e-5, "nobias": True}),
        ('--seqdb "1" --mx "PAM30"', {"mx": "PAM30"}),
        ("\t--seqdb\t1  -T -5 --seed 0 ", {"T": -5, "seed": 0}),
        ("--seqdb 1 --acc --noali -c 11 -l 20 -m --informat fasta --watson --crick", {}),
        ("--seqdb 1 -T-5.0--domT-3.0", {"T": -5, "domT": -3}),
        ("--seqdb 1 --cut_ga--F10.1--F21e-05", {"cut_ga": True, "F1": 0.1, "F2": 1e-5}),
        ("--seqdb 1 --incE0.001--incdomE0.001", {"incE": 0.001, "incdomE": 0.001}),
        ("--seqdb 1 -Einf--nonull2-Z1e+20", {"E": float("inf"), "nonull2": True, "Z": 1e20}),
        ("--hmmdb 1 --mx PAM250", {}),
    ],
)
def test_ways_to_write_options(line, changed):
    assert read(line).options.changed() == changed


POSITIVE = st.floats(1e-300, 1e300)
SCORE = st.floats(-1e6, 1e6)
THRESHOLDS = [
    st.fixed_dictionaries({}, optional={f"{prefix}E": POSITIVE})
    | st.fixed_dictionaries({f"{prefix}T": SCORE})
    for prefix in ("", "dom", "inc", "incdom")
]
OTHERS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["F1", "F2", "F3"], st.floats(0, 1)),
        **dict.fromkeys(["Z", "domZ"], POSITIVE),
        **dict.fromkeys(["bias_filter", "null2"], st.just(False)),
        "seed": st.integers(0, 2**31 - 1),
    },
)


@given(st.tuples(*THRESHOLDS, OTHERS))
def test_whatever_pyhmmer_runs_together_is_taken_apart(groups):
    given = {name: value for group in groups for name, value in group.items()}
    words = pyhmmer.plan7.Pipeline(pyhmmer.easel.Alphabet.amino(), **given).arguments()
    switches = {"nobias": "bias_filter", "nonull2": "null2"}
    expected = {ours: given.pop(theirs, True) is False for ours, theirs in switches.items()}
    assert read("--seqdb 1 " + "".join(words)).options == SearchOptions(**given, **expected)


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("1..100,150..200", [(1, 100), (150, 200)]),
        ("1..100, 150..200", [(1, 100), (150, 200)]),
        ('"1..100 , 7"', [(1, 100), (7, 7)]),
        ("5,8..9,", [(5, 5), (8, 9)]),
        ("1-100", [(1, 100)]),
        ("100..", [(100, 0)]),
        ("0000000000000007.." + "9" * 5000, [(7, 2**32 + 1)]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_ranges(text, ranges):
    line = read(f"--seqdb 1 --seqdb_ranges {text} -E 1")
    assert (list(line.ranges), line.options.E) == (ranges, 1)


@given(st.lists(st.tuples(st.integers(1, 2**32), st.integers(1, 2**32)), min_size=1), st.randoms())
def test_ranges_come_back_as_written(ranges, rng):
    items = [f"{a}" if a == b else f"{a}{rng.choice(['..', '-', ':'])}{b}" for a, b in ranges]
    text = rng.choice([",", ", "]).join(items)
    assert list(read(f"--seqdb_ranges {text} --seqdb 1").ranges) == ranges


WORDS = st.sampled_from(
    [flag.name for flag in FLAGS]
    + ["1", "0", "-1", "1e999", "nan", "1..5", ",", '"', "=", "-", "--", "PAM30", "9" * 30, "٣"]
) | st.text(max_size=3)


@given(st.lists(st.tuples(WORDS, st.sampled_from([" ", " ", "", "="])), max_size=8))
@example([("--seqdb_ranges", " "), ("1" + " " * 10**6 + "x1x", "")])
@example([("-E", ""), ("1" * 10**6 + "x", "")])
@example([("--nobias" * 10**5, "")])
def test_any_option_line_is_read_or_refused_in_few_words(words):
    try:
        line = read("--seqdb 1 " + "".join(word + joint for word, joint in words))
    except OptionError as error:
        assert 0 < len(str(error)) < 300
    else:
        assert (line.seqdb, line.hmmdb, line.options.mxfile) == (1, None, None)


@given(st.text("ACDEFGHIKLMNPQRSTVWYBJOUXZ*", min_size=1), st.randoms())
def test_layout_and_case_do_not_change_a_sequence(residues, rng):
    newline = rng.choice(["\n", "\r\n", "\r"])
    spaces = ["", "", "", " ", "\t", newline, newline * 2]
    typed = "".join(rng.choice([c, c.lower()]) + rng.choice(spaces) for c in residues)
    text = newline.join(["@--seqdb 1", "", "> 007 é\tx", typed, ""])
    query = read_search(text.encode()).query
    assert (query.name, query.description, query.sequence) == ("007", "é\tx", residues)


def read_or_refuse(text):
    try:
        request = (read_command if text.startswith(b"!") else read_search)(text)
    except Refusal as refusal:
        assert refusal.status in (7, 10, 11)
        assert str(refusal)
        return False
    assert isinstance(request, Command) or (isinstance(request, Search) and request.query.length)
    return True


PIECES = [
    *(bytes([byte]) for byte in b"@!\n\r>a \0\x01\x0b\xff"),
    *b"--seqdb 1|ACDEF|//|HMM|HMMER3/f\n|HMMER2.0\n|LENG 1\n|shutdown".split(b"|"),
]


@given(
    st.sampled_from([b"", b"@--seqdb 1\n", b"@--hmmdb 1\n>"]),
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=10),
)
def test_any_request_is_read_or_refused(start, pieces):
    read_or_refuse(start + b"".join(pieces) + b"\n")


@pytest.mark.parametrize(
    ("start", "filler", "end"),
    [
        (b"@--seqdb 1\n>q\n", b"AC\n", b""),
        (b"@--seqdb 1 ", b"ab ", b"\n>q\nA\n"),
        (b"@--seqdb 1 ", b'"a"', b"\n>q\nA\n"),
        (b"@--seqdb 1 --seqdb_ranges ", b"1, ", b"\n>q\nA\n"),
        (b"@--seqdb 1\nHMMER3/f\n", b"ab\n", b""),
    ],
)
def test_refusing_millions_of_small_pieces_takes_a_few_copies_of_the_text(start, filler, end):
    text = start + filler * 2_100_000 + end
    tracemalloc.start()
    try:
        assert not read_or_refuse(text)
        assert tracemalloc.get_traced_memory()[1] < 8 * len(text)
    finally:
        tracemalloc.stop()


def test_a_damaged_profile_is_read_or_refused(data):
    rng = random.Random(1)
    lines = min(data.profiles, key=len).encode().splitlines(keepends=True)[:-1]
    values = [b"", b"-1", b"0", b"2000000000", b"nan", b"inf", b"1e99", b"*", b"x" * 5000, b"\0"]
    outcomes = []
    for _ in range(400):
        damaged, place = list(lines), rng.randrange(rng.choice([30, len(lines)]))
        words = damaged[place].split()
        words[rng.randrange(len(words))] = rng.choice(values)
        damaged[place] = rng.choice([b"", damaged[place] * 2, *[b" ".join(words) + b"\n"] * 4])
        outcomes.append(read_or_refuse(b"@--seqdb 1\n" + b"".join(damaged)))
    assert set(outcomes) == {True, False}
