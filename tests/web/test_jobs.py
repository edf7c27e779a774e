"""The life of jobs: fairness, cancelling, restarts, expiry, and the stored format."""

import shutil
import sqlite3
import stat
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.compare import table_rows
from support.processes import free_port, wait_until
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta
from support.web import HEMOGLOBIN, SEVENLESS, SLOW_DATABASE, SLOW_QUERY, WebServer, names, refusal

PROTEINS = EXAMPLES / "proteins.fa"
# Each holds a finished search, a first round, a pending job, and one that crashed 5 times.
VERSION_1 = Path(__file__).with_name("jobs-0.1.0.sqlite")
OF_ANOTHER_DATABASE = Path(__file__).with_name("jobs-version-1.sqlite")


def without_workers(processes, *arguments, **options):
    """A server whose jobs wait until a worker joins."""
    worker_port = free_port()
    return WebServer(
        processes, PROTEINS, "--wport", worker_port, *arguments, **options
    ), worker_port


def test_many_clients_at_once_each_get_their_own_answer(server, web_files):
    proteins = read_fasta(web_files["globins"])[:40]

    def ask(record):
        job = server.submit("phmmer", ">{}\n{}".format(*record), "globins")
        return server.hits(job, wait=60, with_domains=True)[0]["domains"][0]["alignment_display"]

    with ThreadPoolExecutor(len(proteins)) as pool:
        for (name, residues), best in zip(proteins, pool.map(ask, proteins), strict=True):
            assert (best["hmmname"], best["sqname"], best["m"]) == (name, name, len(residues))


def test_500_queries_do_not_starve_a_single_search(server):
    batch = server.submit_slow(copies=500)
    wait_until(lambda: server.status(batch) == "STARTED")
    server.run("phmmer", HEMOGLOBIN, "globins")
    queries = server.get(f"/result/{batch}")
    assert (len(queries), queries[0]["status"], queries[-1]["status"]) == (
        500,
        "STARTED",
        "PENDING",
    )

    def place(index):
        return server.get(f"/search/{queries[index]['id']}")["queue_position"]

    wait_until(lambda: place(110), "a full queue")
    queue = server.get("/status")["queue"]
    assert queue["waiting"] + queue["running"] == 500
    # From the back, since the line may move up meanwhile.
    places = [place(index) for index in range(110, 20, -1)]
    assert places == sorted(set(places), reverse=True)
    assert 100 < places[0] <= 111
    assert "not ended" in refusal(server.http.get(f"/download/{batch}/tsv"), 409)

    server.http.post(f"/search/{queries[-1]['id']}/cancel")
    assert (server.status(queries[-1]["id"]), server.status(batch)) == ("REVOKED", "STARTED")
    assert batch in refusal(server.http.delete(f"/search/{queries[0]['id']}"), 409)
    assert server.http.delete(f"/search/{batch}").status_code == 204
    assert "no job" in refusal(server.http.get(f"/result/{queries[0]['id']}"), 404)
    wait_until(lambda: server.get("/status")["queue"]["clients"] == 0, "an empty queue")


def test_cancelling_one_query_leaves_the_job_to_the_others(server):
    job = server.submit("phmmer", f">empty\n{SLOW_QUERY}", "db20k", max=True)
    server.slow_jobs.append(job)
    server.http.post(f"/search/{server.get(f'/result/{job}')[1]['id']}/cancel")
    assert server.finish(job)["number_of_cancelled"] == 1
    assert [each["status"] for each in server.get(f"/result/{job}")] == ["SUCCESS", "REVOKED"]
    assert not server.download(job, "tblout").endswith(b"[ok]\n")


def test_cancelling_stops_the_search_and_wakes_those_who_wait(server):
    job = server.submit_slow()
    wait_until(lambda: server.status(job) == "STARTED")
    assert server.get(f"/result/{job}", wait=0.05)["result"] is None
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.get, f"/result/{job}", wait=600)
        assert server.http.post(f"/search/{job}/cancel").status_code == 204
        assert waiting.result()["status"] == "REVOKED"
    wait_until(lambda: server.get("/status")["queue"]["running"] == 0)
    assert "cancelled" in refusal(server.http.get(f"/download/{job}/tsv"), 409)


