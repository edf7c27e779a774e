"""Tokens, hosts, origins and limits, on servers that these tests start."""

import json

import httpx
import pytest

from hmmhive.web.settings import WebSettings
from support.processes import Processes, wait_until
from support.programs import hmmhive
from support.samples import EXAMPLES
from support.web import HEMOGLOBIN, SLOW_DATABASE, WebServer, refusal

PROTEINS = EXAMPLES / "proteins.fa"
TOKEN = "a-token-for-these-tests"
SEARCH = {"input": HEMOGLOBIN, "database": "proteins"}
LIMITS = ("--max-body-mb", 1, "--max-queries", 3, "--max-query-length", 11_000, "--max-jobs", 2)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("guarded")) as processes:
        options = ("--allow-host", "hive.test", *LIMITS)
        yield WebServer(processes, PROTEINS, SLOW_DATABASE, *options, token=TOKEN)


def test_loopback_is_the_default(server):
    assert [address.ip for address in server.process.listening()] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--host", "0.0.0.0"], "--public"),
        (["--bind", "::"], "--token"),
        (["--token", "short"], "12 or more"),
        (["--token", TOKEN, "--public"], "Drop one"),
        (["--token-file", "absent"], "No such file"),
    ],
)
def test_unsafe_settings_are_refused(arguments, words):
    assert words in hmmhive("serve", PROTEINS, "--port", 0, *arguments, status=2).stderr


def test_another_address_is_accepted_with_a_token_or_public():
    assert WebSettings("0.0.0.0", token=TOKEN).host == WebSettings("0.0.0.0", public=True).host


def test_the_token_guards_every_route_with_data(guarded):
    job = guarded.run("phmmer", HEMOGLOBIN, "proteins")
    paths = guarded.get("/openapi.json")["paths"]
    values = {"id": job, "algo": "phmmer", "format": "tsv", "database": "proteins"}
    values |= {"taxon": 2, "accessions": "PF00041"}
    with httpx.Client(base_url=guarded.url) as stranger:
        for path in paths.keys() - {"/healthz", "/readyz", "/api/v1/session"}:
            for method in paths[path]:
                for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}):
                    response = stranger.request(method, path.format(**values), headers=headers)
                    assert "token" in refusal(response, 401)
        assert [stranger.get(path).status_code for path in ("/", "/healthz", "/readyz")] == [
            200
        ] * 3
        assert "not this" in refusal(stranger.post("/api/v1/session", json={"token": "é"}), 403)
        cookie = stranger.post("/api/v1/session", json={"token": TOKEN}).headers["set-cookie"]
        assert TOKEN not in cookie
        assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
        assert stranger.get(f"/api/v1/result/{job}").json()["status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1234"}, 200),
        ({"Host": "[::1]:1234"}, 200),
        ({"Host": "HIVE.test", "Origin": "https://hive.test"}, 200),
        ({"Origin": "https://hive.test"}, 200),  # from a proxy that rewrites Host
        ({"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
        ({"Host": "localhost.rebound.test"}, 403),
        ({"Host": "[bad"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Content-Type": "text/plain"}, 422),  # what a foreign form could send
    ],
)
def test_hosts_and_origins(guarded, headers, status):
    response = guarded.http.post("/inspect/auto", json=SEARCH, headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_limits_of_size(guarded):
    def post(**fields):
        return guarded.http.post("/search/auto", json=SEARCH | fields)

    assert "--max-queries" in refusal(post(input=HEMOGLOBIN * 4), 422)
    assert "--max-query-length" in refusal(post(input="M" * 11_001), 422)
    assert "--max-body-mb" in refusal(post(input="A" * 10**6), 413)
    chunks = iter([json.dumps(SEARCH).encode(), b" " * 10**6])
    unannounced = guarded.http.post(
        "/search/auto", content=chunks, headers={"Content-Type": "application/json"}
    )
    assert "--max-body-mb" in refusal(unannounced, 413)
    job = guarded.run("auto", HEMOGLOBIN * 3, "proteins")
    assert "10000" in refusal(guarded.http.get(f"/result/{job}?page_size=10001"), 422)


def test_limit_of_jobs_for_one_client(guarded):
    jobs = [guarded.submit_slow() for _ in range(2)]
    assert "--max-jobs" in refusal(guarded.http.post("/search/auto", json=SEARCH), 429)
    for job in jobs:
        guarded.http.delete(f"/search/{job}")
    wait_until(lambda: guarded.get("/status")["jobs"]["unfinished"] == 0)
    guarded.run("auto", HEMOGLOBIN, "proteins")


def test_the_remote_client_gives_the_token_and_keeps_to_the_limits(guarded):
    command = ("search", "-", f"{guarded.url}/proteins")
    assert "HMMHIVE_TOKEN" in hmmhive(*command, input=HEMOGLOBIN, status=1).stderr
    remote = hmmhive(*command, input=HEMOGLOBIN * 7, env={"HMMHIVE_TOKEN": TOKEN})
    assert remote.stdout == hmmhive("search", "-", PROTEINS, input=HEMOGLOBIN * 7).stdout


def test_a_full_store_refuses_jobs_until_some_are_deleted(processes, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    server = WebServer(processes, PROTEINS, "--max-store-mb", 1, "--token-file", tmp_path / "token")
    server.http.headers["Authorization"] = f"bearer {TOKEN}"
    job = server.run("auto", HEMOGLOBIN * 40, "proteins")
    assert "--max-store-mb" in refusal(server.http.post("/search/auto", json=SEARCH), 507)
    server.http.delete(f"/search/{job}")
    server.run("auto", HEMOGLOBIN, "proteins")
