"""Schemathesis drives the server from its own description."""

import sys
from pathlib import Path

from support.programs import run
from support.samples import EXAMPLES
from support.web import HEMOGLOBIN, WebServer

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_schemathesis_finds_no_server_error(processes, tmp_path):
    databases = (EXAMPLES / "proteins.fa", EXAMPLES / "domains.hmm")
    server = WebServer(processes, *databases, "--cpu", 1, "--max-search-time", 1)
    rounds = server.run("jackhmmer", HEMOGLOBIN, "proteins", iterations=2)
    jobs = [
        server.run("phmmer", HEMOGLOBIN, "proteins"),
        server.run("phmmer", HEMOGLOBIN * 2, "proteins"),
        server.run(
            "hmmscan",
            (EXAMPLES / "queries.fa").read_text().split("\n>")[1].partition("\n")[2],
            "domains",
        ),
        rounds,
        server.get(f"/result/{rounds}")[0]["id"],
    ]
    # Random ids and database names would never get past the first check.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [dictionaries]
        jobs.values = {jobs}
        databases.values = ["proteins", "domains"]
        inputs.values = {[HEMOGLOBIN.split()[-1], jobs[-1]]}
        [parameters]
        "path.id" = {{ dictionary = "jobs", probability = 0.9 }}
        "path.database" = {{ dictionary = "databases", probability = 0.9 }}
        "body.database" = {{ dictionary = "databases", probability = 0.9 }}
        "body.input" = {{ dictionary = "inputs", probability = 0.7 }}
        [[operations]]
        include-method = "DELETE"
        parameters = {{ "path.id" = "{server.run("phmmer", HEMOGLOBIN, "proteins")}" }}
    """)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/api/v1/openapi.json",
    ]
    settings = [
        "--checks",
        CHECKS,
        "--phases",
        "examples,fuzzing",
        "--max-examples",
        15,
        "--seed",
        1,
    ]
    done = run([*command, *settings, "--suppress-health-check", "all"], cwd=tmp_path, status=None)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert "Traceback" not in server.process.output()
