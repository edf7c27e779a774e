"""A read-only id shows all of a job, gives no power over it, and leads to no id that does."""

import httpx
import pytest

from support.web import HEMOGLOBIN, refusal

READING = """/search/{} /search/{}/query /result/{} /result/{}/ /result/{}/rounds?branches=true
    /result/{}/domains /result/{}/overview /result/{}/ranks /result/{}/taxa /download/{}
    /download/{}/json /download/{}/text /taxonomy/{}/tree /architecture/{}/annotations?wait=60"""


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.http.base_url, timeout=60) as http:
        yield http


@pytest.mark.parametrize(("algo", "copies"), [("phmmer", 2), ("jackhmmer", 1)])
def test_no_reply_holds_an_id_with_powers(server, stranger, algo, copies):
    top = server.run(algo, HEMOGLOBIN * copies, "globins", iterations=2)
    family = [top, *(each["id"] for each in server.get(f"/result/{top}"))]
    shared = [server.get(f"/search/{job}")["read_only_id"] for job in family]
    assert [each["id"] for each in stranger.get(f"/result/{shared[0]}").json()] == shared[1:]
    assert server.hits(shared[1]) == server.hits(family[1]) != []
    for own, read_only in zip(family, shared, strict=True):
        for route in READING.split():
            reply = stranger.get(route.format(read_only))
            assert reply.status_code == server.http.get(route.format(own)).status_code
            assert not any(job in f"{reply.headers}{reply.text}" for job in family), route
        for reply in (
            server.http.delete(f"/search/{read_only}"),
            server.http.post(f"/search/{read_only.upper()}/cancel"),
            server.http.post("/search/jackhmmer", json={"input": read_only}),
        ):
            assert "read-only" in refusal(reply, 403)

    def key(http, **more):
        return http.post("/key", json={"read_only_id": shared[1], **more}).json()["id"]

    other = server.run("phmmer", HEMOGLOBIN, "globins")
    assert key(server.http) == key(stranger, known=top) == family[1]
    assert key(stranger) is key(stranger, known=shared[0]) is key(stranger, known=other) is None
    assert stranger.delete(f"/search/{top}").status_code == 204
    assert "no job" in refusal(stranger.get(f"/search/{shared[0]}"), 404)


def test_only_a_trusted_proxy_names_the_host_of_downloads(server):
    job = server.run("phmmer", HEMOGLOBIN, "globins")
    headers = {
        "X-Forwarded-Host": "hive.example:8443, inner",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-Prefix": "/lab/",
    }

    def url(client):
        with httpx.Client(transport=httpx.HTTPTransport(local_address=client)) as http:
            return http.get(f"{server.url}/api/v1/download/{job}", headers=headers).json()[0]["url"]

    assert url("127.0.0.1") == f"https://hive.example:8443/lab/api/v1/download/{job}/tsv"
    assert url("127.0.0.2") == f"{server.url}/api/v1/download/{job}/tsv"
