"""A small request is answered while long ones are held, whoever sent them."""

from contextlib import ExitStack

import pytest

from support.daemon import request
from support.holding import Gate
from support.lab import Lab, answer_of
from support.processes import wait_until


@pytest.mark.parametrize("workers", [0, 1])
def test_a_tiny_scan_passes_32_searches_that_never_end(workers, processes, data, tmp_path):
    gate = Gate(tmp_path / "gate")
    databases = (f"proteins={data.seqdb}", f"profiles={data.hmmdb}")
    lab = Lab(processes, *databases, workers=workers, command=gate.command)
    tiny, slow = data.sequences[3], data.slow(1500)

    def scans():
        with lab.connect() as client:
            on_socket = answer_of(client, request("--hmmdb 1", tiny))
        return on_socket, lab.finish(lab.submit("hmmscan", tiny, "profiles"))

    alone = scans()
    assert alone[1][1]
    with ExitStack() as stack:
        for _ in range(16):
            stack.enter_context(lab.connect()).send(slow)
            lab.submit("phmmer", slow.decode().split("\n", 1)[1][:-2], "proteins", max=True)
        wait_until(lambda: lab.unfinished() == 32 and gate.holds(searcher(lab)))
        assert scans() == alone
        assert lab.unfinished() == 32


def searcher(lab):
    return lab.workers[0].family()[-1].pid if lab.workers else lab.master.pid
