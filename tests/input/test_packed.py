"""Profile queries read in pieces, on threads, against the reader that goes through PyHMMER."""

import gzip

import pytest

from hmmhive.errors import InputError
from hmmhive.formats import packed, profiles, source
from hmmhive.formats.parallel import Helpers
from hmmhive.native import core
from hmmhive.notices import Notices
from support.programs import DATA, hmmer
from support.samples import EXAMPLES

DOMAINS, GLOBINS = ((EXAMPLES / name).read_bytes() for name in ("domains.hmm", "globins.hmm"))
MANY = (DOMAINS + GLOBINS) * 3


def outcome(read, text):
    """What was read before any error, and that error."""
    found = []
    try:
        found.extend(read(source.Source.from_bytes(text, "in.hmm")))
    except InputError as error:
        found.append(str(error))
    return found


def plainly(opened):
    return map(packed.pack, profiles.read_and_check(opened, Notices()))


def in_pieces(opened):
    with Helpers(3) as helpers:
        yield from packed.read_packed(opened, Notices(), helpers)


def test_regular_profiles_need_no_other_reader():
    text = (DATA / "pf20.hmm").read_bytes() + b"\n\n" + GLOBINS
    lines, found = core.pack_profiles(text)
    assert lines == text.count(b"\n")
    assert [each[:3] for each in found] == [each[:3] for each in outcome(plainly, text)]


@pytest.mark.parametrize("chunk_bytes", [1500, 20_011, 150_000])
def test_any_text_reads_as_it_does_in_one_piece(monkeypatch, chunk_bytes):
    old = hmmer("hmmconvert", "--outfmt", "3/b", EXAMPLES / "globins.hmm", text=False).stdout
    middles = [b"", b"\n \n", b"# a note\n", b"//\n", b"junk\n", old, GLOBINS[:-1], GLOBINS[:-3]]
    middles += [
        GLOBINS.replace(*change, 1)
        for change in [
            (b"NSEQ", b"GA    -99999 1\nTC    1 2\nNSEQ"),
            (b"NSEQ", b"//x\nNSEQ"),
            (b"STATS", b"STATE"),
            (b"CONS  yes", b"CONS  no"),
            (b"\n//", b"\n// "),
            (b"  17   ", b"  17  x"),
        ]
    ]
    texts = [MANY + middle + MANY for middle in middles]
    texts += [MANY[:-1], MANY[:-700], MANY.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + MANY]
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    for text in [*texts, gzip.compress(MANY, 1)[:-9000]]:
        ours = outcome(in_pieces, text)
        assert ours == outcome(plainly, text)
        assert len(ours) > 8
