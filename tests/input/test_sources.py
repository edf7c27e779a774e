"""Compression, pipes and truncation."""

import gzip
import io
import os
import threading

import pytest
from Bio import bgzf
from xopen import xopen

from hmmhive import InputError, OptionError
from hmmhive.formats.source import Source
from hmmhive.formats.tables import read_text
from support.inputs import as_query_list, as_targets, random_fasta, written
from support.programs import hmmhive
from support.samples import EXAMPLES

TEXT = (EXAMPLES / "proteins.fa").read_bytes()
COMPRESSIONS = ["gz", "bz2", "xz", "zst"]


def compressed(data, kind):
    file = io.BytesIO()
    with xopen(file, "wb", format=kind, threads=0) as writer:
        writer.write(data)
    return file.getvalue()


@pytest.fixture(params=[as_targets, as_query_list])
def read(request):
    return request.param


@pytest.mark.parametrize("kind", COMPRESSIONS)
def test_compression_is_known_by_content_not_by_name(read, tmp_path, kind):
    expected = read(EXAMPLES / "proteins.fa")
    assert read(written(tmp_path / "packed.fa", compressed(TEXT, kind))) == expected
    assert read(written(tmp_path / f"unpacked.{kind}", TEXT)) == expected
    joined = compressed(TEXT[:5000], kind) + compressed(TEXT[5000:], kind)
    assert read(written(tmp_path / "joined", joined)) == expected


@pytest.mark.parametrize("kind", [None, *COMPRESSIONS])
def test_a_named_pipe(read, tmp_path, kind):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    data = compressed(TEXT, kind) if kind else TEXT
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert read(pipe) == read(EXAMPLES / "proteins.fa")


@pytest.mark.parametrize("side", [0, 1])
def test_compressed_standard_input_on_either_side(side):
    sides = [EXAMPLES / "globins.hmm", EXAMPLES / "proteins.fa"]
    expected = hmmhive("search", *sides, text=False).stdout
    expected = expected.replace(f"\t{sides[side].name}\t".encode(), b"\t\t")  # a pipe is no source
    data, sides[side] = gzip.compress(sides[side].read_bytes()), "-"
    assert hmmhive("search", *sides, input=data, text=False).stdout == expected
    assert expected.count(b"\n") > 10


@pytest.mark.parametrize("kind", COMPRESSIONS)
@pytest.mark.parametrize("keep", [8, 3000, -4, -1])
def test_a_truncated_compressed_file_is_refused(read, tmp_path, kind, keep):
    with pytest.raises(InputError, match=r"cut\.fa: cannot be read to its end"):
        read(written(tmp_path / "cut.fa", compressed(TEXT, kind)[:keep]))


@pytest.mark.parametrize("kind", COMPRESSIONS)
@pytest.mark.parametrize("records", [1, 300])
def test_a_damaged_second_stream_is_refused(read, tmp_path, kind, records):
    second = compressed(random_fasta(records).encode(), kind)
    path = written(tmp_path / "two", compressed(TEXT, kind) + b"damage" + second[6:])
    with pytest.raises(InputError, match="cannot be read to its end"):
        read(path)


@pytest.mark.parametrize("kind", COMPRESSIONS)
def test_a_side_file_is_known_by_content_and_refused_if_damaged(tmp_path, kind):
    whole = compressed(b"PF00001\tCL0192\n", kind)
    assert read_text(written(tmp_path / "clans.tsv.gz", whole)) == "PF00001\tCL0192\n"
    with pytest.raises(InputError, match="cannot be read to its end"):
        read_text(written(tmp_path / "clans", whole + b"damage" + whole[6:]))


@pytest.mark.parametrize("padding", [b"\r\n", bytes(512)], ids=["line end", "zeros"])
def test_padding_after_bzip2_is_no_damage(read, tmp_path, padding):
    padded = written(tmp_path / "padded", compressed(TEXT, "bz2") + padding)
    assert read(padded) == read(written(tmp_path / "plain", TEXT))


def test_bgzip_cut_between_blocks_is_refused(read, tmp_path):
    path = tmp_path / "blocks.gz"
    with bgzf.BgzfWriter(path) as file:
        file.write(random_fasta(500))
    assert len(read(path)) == 500
    with open(path, "rb") as file:
        second_block = list(bgzf.BgzfBlocks(file))[1][0]
    os.truncate(path, second_block)
    with pytest.raises(InputError, match="end-of-file mark is missing"):
        read(path)


def test_sent_data_cannot_grow_past_its_bound():
    with pytest.raises(InputError, match="holds over 1,000,000 bytes"):
        Source.from_bytes(gzip.compress(b">a\n" + b"M" * 10**7), "upload", max_bytes=10**6)


def test_closed_standard_input(read, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(InputError, match="standard input: is closed"):
        read("-")


def test_missing_files_folders_and_unknown_formats(read, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.fa")
    with pytest.raises(InputError, match=r"Is a directory|holds no files"):
        read(tmp_path)
    with pytest.raises(OptionError, match="'fastq' is not a format"):
        read(EXAMPLES / "proteins.fa", format="fastq")
