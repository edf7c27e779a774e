"""zounds' commands, as its own walk-through uses them."""

import shutil
import signal
from pathlib import Path

import pytest

from support.batch import ZOUNDS, blast_table, count_stored, make_blast_database, stored
from support.compare import assert_same
from support.processes import free_port
from support.programs import hmmer, hmmhive


@pytest.fixture
def port(in_tmp_path):
    """The sample files in the working directory, on a port of this test's own."""
    number = free_port()
    shutil.copytree(ZOUNDS, ".", dirs_exist_ok=True)
    edit("port=5679", f"port={number}")
    return number


def edit(old, new):
    config = Path("zounds.rc")
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))


def serve_and_work(processes, port, section):
    central = processes.hmmhive("zounds-central", "zounds.rc", section)
    worker = hmmhive("zounds-worker", f"http://localhost:{port}/")
    central.wait_for("job complete")
    return central, worker


def direct_rows():
    database = make_blast_database("genes.fa", "nucl", "direct")
    table = blast_table("blastn", "genes.fa", database, "-task", "blastn", "-evalue", "1e-3")
    return [line.split("\t") for line in table.splitlines()]


def test_the_walk_through(port, processes):
    central, _ = serve_and_work(processes, port, "test")
    assert hmmhive("zounds-count", f"http://localhost:{port}").stdout == "0\n"
    hmmhive("zounds-worker", f"http://localhost:{port}")  # a late one is sent home
    central.popen.send_signal(signal.SIGINT)
    assert central.wait() == -signal.SIGINT and "Traceback" not in central.output()

    records = stored("test-output.db")
    assert list(records) == [f"seq{n}" for n in range(1, 6)]
    assert [
        (record.query_name, hit.subject_name.split()[0], m.subject_start, m.expect, m.bits)
        for record in records.values()
        for hit in record.hits
        for m in hit.matches
    ] == [(r[0], r[1], int(r[8]), float(r[10]), int(float(r[11]))) for r in direct_rows()]
    record = records["seq1"]
    assert (record.program, record.database.num_seqs) == ("BLASTN", 5)
    assert record.version[0].isdigit() and record.date
    assert record._hitlines[0] == (record[0].subject_name, record[0][0].bits, record[0][0].expect)
    assert hmmhive("dump-raw-output", "test-output.db").stdout.count("\nQuery= ") == 5

    edit("blastdb=genes.fa", "blastdb=other.fa")
    refused = hmmhive("zounds-central", "zounds.rc", "test", status=1)
    assert "the database was genes.fa and is now other.fa" in refused.stderr
    Path("other.fa").write_text(">other\nACGTACGT\n")
    refused = hmmhive("zounds-central", "zounds.rc", "test", status=1)
    assert "the database's sequences was 5 and is now 1" in refused.stderr


def test_the_walk_through_with_top_matches_only(port, processes):
    Path("filters.py").write_text("print 'the original is Python 2'\n")
    _, worker = serve_and_work(processes, port, "test_filter")
    assert "built-in filters.top_matches_only is used" in worker.stderr
    rows = direct_rows()
    best = {row[0]: row[11] for row in reversed(rows)}
    values = stored("test-filter.db")
    assert len(values) == 5 and any(len(value) == 2 for value in values.values())
    assert [(q, name.split()[0], bits) for q, value in values.items() for name, bits in value] == [
        (row[0], row[1], int(row[11])) for row in rows if row[11] == best[row[0]]
    ]


def test_hmmer3(port, processes, samples):
    edit("../domains.hmm", str(samples.profiles))
    edit("../queries.fa", str(samples.queries))
    edit("hmmscan_options=-E 1e-3", "hmmscan_options=-E 1e-3 --noali --cpu 4")
    serve_and_work(processes, port, "test_hmmer3")
    options = ("-E", "1e-3", "--noali", "--cpu", 0)
    theirs = hmmer("hmmscan", *options, samples.profiles, samples.queries).stdout
    assert_same(hmmhive("dump-raw-output", "test-hmmer3.db").stdout, theirs)


def test_a_worker_stops_after_n_chunks_and_a_raw_filter_gets_blasts_output(port, processes):
    edit("n_chunks=5", "n_chunks=1\nfilter_input=raw")
    edit("-e 1e-3", "-e 1e-3 -m 8")
    edit("filters.top_matches_only", "mine.lines")
    url = f"localhost:{port}"
    central = processes.hmmhive("zounds-central", "-v", "zounds.rc", "test_filter")
    assert "mine.lines cannot be imported" in hmmhive("zounds-worker", url, status=2).stderr
    Path("mine.py").write_text("def lines(result):\n    out, err = result\n    return out, err\n")
    assert "+ blastn -db " in hmmhive("zounds-worker", "-v", "-d", url).stderr
    assert hmmhive("zounds-count", url).stdout == "3\n" and "complete" not in central.output()
    rows = "".join("\t".join(row) + "\n" for row in direct_rows() if row[0] == "seq2")
    assert count_stored("test-filter.db") == 2 and stored("test-filter.db")["seq2"] == (rows, "")


def test_a_worker_without_a_server_waits_and_exits_255(processes):
    url = f"http://127.0.0.1:{free_port()}"
    assert (
        "gave up after 1 seconds"
        in hmmhive("zounds-worker", "--patience=1", url, status=255).stderr
    )
    assert "[default: 60]" in " ".join(hmmhive("zounds-worker", "--help").stdout.split())
    hmmhive("zounds-worker", "-t", 0.01, url)
