"""Neither a database's file nor its answers depend on how the work was cut up."""

import tempfile
from itertools import pairwise
from pathlib import Path
from random import Random
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmmhive import QueryError, SearchOptions, append_database, build_database, open_database
from hmmhive.database import access, build, writing
from hmmhive.database.subset import Subset
from hmmhive.engine.compare import Engine
from hmmhive.engine.merge import merge
from hmmhive.engine.queries import as_queries
from hmmhive.engine.request import Request
from hmmhive.engine.search import stream
from hmmhive.formats import source
from hmmhive.formats.fasta import read_fasta as parse
from hmmhive.formats.parallel import Helpers
from support.compare import assert_same_files, output_files, run_hmmer, run_search
from support.databases import answer, answers, segments_of, shards_of
from support.inputs import Heard, written
from support.programs import hmmhive, run
from support.samples import EXAMPLES, read_fasta, write_fasta

GLOBINS = EXAMPLES / "globins.hmm"
POOL = [(h, r[:300]) for h, r in read_fasta(EXAMPLES / "proteins.fa")] + [("empty", "")]
# Repeated names and sequences are likely, within a segment and across them.
RECORDS = st.lists(st.tuples(*[st.integers(0, len(POOL) - 1)] * 2), min_size=8, max_size=40).map(
    lambda pairs: [(POOL[name][0], POOL[residues][1]) for name, residues in pairs]
)
OPTIONS = st.sampled_from([{}, {"E": 1e-30}, {"E": 1e-3, "Z": 7}, {"T": 20}])


@pytest.fixture(scope="module")
def queries():
    return list(as_queries([GLOBINS, {"q": POOL[3][1][:60]}], Heard()))


@settings(max_examples=40)
@given(records=RECORDS, options=OPTIONS, data=st.data())
def test_segments_appends_threads_shards_and_parts_change_nothing(queries, records, options, data):
    size, threads, shards, parts = (data.draw(st.integers(1, most)) for most in (12, 3, 5, 3))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(records)), max_size=3)))
    request = Request(SearchOptions(**options))
    with tempfile.TemporaryDirectory() as name, Engine(threads) as engine:
        folder, heard = Path(name), Heard()
        whole = open_database(write_fasta(folder / "all.fa", records), notices=heard)
        first, *more = (
            write_fasta(folder / f"{i}.fa", records[a:b])
            for i, (a, b) in enumerate(pairwise([0, *cuts, len(records)]))
        )
        with segments_of(size):
            cut = build_database(first, folder / "cut.hive", notices=heard)
            for path in more:
                cut = append_database(folder / "cut.hive", path, notices=heard)
        expected = [answer(r) for r in stream(engine, queries, whole, request)]
        assert list(cut) == list(whole) and cut.member_sizes == whole.member_sizes
        repeats = len(records) - len({header.split()[0] for header, _ in records})
        assert access.container(cut).manifest["repeated_names"] == repeats
        assert [answer(r) for r in stream(engine, queries, cut, request)] == expected
        for held in ([cut], shards_of(cut, shards)):
            running = [
                engine.start(queries, each, request, (part, parts))
                for each in held
                for part in range(parts)
            ]
            Random(size).shuffle(running)
            found = zip(queries, *(each.partials() for each in running), strict=True)
            assert [answer(merge(q, cut, request, own)) for q, *own in found] == expected
        compacted = build_database(cut.name, cut.name, notices=heard)
        # Where names repeat from file to file, the files' names are part of the answer.
        assert (compacted.checksum == whole.checksum) != access.sources(cut).several
        assert list(compacted) == list(whole)


def test_a_scan_of_appended_profiles(samples, tmp_path):
    joined = written(tmp_path / "all.hmm", GLOBINS.read_bytes() + samples.profiles.read_bytes())
    build_database(GLOBINS, path := tmp_path / "grown.hive")
    grown = append_database(path, samples.profiles)
    assert (list(grown), grown.nodes) == (list(whole := open_database(joined)), whole.nodes)
    for options in ({}, {"cut_ga": True, "cut_fallback": True}):
        assert answers(samples.queries, grown, **options) == answers(
            samples.queries, whole, **options
        )


