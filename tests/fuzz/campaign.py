"""Damage valid inputs at random, and require an answer or a clean refusal for each.

    python tests/fuzz/campaign.py TARGET FIRST_CASE COUNT

A case depends on its number alone, which is printed before it runs, so the last
line names the case that crashed. docs/input.md says how to run it under the sanitizers.
"""

import io
import random
import re
import struct
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from pyhmmer import easel, plan7

from hmmhive import HmmhiveError, open_database
from hmmhive.database import ProfileDatabase
from hmmhive.database.container import ContainerWriter
from hmmhive.engine.compare import Engine
from hmmhive.engine.merge import merge
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import parse_queries
from hmmhive.engine.request import Request
from hmmhive.engine.search import stream
from hmmhive.formats.profiles import to_binary
from hmmhive.native import core
from hmmhive.notices import Notices
from hmmhive.output import hmmer
from hmmhive.output.formats import FORMATS
from hmmhive.output.writers import text_of

SAMPLES = Path(__file__).resolve().parents[1] / "database" / "samples"
# A short calibration, so that a case takes milliseconds.
REQUEST = Request(SearchOptions(EmN=10, EvN=10, EfN=30, EmL=30, EvL=30, EfL=30))
QUIET = Notices(warn=lambda _: None)

NUMBERS = [0, 1, 2, 28, 29, 255, 100_000, 100_001, 2**31 - 1, 2**31, 2**32 - 1]
FLOATS = [float("nan"), float("inf"), -float("inf"), -1.0, 0.0, 1e30, 1e-40, 2.0]
WORDS = [b"", b"*", b"-1", b"0", b"nan", b"inf", b"-inf", b"1e30", b"-99", b"4000000000", b"no"]
WORDS += [b"yes", b"DNA", b"dice", b"//", b"#", b"\n", b"\xe9"]


def damaged(data, chance):
    """One to three small changes: bytes, whole numbers, floats, words, lines or the length."""
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        # Sizes and flags gather at the two ends.
        at = chance.choice([chance.randrange(80), -chance.randrange(200), chance.getrandbits(30)])
        at %= len(data) + 1
        aligned = at - at % chance.choice([1, 4, 4])
        match chance.randrange(8):
            case 0 if at < len(data):
                data[at] ^= 1 << chance.randrange(8)
            case 1 if aligned + 4 <= len(data):
                struct.pack_into(chance.choice(["<I", ">I"]), data, aligned, chance.choice(NUMBERS))
            case 2 if aligned + 4 <= len(data):
                struct.pack_into("<f", data, aligned, chance.choice(FLOATS))
            case 3:
                del data[at : at + chance.choice([1, 4, 8, 64, len(data)])]
            case 4:
                data[at:at] = chance.randbytes(chance.choice([1, 4, 8]))
            case 5 | 6 if words := list(re.finditer(rb"\S+", bytes(data))):
                word = chance.choice(chance.choice([words, words[:50]]))
                data[word.start() : word.end()] = chance.choice(WORDS)
            case 7:
                lines = data.split(b"\n")
                line = lines.pop(chance.randrange(len(lines)))
                for _ in range(chance.randrange(3)):
                    lines.insert(chance.randrange(len(lines) + 1), line)
                data = bytearray(b"\n".join(lines))
    return bytes(data)


@cache
def engine():
    return Engine(1, "256M")


@cache
def database(kind):
    return open_database(SAMPLES / ("sequences.fa" if kind == "sequences" else "profiles.hmm"))


@cache
def query(kind):
    file = "sequences.fa" if kind == "sequence" else "profiles.hmm"
    return next(parse_queries((SAMPLES / file).read_bytes(), QUIET))


def searches():
    return [
        (query("profile"), database("sequences")),
        (query("sequence"), database("sequences")),
        (query("sequence"), database("profiles")),
    ]


@cache
def texts():
    """A valid file of each format."""
    files = ("sequences.fa", "sequences.hmmpgmd", "profiles.hmm", "profiles.hmm2")
    rows = b">a\nVHLTPEEKSAVTALWGKV\n>b\nV-LSPADKTNVKAAWGKV\n"
    with easel.MSAFile(io.BytesIO(rows), "afa") as file:
        msa = file.read()
    formats = ("stockholm", "clustal", "afa", "phylip", "phylips", "selex")
    alignments = {format: io.BytesIO() for format in formats}
    for format, file in alignments.items():
        msa.write(file, format)
    return [
        *((SAMPLES / name).read_bytes() for name in files),
        *(file.getvalue() for file in alignments.values()),
        rows.replace(b"LSP", b"LSaaP"),
        b"ID   A; 18 AA.\nAC   Q1;\nDE   x\nSQ   SEQUENCE\n     VHLTPEEKSA VTALWGKV\n//\n" * 2,
        b"LOCUS       A 9 aa\nDEFINITION  x\nVERSION     A.1\nORIGIN\n   1 vhltpeeks\n//\n" * 2,
        query("profile").hmm * 2,
    ]


