"""The files in deploy/, judged by systemd's and nginx's own tools, and run as they are written."""

import configparser
import json
import shlex
import socket
import ssl
import sys

import httpx
import pytest

from support.processes import DEADLINE, free_port, wait_until
from support.programs import ROOT, hmmhive, run
from support.samples import EXAMPLES

TOKEN = "a-secret-of-the-lab"


def install(name, path, replaced):
    text = (ROOT / "deploy" / name).read_text()
    for old, new in replaced.items():
        assert old in text
        text = text.replace(old, str(new))
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("role", ["server", "worker"])
def test_systemd_finds_the_unit_valid_and_confined(role, tmp_path):
    here = {"/opt/hmmhive": sys.prefix}
    unit = install("hmmhive.service", tmp_path / "hmmhive.service", here)
    if role == "worker":
        install("worker.conf", tmp_path / "hmmhive.service.d" / "worker.conf", here)
    verified = run(["systemd-analyze", "verify", unit])
    assert "hmmhive" not in verified.stdout + verified.stderr  # a bad key is only a warning
    run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit])


def test_the_unit_and_the_config_behind_nginx(processes, tmp_path):
    port, outside = free_port(), free_port()
    etc, host = {"/etc/hmmhive": tmp_path}, {"hive.lab.example": "localhost"}
    install("hmmhive.toml", tmp_path / "hmmhive.toml", {"/srv/hmmhive": tmp_path, "8000": port})
    (tmp_path / "token").write_text(TOKEN)
    for source, name in [("proteins.fa", "uniprot"), ("domains.hmm", "pfam")]:
        hmmhive("db", "build", EXAMPLES / source, "-o", tmp_path / f"{name}.hive")

    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(install("hmmhive.service", tmp_path / "unit", {"/opt/hmmhive": sys.prefix} | etc))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0hmmhive-{port}")
        systemd.settimeout(DEADLINE)
        variables = {"NOTIFY_SOCKET": f"@hmmhive-{port}", "HMMHIVE_LOG_FORMAT": "json"}
        server = processes.start(shlex.split(unit["Service"]["ExecStart"]), env=variables)
        assert systemd.recv(100) == b"READY=1"
    assert server.listening() == [("127.0.0.1", port)]

    certificate = tmp_path / "certificate.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=lab -addext subjectAltName=DNS:localhost"
    run(["openssl", *request.split(), "-keyout", tmp_path / "private-key.pem", "-out", certificate])
    places = {"listen 443": f"listen 127.0.0.1:{outside}", ":8000": f":{port}"}
    site = install(
        "nginx.conf", tmp_path / "site.conf", places | etc | host | {"/var/log/nginx": tmp_path}
    )
    folders = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {} http { access_log access.log; "
        + "".join(f"{name}_temp_path {name}; " for name in folders)
        + f"include {site}; }}"
    )
    nginx = ["nginx", "-p", tmp_path, "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    assert "warn" not in run([*nginx, "-t"]).stderr
    processes.start(nginx).wait_for_port(outside)

    url, search = f"https://localhost:{outside}", ["search", EXAMPLES / "globins.hmm"]
    client = {"SSL_CERT_FILE": str(certificate), "HMMHIVE_TOKEN": TOKEN}
    remote = hmmhive(*search, f"{url}/uniprot", env=client).stdout
    assert remote == hmmhive(*search, tmp_path / "uniprot.hive").stdout
    assert "UniProtKB/Swiss-Prot" in hmmhive("status", url, env=client).stdout
    token = {"HMMHIVE_TOKEN": TOKEN}
    assert "UniProtKB/Swiss-Prot" in hmmhive("status", f"127.0.0.1:{port}", env=token).stdout
    assert "SSL_CERT_FILE" in hmmhive("status", url, status=1).stderr
    assert "try http://" in hmmhive("status", f"https://127.0.0.1:{port}", status=1).stderr

    trust = ssl.create_default_context(cafile=certificate)
    transport = httpx.HTTPTransport(verify=trust, local_address="127.0.0.7")
    headers = {"X-Forwarded-For": "127.0.0.9", "Origin": url}
    with httpx.Client(base_url=url, transport=transport, headers=headers, timeout=DEADLINE) as http:
        assert "<script" in http.get("/").text
        assert http.get("/api/v1/status").status_code == 401
        # Larger than nginx allows by default.
        padded = (EXAMPLES / "globins.hmm").read_text() + "\n" * 600_000
        body = {"input": padded, "database": "uniprot"}
        http.headers["Authorization"] = f"Bearer {TOKEN}"
        job = http.post("/api/v1/search/hmmsearch", json=body).raise_for_status().json()["id"]
        http.get(f"/api/v1/search/{job}", params={"wait": DEADLINE}).raise_for_status()
    wait_until(lambda: server.output().count('"outcome": "ok"') == 2)
    assert json.loads(server.output().splitlines()[-1])["client"] == "127.0.0.7"
    assert not any(job in log.read_text() for log in tmp_path.rglob("*.log"))
