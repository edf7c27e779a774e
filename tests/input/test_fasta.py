"""FASTA as people really have it, read both as queries and as a database."""

import codecs
import io
import re
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyhmmer import easel

from hmmhive import InputError
from hmmhive.engine.queries import parse_queries
from hmmhive.formats.sequences import read_fasta, spell
from hmmhive.native import core
from support.inputs import Heard, as_query_list, as_targets, written
from support.samples import EXAMPLES

CLEAN = ">a first protein\nMKVLAAGIVG\nLLWHE\n>b\nMSTNPKPQRK\n>c third\nMDEFY\n"
EXPECTED = [
    ("a", "", "first protein", "MKVLAAGIVGLLWHE"),
    ("b", "", "", "MSTNPKPQRK"),
    ("c", "", "third", "MDEFY"),
]


def on_residues(change):
    return re.sub(r"(?m)^[A-Z]+$", lambda line: change(line[0]), CLEAN)


SAME_AS_CLEAN = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "joined files with byte-order marks": CLEAN.replace(">", "\ufeff>"),
    "joined files without final newlines": CLEAN.replace("\n>", ">"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n\t\n"),
    "over a megabyte of blank lines": "\n" * 1_100_000 + CLEAN,
    "lower case": on_residues(str.lower),
    "spaces": on_residues(" ".join),
    "no-break spaces": on_residues("\xa0".join),
    "position numbers": on_residues(lambda line: f"   1 {line[:5]} {line[5:]}  60"),
    "indented": CLEAN.replace("\n", "\n  "),
    "space after >": CLEAN.replace(">", "> "),
    "comments": "# made by hand\n; old style\n" + CLEAN.replace("LLWHE", ";note\nLLWHE"),
    "headers joined as in nr": CLEAN.replace("third", "third\x01d fourth" + "x" * 2**21),
    "NUL after each entry, as from MMseqs2": CLEAN.replace("\n>", "\n\0>") + "\0",
    "DOS end of file": CLEAN + "\x1a",
}


@pytest.fixture(params=[as_targets, as_query_list])
def read(request, tmp_path):
    def read(content, notices=None, **options):
        return request.param(written(tmp_path / "in.fa", content), notices, **options)

    return read


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_same_as_the_clean_file(read, variant):
    heard = Heard()
    assert read(SAME_AS_CLEAN[variant], heard) == EXPECTED
    assert heard.messages == []


def test_one_very_long_line(read):
    longest = "MKVLE" * 20_000
    assert read(f">a\n{' ' * 2**21}{longest}") == [("a", "", "", longest)]


def test_stops_and_rare_residues_are_kept(read):
    assert read(">a\nMK*BJOUXZbjouxz*\n") == [("a", "", "", "MK*BJOUXZBJOUXZ*")]


def test_dots_keep_their_place_and_ctrl_a_ends_no_name(read):
    heard = Heard()
    assert read(">a\x01b c\x01d\nMKV.LE_P~W.\n", heard) == [("a\x01b", "", "c", "MKV.LE.P~W.")]
    assert heard.messages == []


@pytest.mark.parametrize(
    "text", [">a\nM-K", ">a\nM?", ">a\xa0b\nMK", ">a b\0c\nMK", ">a\n" + "ACGT" * 10, ">a\nM.K"]
)
def test_the_parser_is_regular_when_nothing_is_reported(read, text):
    parser, heard = core.FastaParser(), Heard()
    parser.feed(text.encode())
    parser.feed(b"")
    read(text, heard)
    assert parser.regular == (not heard.messages) == text.endswith("M.K")


def test_gaps_are_dropped_with_one_warning(read):
    heard = Heard()
    assert read(CLEAN.replace("MKV", "M--KV").replace("MST", ".MS-T"), heard) == EXPECTED
    assert len(heard.messages) == 1
    assert "dropped 4 gap characters" in heard.messages[0]
    assert heard.skipped == 0


