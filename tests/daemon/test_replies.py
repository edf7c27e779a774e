"""Our replies against those of HMMER 3.4's daemon, field by field."""

import math

import pytest

from support.compare import table_rows
from support.daemon import (
    UNINITIALISED,
    assert_same_reply,
    fasta,
    hmmpgmd,
    request,
    serve,
)
from support.programs import hmmer
from support.samples import write_fasta

# Option line, kind of query, and which one.
SEARCHES = [
    *((f"--seqdb {db}", "sequences", i) for db, i in [(1, 0), (2, 1), (3, 2), (1, 3)]),
    *((f"--seqdb {1 + i % 3}", "profiles", i) for i in range(7)),
    *((f"--hmmdb {1 + i}", "sequences", i) for i in range(4)),
    ("--seqdb 1 --seqdb_ranges 1..100,90-120,200..9999,", "profiles", 0),
    ("--seqdb 1 --seqdb_ranges 40..250 -Z 50", "sequences", 3),
    ("--seqdb 2 --cut_ga", "profiles", 4),
    ("--hmmdb 1 --cut_tc", "sequences", 2),
]
OPTIONS = [
    "-E 1e-10 --domE 1e-3",
    "-T 25 --domT 20",
    "--incE 1e-30 --incdomE 1e-20",
    "--incT 60 --incdomT 50",
    "-E 1000 -Z 5 --domZ 1e5",
    "--cut_ga",
    "--cut_nc",
    "--cut_tc",
    "--max",
    "--F1 0.3 --F2 0.1 --F3 0.05",
    "--nobias --nonull2",
    "--seed 7",
    "--popen 0.1 --pextend 0.6 --mx PAM120",
    "--EmL 100 --EmN 50 --EvL 150 --EvN 60 --EfL 80 --EfN 70 --Eft 0.1",
    "--acc --noali -c 4 -l 9 -M --informat fasta --watson --crick",
]


def searches(data):
    return [request(options, getattr(data, kind)[i]) for options, kind, i in SEARCHES]


@pytest.fixture(scope="module")
def expected(real, data):
    replies = [real.ask(search) for search in searches(data)]
    assert sum(bool(reply.hits) for reply in replies) >= len(replies) - 2
    return replies


def assert_answers(daemon, data, expected):
    with daemon.connect() as client:
        for search, theirs in zip(searches(data), expected, strict=True):
            assert_same_reply(client.ask(search), theirs)


def test_one_process(ours, data, expected):
    assert_answers(ours, data, expected)


@pytest.mark.parametrize(("workers", "shards"), [(1, None), (3, None), (1, 1), (3, 3)])
def test_master_and_workers(processes, data, expected, workers, shards):
    program, sharding = ("hmmpgmd_shard", ["--num_shards", shards]) if shards else ("hmmpgmd", [])
    daemon = hmmpgmd(processes, *data.files, *sharding, program=program, workers=workers)
    assert_answers(daemon, data, expected)


def test_the_real_sharded_daemon_agrees_too(processes, ours, data):
    options = {"program": "hmmpgmd_shard", "real": True, "workers": 3}
    theirs = hmmpgmd(processes, *data.files, "--num_shards", 3, **options)
    for search in searches(data)[:15:2]:
        assert_same_reply(ours.ask(search), theirs.ask(search))


@pytest.mark.parametrize("options", OPTIONS)
def test_options(ours, real, data, options):
    for database, query in [
        ("--seqdb 3", data.sequences[0]),
        ("--seqdb 3", data.profiles[0]),
        ("--hmmdb 1", data.sequences[2]),
    ]:
        search = request(f"{database} {options}", query)
        theirs = real.ask(search)
        assert theirs.hits
        assert_same_reply(ours.ask(search), theirs)


@pytest.mark.parametrize(
    "options",
    [
        "--seqdb 1",
        "--hmmdb 1",
        "--hmmdb 1 -Z 9 --domZ 4",
        "--seqdb 1 --seqdb_ranges 100..1",
        "--seqdb 1 --seqdb_ranges 100..",
    ],
)
def test_no_hits(ours, real, data, options):
    search = request(options, data.sequences[0] if "ranges" in options else ">test\nTESTSEQ")
    reply = ours.ask(search)
    assert len(reply.body) == 122
    assert_same_reply(reply, real.ask(search))