def test_only_the_submitter_is_told_a_job_id(server):
    job = server.run("phmmer", HEMOGLOBIN, "globins")
    assert uuid.UUID(job).version == 4
    assert server.get("/search")[0]["id"] == job
    assert httpx.get(f"{server.url}/api/v1/search").json() == []
    assert stat.S_IMODE(server.jobs_file.stat().st_mode) == 0o600
    text = httpx.get(f"{server.url}/metrics").text
    assert job not in text + server.http.get("/status").text + server.process.output()
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    values = {(s.name, *s.labels.values()): s.value for s in samples}
    assert values["hmmhive_searches_total", "completed"] >= 1
    assert values["hmmhive_http_request_seconds_count", "submit_search", "200"] >= 1


def test_unfinished_jobs_survive_a_kill_and_run_on_a_cluster(server, processes):
    searches = [
        ("phmmer", HEMOGLOBIN, {}),
        ("phmmer", HEMOGLOBIN + SEVENLESS, {}),
        ("jackhmmer", HEMOGLOBIN, {"iterations": 2}),
        ("hmmsearch", (EXAMPLES / "domains.hmm").read_text(), {"best": True}),
    ]
    first, _ = without_workers(processes)
    assert httpx.get(f"{first.url}/healthz").status_code == 200
    assert httpx.get(f"{first.url}/readyz").status_code == 503
    jobs = [first.submit(algo, text, "proteins", **fields) for algo, text, fields in searches]
    first.process.kill()

    second, worker_port = without_workers(processes, "--shards", 2)
    processes.worker(worker_port, "--cpu", 1, "--max-shards", 2)
    for job, (algo, text, fields) in zip(jobs, searches, strict=True):
        second.finish(job)
        expected = server.download(server.run(algo, text, "globins", **fields), "tsv")
        assert second.download(job, "tsv") == expected.replace(b"globins.fa", b"proteins.fa")

    def by_choice(server, database):
        job = server.run("jackhmmer", HEMOGLOBIN, database, incE=1e-40)
        server.submit("jackhmmer", job, ranks="1-5,30", keep_out=True, iterations=2)
        server.finish(job)
        changes = [each["changes"] for each in server.get(f"/result/{job}")]
        return changes, server.download(job, "stockholm"), server.download(job, "domtblout")

    (*ours, table), (*theirs, expected) = (
        by_choice(second, "proteins"),
        by_choice(server, "globins"),
    )
    assert ours == theirs and len(ours[0]) == 3
    assert table_rows(table) == table_rows(expected)
    assert httpx.get(f"{second.url}/readyz").status_code == 200
    status = second.get("/status")
    assert (len(status["workers"]), len(status["shards"])) == (1, 2)


def test_a_restart_on_a_changed_database(processes, tmp_path):
    database = Path(shutil.copy(SLOW_DATABASE, tmp_path))
    first = WebServer(processes, database)
    done = first.run("phmmer", HEMOGLOBIN, "db20k")
    hits = first.hits(done)
    unfinished = first.submit_slow()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(first.get, f"/result/{unfinished}", wait=600)
        wait_until(lambda: first.status(unfinished) == "STARTED")
        assert first.process.terminate() == 0
    assert "Traceback" not in first.process.output()

    database.write_text(HEMOGLOBIN + PROTEINS.read_text())
    second = WebServer(processes, database)
    assert second.hits(done) == hits != []
    assert "has changed" in second.finish(unfinished, "FAILURE")["error"]
    assert "has changed" in refusal(second.http.get(f"/download/{done}/fullfasta"), 409)