@pytest.mark.parametrize("program", ["hmmsearch", "hmmscan"])
def test_linked_commands_open_several_segments_without_python(samples, tmp_path, program):
    queries, targets = samples.queries, samples.profiles
    if program == "hmmsearch":
        queries, targets = samples.sides(program)
    text, path = targets.read_text(), tmp_path / "cut.hive"
    middle = text.index("\nHMMER3" if program == "hmmscan" else "\n>", len(text) // 2) + 1
    with segments_of(50):
        build_database(written(tmp_path / "a", text[:middle]), path)
        append_database(path, written(tmp_path / "b", text[middle:]))
    hmmhive("link", tmp_path / "bin")
    theirs = run_hmmer(program, queries, targets, [], tmp_path / "theirs", ["-o", "--domtblout"])
    ours = output_files(tmp_path / "ours", program, theirs)
    sides = (path, queries) if program == "hmmscan" else (queries, path)
    command = [tmp_path / "bin" / program, *(w for pair in ours.items() for w in pair), *sides]
    run(command)
    assert_same_files(ours, theirs)
    script = command[0].read_text()  # the first call verified the file, so Python may go
    command[0].write_text(script.replace(script.split("\n#: ")[2], "/no/python"))
    ours["-o"].unlink()
    run(command)
    assert_same_files(ours, theirs)


def test_the_file_does_not_depend_on_threads(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "_BYTES_FOR_THREADS", 1)
    monkeypatch.setattr(source, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(writing, "SEGMENT_LABEL_BYTES", 5000)
    for plain in (samples.proteins, samples.profiles):
        built = [build_database(plain, tmp_path / f"{n}.hive", cpu=n) for n in (1, 2, 5)]
        assert len({Path(each.path).read_bytes() for each in built}) == 1
    assert access.facts(build_database(samples.proteins, tmp_path / "x"))["segments"] > 5


PIECES = [
    ">a b\n",
    ">",
    "\n",
    "\r\n",
    "\r",
    "MKV",
    "ACGT" * 11,
    "-",
    "?",
    "1",
    " ",
    ";c",
    "\0",
    "é",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, "\n>c\n"]), max_size=30), st.integers(1, 20))
def test_parsing_in_pieces_equals_parsing_in_turn(pieces, size):
    text = "".join(pieces).encode()

    def read(helpers):
        chunks, heard = (text[i : i + size] for i in range(0, len(text), size)), Heard()
        blocks = list(parse(chunks, "file", heard, helpers=helpers))
        return [entry for block in blocks for entry in block], heard.messages

    with Helpers(2) as helpers:
        assert read(helpers) == read(Helpers())


def test_a_cancelled_search_of_many_segments_is_an_error(queries, samples, tmp_path):
    with segments_of(10):
        database = build_database(samples.proteins, tmp_path / "cut.hive")
    with Engine(1) as engine:
        comparison = engine.start(queries[:1], database, Request())
        comparison.cancel()
        with pytest.raises(QueryError, match="cancel"):
            merge(queries[0], database, Request(), comparison.partials())


def test_more_sequences_than_positions_are_refused(samples, tmp_path):
    with (
        mock.patch.object(writing, "MAX_ENTRIES", 99),
        pytest.raises(Exception, match="at most 99"),
    ):
        build_database(samples.proteins, tmp_path / "x.hive")


@pytest.mark.parametrize("options", [{}, {"E": 1e-40}])
def test_a_subset_answers_as_hmmer_does_on_a_file_of_it(samples, tmp_path, options):
    records = read_fasta(samples.proteins)
    records += [(f"copy{i}", residues) for i, (_, residues) in enumerate(records[::4])]
    chosen = sorted(Random(1).sample(range(len(records)), 90))
    with segments_of(70):
        database = build_database(write_fasta(tmp_path / "all.fa", records), tmp_path / "all.hive")
    some = write_fasta(tmp_path / "some.fa", [records[i] for i in chosen])
    flags = [word for name, value in options.items() for word in (f"-{name}", value)]
    theirs = run_hmmer("hmmsearch", samples.profiles, some, flags, tmp_path / "theirs")
    assert_same_files(run_search("hmmsearch", samples.profiles, some, flags, tmp_path), theirs)
    request = Request(SearchOptions(**options), subset=subset_at(database, chosen))

    def seen(results, position):
        return [
            (
                answer(result)[-1],
                len(result._unreported),
                [(position(h.position), h.name, h.evalue, h.included, h.domains) for h in result],
            )
            for result in results
        ]

    asked = list(as_queries(samples.profiles, Heard()))
    with Engine(2) as engine:
        alone = stream(engine, asked, open_database(some), Request(request.options))
        expected = seen(alone, chosen.__getitem__)
        assert seen(stream(engine, asked, database, request), int) == expected
        running = [engine.start(asked, shard, request) for shard in shards_of(database, 3)]
        found = zip(asked, *(each.partials() for each in running), strict=True)
        assert seen((merge(q, database, request, own) for q, *own in found), int) == expected
    assert sum(len(hits) for _, _, hits in expected) > 5


def subset_at(database, positions):
    return Subset(sum(1 << at for at in set(positions)).to_bytes(-(-len(database) // 8), "little"))


def test_a_subset_of_taxa(tmp_path):
    taxa = [9606, 0, 562, 9606, 4_000_000_000 // 2, 562, 10090, 9606, 562]
    text = "".join(f">p{i} x {f'OX={t}' * bool(t)}\nMKV\n" for i, t in enumerate(taxa))
    with segments_of(4):
        database = build_database(written(tmp_path / "p.fa", text), tmp_path / "p.hive")
    assert [taxon for segment in database._segments for taxon in segment.taxa] == taxa
    for wanted in ([9606, 2_000_000_000], [0, 562, 10090]):
        own = [i for i, taxon in enumerate(taxa) if taxon in wanted]
        subset = Subset.of_taxa(database, wanted)
        assert (subset, subset.count) == (subset_at(database, own), len(own))
