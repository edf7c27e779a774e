"""A real `hmmhive serve --port`, and a client for its API."""

import httpx

from support.processes import DEADLINE, free_port
from support.programs import DATA
from support.samples import EXAMPLES, read_fasta

HEMOGLOBIN, SEVENLESS = (
    f">{h}\n{residues}\n" for h, residues in read_fasta(EXAMPLES / "queries.fa")
)
# The API's defaults are EBI's; these are HMMER's.
HMMER_THRESHOLDS = {"E": 10, "domE": 10, "incdomE": 0.01}
JACKHMMER_THRESHOLDS = {"E": 10, "domE": 10, "incE": 0.001, "incdomE": 0.001}
SLOW_DATABASE = DATA / "db20k.fa"
SLOW_QUERY = f">long\n{SEVENLESS.split()[-1] * 4}\n"


class WebServer:
    """Paths given to its methods are under /api/v1."""

    def __init__(self, processes, *arguments, port=None, token=None, env=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.slow_jobs = []
        self.jobs_file = processes.folder / "jobs.sqlite"
        self.process = processes.hmmhive(
            *("serve", "--no-socket", "--port", self.port, "--jobs-file", self.jobs_file),
            *(("--token", token) if token else ()),
            *arguments,
            env=env,
        )
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=2 * DEADLINE,
        )
        self.process.wait_for("Master is ready")

    def get(self, path, **query):
        response = self.http.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def submit(self, algo, text, database=None, **fields):
        body = {"input": text, "database": database, **fields}
        response = self.http.post(f"/search/{algo}", json=body)
        assert response.status_code == 200, response.text
        return response.json()["id"]

    def submit_slow(self, algo="phmmer", copies=1, **fields):
        """Minutes of work for each copy, without filters. The server must have SLOW_DATABASE."""
        job = self.submit(algo, SLOW_QUERY * copies, SLOW_DATABASE.stem, max=True, **fields)
        self.slow_jobs.append(job)
        return job

    def finish(self, job, status="SUCCESS"):
        details = self.get(f"/search/{job}", wait=DEADLINE)
        assert details["task"]["status"] == status, details
        return details

    def run(self, algo, text, database=None, **fields):
        """The id of a job that has succeeded."""
        return self.finish(self.submit(algo, text, database, **fields))["id"]

    def status(self, job):
        return self.get(f"/search/{job}")["task"]["status"]

    def hits(self, job, **query):
        return self.get(f"/result/{job}", **{"page_size": 10_000, **query})["result"]["hits"]

    def download(self, job, format, **query):
        response = self.http.get(f"/download/{job}/{format}", params={"compress": False, **query})
        assert response.status_code == 200, response.text
        return response.content


def refusal(response, status):
    """The message of an error in EBI's shape."""
    assert response.status_code == status, response.text
    problem = response.json()["detail"][0]
    assert problem.keys() == {"type", "loc", "msg"}
    return problem["msg"]


def names(hits):
    return [hit["metadata"]["identifier"] for hit in hits]