BAD_RECORDS = {
    "character": (
        ">bad\nMKV\nMK?V\n",
        r"line 6: '\?' is not an amino acid \(record bad\). Write X",
    ),
    "lost >": (">bad\nMKV\nsp|P1|X\nMKV\n", r"line 6: '\|'.*lost its '>'"),
    "accent": (">bad\nMKé\n", "line 5: 'é' is not an amino acid"),
    "zeros": (">bad\nMK\0\0\0\n", "line 5: .*damaged"),
    "zeros in a header": (">bad x\0\0y\nMK\n", "line 4: .*damaged"),
    "digits among residues": (">bad\nCT05ATC\n", "line 5: '0' is not .*typo"),
    "a name that lost its >": (">bad\nMKV\nP12345\nMKV\n", "line 6: '1' .*lost its '>'"),
    "numbers alone": (">bad\n40 40 38\n", "line 5: '3' is not"),
    "a zero before residues": (">bad\nMK\n\0V\n", "line 6: .*damaged"),
    "a header commented out": (";>bad\nMKV\n", "line 5: this text has no header"),
    "too long": (">bad\n" + "M" * 100_001 + "\n", "line 4: record bad has over 100,000 residues"),
    "no name": (">\nMKV\n", "line 4: a record has no name"),
    "endless header": (">bad " + "x" * 2**20 + "\nMK\n", "line 4: the header of record bad is"),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("case", BAD_RECORDS)
def test_a_bad_record_is_named_and_costs_only_itself(read, case, line_end):
    record, message = BAD_RECORDS[case]
    text, heard = CLEAN.replace(">b", record + ">b").replace("\n", line_end), Heard()
    assert read(text, heard) == EXPECTED
    assert heard.skipped == len(heard.messages) == 1
    assert re.search(rf"in\.fa, {message}", heard.messages[0])
    with pytest.raises(InputError, match=message):
        read(text, Heard(strict=True))


def test_a_header_without_residues_is_a_record(read):
    assert read(">a\n>b\nMK\n>c") == [("a", "", "", ""), ("b", "", "", "MK"), ("c", "", "", "")]


@pytest.mark.parametrize("content", ["", "\n\n", "\ufeff"])
def test_an_empty_file_warns(read, content):
    heard = Heard()
    assert read(content, heard) == []
    assert heard.skipped == 0
    assert "the file is empty" in heard.messages[0]


def test_repeated_names_are_kept_with_one_warning(read):
    heard = Heard()
    assert read(CLEAN * 3, heard) == EXPECTED * 3
    assert len(heard.messages) == 1
    assert "repeat" in heard.messages[0]


def test_names_stay_text(read):
    records = read(b">007\nMK\n>01E2\tcaf\xc3\xa9\tx\nMK\n>caf\xe9\nMK\n>caf\xe8\nMK\n")
    assert [record[0] for record in records] == ["007", "01E2", "caf\\xe9", "caf\\xe8"]
    assert records[1][2] == "café\tx"


def test_a_no_break_space_in_a_name_warns(read):
    heard = Heard()
    assert read(">a b\xa0c\nMK\n>d\xa0e\nMK\n", heard)[1][0] == "d\xa0e"
    assert len(heard.messages) == 1
    assert "'d\\xa0e' holds a no-break space" in heard.messages[0]


def test_a_short_protein_of_nucleotide_letters_is_protein(read):
    heard = Heard()
    assert read(">a\nGATTACAGCATAGGC\n", heard) == [("a", "", "", "GATTACAGCATAGGC")]
    assert heard.messages == []


@pytest.mark.parametrize("gene", ["ATGGCTAGCTTAGGC" * 9, "augGCUagcuuNggc" * 9])
def test_dna_warns(read, gene):
    heard = Heard()
    assert read(f"{CLEAN}>gene\n{gene}\n", heard)[-1][3] == gene.upper()
    assert len(heard.messages) == 1
    assert "gene looks like DNA" in heard.messages[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-le"), "UTF-16"),
        (b"PK\x03\x04rest", "zip archive"),
        (b"{\\rtf1\\ansi >a", "rich text"),
        (b"<!DOCTYPE html><p>Not found", "web page"),
        (b"@read\nACGT\n+\nIIII\n", "FASTQ"),
        (b"MKVLAAGIVG\n", "starts with a line like '>name'"),
    ],
)
def test_other_kinds_of_file_are_refused_with_their_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_pasted_residues_need_no_header():
    (query,) = parse_queries("\n  1 mkvlaagivg llwhe\r\n", Heard())
    assert (query.name, query.sequence) == ("query", "MKVLAAGIVGLLWHE")
    with pytest.raises(InputError, match=r"line 2: '\?'"):
        list(parse_queries("MKV\nM?\n", Heard(strict=True)))


def test_real_proteins_read_as_in_easel():
    path = EXAMPLES / "proteins.fa"
    with easel.SequenceFile(path, digital=True, alphabet=easel.Alphabet.amino()) as file:
        expected = [(s.name, "", s.description, s.textize().sequence) for s in file]
    assert as_targets(path) == expected


def parse(pieces, keep_case=False):
    parser, total = core.FastaParser(keep_case=keep_case), [b"", b"", b"", []]
    for piece in [*filter(None, pieces), b""]:
        total = [sofar + new for sofar, new in zip(total, parser.feed(piece), strict=True)]
    return *total, parser.gaps


FRAGMENTS = [b">", b">n d", b"\n", b"\r", b"MKVLAAGIVGLL", b"k", b"-", b" ", b";", b"#", b"7", b"?"]
FRAGMENTS += [codecs.BOM_UTF8, b"\xc2\xa0", b"\xc3", b"\xa9", b"\0", b"\x01", b"*", b".", b"\x1a"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map(b"".join), st.integers(1, 9))
def test_where_the_text_is_cut_makes_no_difference(text, step):
    whole = parse([text])
    assert parse(text[i : i + step] for i in range(0, len(text), step)) == whole
    assert sum(array("I", whole[1])) == len(whole[0])
    assert whole[2].count(b"\0") == 3 * (len(whole[1]) // 4)


@pytest.mark.parametrize("keep_case", [False, True])
def test_every_byte_reads_the_same_in_a_vector_and_alone(keep_case):
    for byte in range(256):
        text = b">a\nMKv%cLEMKVLEMKVLEMKVLEMKVLE\n" % byte
        assert parse([text], keep_case) == parse((bytes([b]) for b in text), keep_case)


WORD = st.text("ab|.>#;09", min_size=1, max_size=8)
RESIDUES = st.text("ACDEFGHIKLMNPQRSTVWYBJZOUXacdwy* \t\n", max_size=200)


@given(st.lists(st.tuples(WORD, st.text("ab \t>", max_size=9), RESIDUES), min_size=1, max_size=5))
def test_whatever_easel_reads_is_read_alike(records):
    text = "".join(f">{name} {about}\nM{lines}\n" for name, about, lines in records).encode()
    with easel.SequenceFile(io.BytesIO(text), format="fasta") as file:
        expected = [(f"{s.name}\0\0{s.description}\0".encode(), s.sequence) for s in file]
    blocks = read_fasta([text], "text", Heard(strict=True), keep_case=True)
    assert [(label, spell(codes)) for block in blocks for label, codes in block] == expected