def test_a_failed_query_spares_the_others(processes):
    server = WebServer(processes, PROTEINS, EXAMPLES / "queries.fa", "--max-memory", "20M")
    job = server.finish(server.submit("phmmer", SEVENLESS + HEMOGLOBIN, "queries"), "FAILURE")
    failed, spared = server.get(f"/result/{job['id']}")
    assert job["error"].startswith("1 of 2 queries failed")
    assert "--max-memory" in server.get(f"/result/{failed['id']}")["error"]
    assert names(server.hits(spared["id"])) == ["HBB_HUMAN"]
    assert "finished_only" in refusal(server.http.get(f"/download/{job['id']}/tblout"), 409)
    rest = server.http.get(f"/download/{job['id']}/tblout", params={"finished_only": True})
    assert [row[2] for row in table_rows(rest.text)] == ["HBB_HUMAN"]
    assert "[ok]" not in rest.text
    remote = hmmhive("search", "-", f"{server.url}/queries", input=SEVENLESS + HEMOGLOBIN, status=1)
    assert "--max-memory" in remote.stderr
    assert "HBB_HUMAN\tHBB_HUMAN" in remote.stdout


def test_jobs_expire(processes):
    server = WebServer(processes, PROTEINS, SLOW_DATABASE, "--keep-days", 1 / 86400, "--cpu", 1)
    unfinished = server.submit_slow()
    empty = server.get("/status")["jobs"]["store_bytes"]
    job = server.submit("phmmer", HEMOGLOBIN * 3, "proteins")
    wait_until(lambda: server.http.get(f"/result/{job}").status_code == 404, "expiry")
    assert server.status(unfinished) == "STARTED"
    assert server.get("/status")["jobs"]["store_bytes"] < empty + 30_000


def serve_copy(processes, sample):
    """The server, and the ids of its top jobs by name."""
    processes.folder.mkdir(parents=True, exist_ok=True)
    store = shutil.copy(sample, processes.folder / "jobs.sqlite")
    with closing(sqlite3.connect(store)) as database:
        jobs = dict(database.execute("SELECT name, id FROM jobs WHERE parent IS NULL"))
    return WebServer(processes, PROTEINS, "--keep-days", 36_500), jobs


def test_stored_results_outlast_their_database(processes):
    server, jobs = serve_copy(processes, OF_ANOTHER_DATABASE)
    assert names(server.hits(jobs["done"])) == ["HBB_CALAR", "HBB_MANSP"]
    assert "has changed" in server.finish(jobs["pending"], "FAILURE")["error"]


def test_a_version_1_store_opens(processes):
    server, jobs = serve_copy(processes, VERSION_1)
    best = ["HBB_CALAR", "HBB_MANSP"]
    assert [row[0] for row in table_rows(server.download(jobs["done"], "tblout"))][:2] == best
    assert names(server.hits(server.finish(jobs["pending"])["id"]))[:2] == best
    assert server.finish(server.submit("jackhmmer", jobs["round"]))["iteration"] == 2
    assert "crashed 5 times" in server.finish(jobs["crashing"], "FAILURE")["error"]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("PRAGMA user_version = 3", "newer release"),
        ("PRAGMA application_id = 0", "other program"),
        (None, "not a database"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_alone(tmp_path, statement, words):
    store = Path(shutil.copy(VERSION_1 if statement else PROTEINS, tmp_path / "jobs"))
    if statement:
        with closing(sqlite3.connect(store)) as database:
            database.execute(statement)
    before = store.read_bytes()
    done = hmmhive("serve", PROTEINS, "--no-socket", "--port", 0, "--jobs-file", store, status=1)
    assert words in done.stderr
    assert store.read_bytes() == before


def test_a_busy_port_or_store_is_refused(server, tmp_path):
    def serve(port, store):
        return hmmhive(
            "serve", PROTEINS, "--no-socket", "--port", port, "--jobs-file", store, status=1
        ).stderr

    assert "another server is using it" in serve(0, server.jobs_file)
    assert "Choose another --port" in serve(server.port, tmp_path / "jobs")
