from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmhive.daemon.framing import Framer

SEQUENCE = b"@--seqdb 1\n>a\nACDEF\n"
PROFILE = b"@--seqdb 1\nHMMER3/f\nNAME a\n"


def frame(*pieces):
    framer, requests = Framer(), []
    for piece in pieces:
        framer.feed(piece)
        requests += iter(framer.take, None)
    return requests, len(framer)


def cut(stream, places):
    ends = sorted({0, len(stream), *(place % (len(stream) + 1) for place in places)})
    return [stream[start:end] for start, end in pairwise(ends)]


@pytest.mark.parametrize(
    ("stream", "requests"),
    [
        (SEQUENCE + b"//", [SEQUENCE]),
        (SEQUENCE + b"//" + SEQUENCE + b"//", [SEQUENCE] * 2),
        (SEQUENCE + b"// ask me@lab!\n" + SEQUENCE + b"///", [SEQUENCE] * 2),
        (b"\xef\xbb\xbf \r\n\t" + SEQUENCE + b"//\r\n", [SEQUENCE]),
        (PROFILE + b"//\n\n//!shutdown\n//", [PROFILE, b"!shutdown\n"]),
        (
            PROFILE + b"//\nHMMER3/f\nNAME b\n//\nHMMER3/f\n//\n//" + SEQUENCE + b"//",
            [PROFILE, SEQUENCE],
        ),
        (SEQUENCE + b"//\nHMMER3/f\n//\n", [SEQUENCE, b"HMMER3/f\n"]),
        (b"@--seqdb 1\r>a\rACDEF\r//\r", [b"@--seqdb 1\r>a\rACDEF\r"]),
        (b"//\n", []),
        (b"/x\n//", [b"/x\n"]),
    ],
)
def test_a_stream_is_cut_the_same_whole_and_byte_by_byte(stream, requests):
    assert frame(stream) == (requests, 0)
    assert frame(*cut(stream, range(len(stream)))) == (requests, 0)


@pytest.mark.parametrize(
    "stream", [b"@--seqdb 1\n>a\nACDEF//\n", SEQUENCE + b" //\n", SEQUENCE + b"/"]
)
def test_slashes_elsewhere_end_nothing(stream):
    assert frame(stream) == ([], len(stream))


def test_text_after_a_reply_is_a_request_rather_than_a_remark():
    framer = Framer()
    framer.feed(SEQUENCE + b"//")
    assert framer.take() == SEQUENCE
    framer.expect_request()
    framer.feed(b"hello\n//")
    assert framer.take() == b"hello\n"


ENDINGS = [b"//", b"//\n", b"//\r\n", b"//\n//", b"//\n\n//\n", b"// the end\n", b"//\n \t\n"]
PLACES = st.lists(st.integers(0, 1000))


@given(
    st.lists(st.tuples(st.sampled_from([SEQUENCE, PROFILE, b"!x\n"]), st.sampled_from(ENDINGS))),
    PLACES,
)
def test_requests_survive_any_ending_and_any_split(requests, places):
    stream = b"".join(request + ending for request, ending in requests)
    assert frame(*cut(stream, places)) == ([request for request, _ in requests], 0)


TOKENS = [
    b"/",
    b"//",
    b"\n",
    b"\r",
    b" ",
    b"@",
    b"!",
    b"HMM",
    b">",
    b"x",
    b"\0",
    b"\xef",
    b"\xbb\xbf",
]


@given(st.lists(st.sampled_from(TOKENS), max_size=60).map(b"".join), PLACES)
def test_no_split_changes_what_any_stream_means(stream, places):
    assert frame(*cut(stream, places)) == frame(stream)
