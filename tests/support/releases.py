"""Publish one release of a database after another, and judge a busy server that reloads them."""

from contextlib import ExitStack
from functools import partial

import pytest

import hmmhive
from support.daemon import fasta, request
from support.lab import answer_of, busy
from support.samples import EXAMPLES, read_fasta, write_fasta

PROTEINS = read_fasta(EXAMPLES / "proteins.fa")
QUERY = fasta(read_fasta(EXAMPLES / "queries.fa")[0])
SEARCH = request("--seqdb 1", QUERY)


class Releases:
    """Release n has `first` + n of the proteins, and so E-values of its own."""

    def __init__(self, folder, proteins=PROTEINS, first=5):
        self.config, self.path = folder / "lab.toml", folder / "proteins.hive"
        self._proteins, self._first = proteins, first
        self.publish(0)

    def publish(self, number, settings=""):
        source = write_fasta(self.path.with_suffix(".fa"), self._proteins[: self._first + number])
        hmmhive.build_database(source, self.path)
        self.config.write_text(
            f'{settings}\n[[databases]]\nid = "p"\nversion = "{number}"\npath = "proteins.hive"\n'
        )


def reload_under_load(lab, releases, reloads, clients, after_each=lambda: None, warm_up=None):
    """Every answer must be that of one release, and no client's may go back to an older one.

    Four fifths of the clients use the socket. `warm_up` runs under the load before the first
    reload, and is given a count of the finished jobs. Returns the number of answers.
    """

    def search(target):
        [result] = hmmhive.search(QUERY, target)
        return [(hit.name, hit.evalue) for hit in result]

    def by_job(lab):
        return lab.finish(lab.submit("phmmer", QUERY, "p", E=10))

    def present_answers():
        local, job, reply = search(releases.path), by_job(lab), lab.ask(SEARCH)
        assert job[0] == str(len(known))
        assert [e for _, e in job[1]] == pytest.approx([e for _, e in local], abs=0)
        assert reply.stats["Z"] == len(hmmhive.open_database(releases.path))
        return local, job, repr(reply.comparable())

    known, http = [], clients // 5
    with ExitStack() as stack:
        sockets = [stack.enter_context(lab.connect()) for _ in range(clients - http)]
        asks = [partial(search, f"{lab.url}/p")]
        asks += [partial(by_job, lab.seen_from(f"127.0.1.{n}")) for n in range(1, http)]
        known.append(present_answers())
        with busy([*asks, *(partial(answer_of, each, SEARCH) for each in sockets)]) as answers:
            if warm_up:
                warm_up(lambda: sum(map(len, answers[1:http])))
            for number in range(1, reloads + 1):
                releases.publish(number)
                assert "Reloaded." in lab.reload()
                known.append(present_answers())
                after_each()
    streams, jobs, replies = zip(*known, strict=True)
    rights = [streams, *[jobs] * (http - 1), *[replies] * len(sockets)]
    for found, right in zip(answers, rights, strict=True):
        order = [right.index(answer) for answer in found]
        assert order == sorted(order)
        assert order
    return sum(map(len, answers))
