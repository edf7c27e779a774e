import re
from functools import cache, partial
from itertools import cycle

import pytest
from playwright.sync_api import sync_playwright

from support.browser import launch
from support.processes import Processes
from support.programs import hmmhive
from support.samples import EXAMPLES, read_fasta, write_fasta
from support.taxonomy import MERGED, write_taxdump
from support.web import SLOW_DATABASE, WebServer


@pytest.fixture(scope="session")
def web_files(tmp_path_factory, samples):
    """The databases of the shared server, by id."""
    folder = tmp_path_factory.mktemp("web-databases")
    globins = read_fasta(EXAMPLES / "proteins.fa")
    odd = folder / "odd.fa"
    headers = [
        b'<img/src=x/onerror=alert(1)> <script>window.ran=1</script> & "<b>bold</b>"',
        b"=HYPERLINK(1) +SUM(A1)\tafter a tab",
        b"007 caf\xe9 in Latin-1",
        "01E2 café 蛋白".encode(),
    ]
    pairs = zip(headers, globins, strict=False)
    odd.write_bytes(b"".join(b">%b\n%b\n" % (h, residues.encode()) for h, (_, residues) in pairs))
    many = [(f"copy{n} group {n % 7}", globins[n % 40][1]) for n in range(50_000)]
    taxa = cycle([9606, 10090, 7227, 562, 83333, 1423, 10239, *MERGED, 999])
    unnamed = ((re.sub(r" OS=.*", "", h), residues) for h, residues in read_fasta(samples.proteins))
    species = write_fasta(folder / "species.fa", [(f"{h} OX={next(taxa)}", r) for h, r in unnamed])
    taxonomy = ["--taxonomy", write_taxdump(folder / "taxdump")]
    hmmhive("db", "build", species, "-o", folder / "species.hive", *taxonomy)
    return {
        "proteins": samples.proteins,
        "profiles": samples.profiles,
        "globins": write_fasta(folder / "globins.fa", globins),
        "domains": EXAMPLES / "domains.hmm",
        "odd": odd,
        "many": write_fasta(folder / "many.fa", many),
        "species": folder / "species.hive",
    }


@pytest.fixture(scope="session")
def server(tmp_path_factory, web_files):
    with Processes(tmp_path_factory.mktemp("web-server")) as processes:
        server = WebServer(processes, *web_files.values(), SLOW_DATABASE, "--cpu", 2)
        yield server
        assert "Traceback" not in server.process.output()


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    """Gives one by name. Playwright keeps an event loop running, so it ends with the module."""
    with sync_playwright() as playwright:
        yield cache(partial(launch, playwright, tmp_path_factory.mktemp("downloads")))


@pytest.fixture(autouse=True)
def no_slow_job_is_left(request):
    """One that a failed test leaves on the shared server would hold up the next tests."""
    server = request.getfixturevalue("server") if "server" in request.fixturenames else None
    yield
    while server and server.slow_jobs:
        server.http.post(f"/search/{server.slow_jobs.pop()}/cancel")