def test_odd_queries(ours, real, data, tmp_path):
    residues = data.sequences[2].split()[-1]
    (tmp_path / "3.hmm").write_text(data.profiles[5])
    without_cutoffs = "".join(
        line for line in data.profiles[5].splitlines(True) if line[:3] not in ("GA ", "TC ", "NC ")
    )
    for options, query in [
        ("--hmmdb 1", f">007\n{residues.lower()}*"),
        ("--hmmdb 1", f"> a\tb  é c \r\n{residues[:99]} BJOUXZ*\t{residues[99:]}\r\n"),
        ("--seqdb 3", f">a\n{residues[:99]}BJOUXZ*{residues[99:]}"),
        ("--seqdb 3 --max -E 1e9", ">dna\nATGGCGTACGTAGCTAGCGCGATCG"),
        ("--seqdb 3 --max -E 1e9", ">one\nW"),
        ("--seqdb 2", hmmer("hmmconvert", "-2", tmp_path / "3.hmm").stdout),
        ("--seqdb 2", data.profiles[5] + data.profiles[6]),
        ("--seqdb 2 --mx PAM250", data.profiles[5].replace("\n", "\n\n", 1)),
        ("--seqdb 2 --cut_ga", without_cutoffs),
    ]:
        search = request(options, query)
        assert_same_reply(ours.ask(search), real.ask(search))


def test_a_scan_skips_profiles_without_the_cutoff(processes, data, tmp_path):
    lacking = "".join(line for line in data.profiles[3].splitlines(True) if line[:3] != "GA ")
    path = tmp_path / "mixed.hmm"
    path.write_text(data.profiles[0] + lacking + data.profiles[5])
    hmmer("hmmpress", path)
    ours, real = serve(processes, path), hmmpgmd(processes, "--hmmdb", path, real=True)
    found = []
    for query in data.sequences:
        reply = ours.ask(request("--hmmdb 1 --cut_ga", query))
        assert_same_reply(reply, real.ask(request("--hmmdb 1 --cut_ga", query)))
        found += reply.names
    assert found == ["000000001", "000000003"]


def test_ranges_of_a_subset_match_phmmer(ours, data, tmp_path):
    """The real daemon misses some of these targets."""
    positions = [p for p in [5, *range(30, 281)] if data.membership(p)[1] == "1"]
    targets = [(f"{p:09}", data.proteins[p - 1][1]) for p in positions]
    (tmp_path / "query.fa").write_text(data.sequences[0])
    files = (tmp_path / "query.fa", write_fasta(tmp_path / "targets.fa", targets))
    hmmer("phmmer", "-Z", data.sizes[1], "--tblout", tmp_path / "hits", *files)
    reply = ours.ask(request("--seqdb 2 --seqdb_ranges 5,30..280", data.sequences[0]))
    rows = [
        [
            hit["name"].decode(),
            f"{math.exp(hit['lnP']) * reply.stats['Z']:.2g}",
            f"{hit['score']:.1f}",
        ]
        for hit in reply.hits
    ]
    assert len(rows) > 10
    assert rows == [[row[0], *row[4:6]] for row in table_rows(tmp_path / "hits")]


def test_what_hmmpgmd_leaves_uninitialised_is_zero(ours, data):
    reply = ours.ask(data.quick)
    records = [*reply.hits, *(domain for hit in reply.hits for domain in hit["domains"])]
    assert {record.get(name, 0) for record in records for name in UNINITIALISED} == {0}


def test_descriptions_pass_through_and_are_not_inherited(processes, data, tmp_path):
    residues = data.proteins[0][1]
    description = '{"d": "Zoë\'s  protein", "m": [1, 2]}'
    path = tmp_path / "small.seqdb"
    path.write_text(
        f"#{3 * len(residues)} 3 1 3 3\n"
        + "".join(fasta((header, residues)) for header in [f"1 1 {description}", "2 1", "9 1 x"])
    )
    reply = serve(processes, path).ask(request("--seqdb 1", f">q\n{residues}"))
    assert reply.names == ["000000001", "000000002", "000000003"]
    assert [hit.get("desc") for hit in reply.hits] == [description.encode(), None, b"x"]


def test_several_databases_are_numbered_by_kind_and_can_give_names(
    processes, samples, data, tmp_path
):
    (tmp_path / "one.hmm").write_text(data.profiles[3])
    files = [tmp_path / "one.hmm", data.seqdb, data.hmmdb, samples.queries]
    daemon = serve(processes, *files, "--names")
    query = data.sequences[2]
    sizes = [daemon.ask(request(f"--seqdb {n}", query)).stats["Z"] for n in (1, 2, 3, 4)]
    assert sizes == [*data.sizes, 4]
    assert daemon.ask(request("--seqdb 4", query)).names[0] == query[1:].split()[0]
    scans = [daemon.ask(request(f"--hmmdb {n}", query)) for n in (1, 2)]
    assert [(scan.stats["Z"], scan.names[0]) for scan in scans] == [
        (1, "GTP_EFTU"),
        (7, "GTP_EFTU"),
    ]
    for options in ("--seqdb 5", "--hmmdb 3"):
        reply = daemon.ask(request(options, query))
        assert (reply.status, "has not been loaded" in reply.text) == (1, True)
    assert f"--seqdb 2: {data.seqdb}, member 2, Z = 777\n" in daemon.master.output()