def write_natively(result):
    hmmer.report_parts(result)
    for format in FORMATS:
        if format != "matrix":  # which Python writes
            text_of([result], format)


def search_and_write(queries, targets):
    for result in stream(engine(), queries, targets, REQUEST):
        write_natively(result)


def search_in(path):
    targets = open_database(path, notices=QUIET)
    is_scan = isinstance(targets, ProfileDatabase)
    search_and_write([query("sequence" if is_scan else "profile")], targets)


def fuzz_text(chance):
    """Plain files, as queries and as a database. Only our own errors may come out."""
    text = damaged(chance.choice(texts()), chance)
    with suppress(HmmhiveError):
        search_and_write(parse_queries(text, QUIET), database("sequences"))
    with tempfile.NamedTemporaryFile(buffering=0) as file, suppress(HmmhiveError):
        file.write(text)
        search_in(file.name)


def fuzz_profile_text(chance):
    """Whatever the fast reader accepts, it reads as libhmmer does."""

    def read(data):
        with plan7.HMMFile(io.BytesIO(data)) as file:
            return to_binary(file.read())

    text = damaged((SAMPLES / "profiles.hmm").read_bytes(), chance)
    if binary := core.profile_to_binary(text):
        assert read(binary) == read(text)


def fuzz_database(chance):
    """A built database with one part damaged and its checksums made right again."""
    source = database(chance.choice(["sequences", "profiles"]))
    (segment,), manifest = source._segments, dict(source._container.manifest)
    sections = {name: bytes(segment[name]) for name in segment.extents}
    del manifest["sections"], manifest["segments"]
    if chance.random() < 0.1:
        manifest[chance.choice(list(manifest))] = chance.choice([*NUMBERS, -1, None, "x", [], [[]]])
    else:
        name = chance.choice(list(sections))
        changed = damaged(sections[name], chance)
        same_size = (changed + sections[name][len(changed) :])[: len(sections[name])]
        sections[name] = same_size if chance.random() < 0.8 else changed
    with tempfile.NamedTemporaryFile() as file, suppress(HmmhiveError, ValueError):
        writer = ContainerWriter(file)
        extents = {name: writer.section([data]) for name, data in sections.items()}
        if chance.random() < 0.5:
            manifest["segments"] = [{"entries": segment.entries, "sections": extents}]
        else:
            writer.sections = extents
        writer.finish(**manifest)
        search_in(file.name)
        open_database(file.name).positions_of("a")


def fuzz_native(chance):
    """Each buffer that the compiled core takes from Python, damaged."""
    asked, targets = chance.choice(searches())
    with suppress(HmmhiveError, ValueError):
        match chance.randrange(6):
            case 0:
                core.compile_profile(damaged(query("profile").hmm, chance))
            case 1:
                field = chance.choice(["hmm" if asked.hmm else "residues", "label"])
                changed = replace(asked, **{field: damaged(getattr(asked, field), chance)})
                search_and_write([changed], targets)
            case 2:
                letters = core.SYMBOLS[:20]
                rows = (" ".join([a, *("4" if a == b else "-1" for b in letters)]) for a in letters)
                matrix = damaged("\n".join([" ".join(letters), *rows, ""]).encode(), chance)
                options = replace(REQUEST.options, matrix_text=matrix.decode("latin-1"))
                list(stream(engine(), [query("sequence")], database("sequences"), Request(options)))
            case 3 | 4:
                (partial,) = engine().start([asked], targets, REQUEST).partials()
                write_natively(merge(asked, targets, REQUEST, [damaged(partial, chance)]))
            case 5:
                (result,) = stream(engine(), [asked], targets, REQUEST)
                field = chance.choice(["_records", "_records", "_unreported", "_offsets"])
                write_natively(replace(result, **{field: damaged(result._records, chance)}))


TARGETS = {
    "text": fuzz_text,
    "profile": fuzz_profile_text,
    "database": fuzz_database,
    "native": fuzz_native,
}

if __name__ == "__main__":
    target, first, count = sys.argv[1], *map(int, sys.argv[2:])
    for asked, targets in searches():  # undamaged, every search must have something to damage
        assert all(map(len, stream(engine(), [asked], targets, REQUEST)))
    for case in range(first, first + count):
        print(target, case, flush=True)
        TARGETS[target](random.Random(f"{target} {case}"))
    print("no findings")
