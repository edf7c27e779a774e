"""The peers that hold their database in memory: hmmpgmd 3.4 and PyHMMER. One thread each."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pyhmmer
from common import reference_program, split_records

from support.processes import Processes, free_port

AMINO = pyhmmer.easel.Alphabet.amino()
_STATUS = struct.Struct(">IQ")
_REPORTED_AT = 98  # in the statistics that open a reply


class Answer(NamedTuple):
    seconds: float
    hits: int  # reported


@contextmanager
def hmmpgmd(proteins: Path, folder: Path) -> Iterator[int]:
    """The client port of a master with one worker, once both have loaded `proteins`."""
    sequences = [record.partition("\n")[2] for record in split_records(proteins)]
    residues, count = sum(len(s) - s.count("\n") for s in sequences), len(sequences)
    database = folder / "hmmpgmd.db"
    with open(database, "w") as file:
        file.write(f"#{residues} {count} 1 {count} {count} benchmark\n")
        file.writelines(f">{number} 1\n{s}" for number, s in enumerate(sequences, 1))
    del sequences
    program, cport, wport = reference_program("hmmpgmd"), free_port(), free_port()
    with redirect_stdout(None), Processes(folder) as processes:  # which prints its logs on exit
        master = processes.start(
            [program, "--master", "--seqdb", database, "--cport", cport, "--wport", wport]
        )
        master.wait_for_port(wport)
        processes.start([program, "--worker", "127.0.0.1", "--wport", wport, "--cpu", 1])
        master.wait_for("Pending worker")
        yield cport


def ask_hmmpgmd(port: int, queries: Path) -> list[Answer]:
    """From sending each query to receiving the last byte of its reply, which is not decoded."""
    answers = []
    with socket.create_connection(("127.0.0.1", port)) as connection:
        replies = connection.makefile("rb")
        for query in split_records(queries):
            start = time.perf_counter()
            connection.sendall(b"@--seqdb 1\n%b//\n" % query.encode().removesuffix(b"//\n"))
            status, length = _STATUS.unpack(replies.read(_STATUS.size))
            body = replies.read(length)
            assert status == 0, body
            hits = struct.unpack_from(">Q", body, _REPORTED_AT)[0]
            answers.append(Answer(time.perf_counter() - start, hits))
    return answers


def load(path: Path) -> list[pyhmmer.plan7.HMM] | pyhmmer.easel.DigitalSequenceBlock:
    if path.suffix == ".hmm":
        with pyhmmer.plan7.HMMFile(path, db=False) as profiles:
            return list(profiles)
    with pyhmmer.easel.SequenceFile(path, digital=True, alphabet=AMINO) as sequences:
        return sequences.read_block()


def ask_pyhmmer(queries: Path, proteins: Path, **options: float) -> Answer:
    """hmmsearch or phmmer, with the reading of both files left out."""
    search = pyhmmer.hmmsearch if queries.suffix == ".hmm" else pyhmmer.phmmer
    sides = load(queries), load(proteins)
    start = time.perf_counter()
    hits = sum(len(top_hits.reported) for top_hits in search(*sides, cpus=1, **options))
    return Answer(time.perf_counter() - start, hits)


def libhmmer_stage_seconds(queries: Path, proteins: Path) -> list[float]:
    """Seconds up to the ungapped filter, in bias and Viterbi, in Forward, and in the rest.

    Each is the extra time of a search that rejects every target one stage later.
    """
    stops = ({"F1": -1}, {"F2": -1}, {"F3": -1}, {})
    totals = [ask_pyhmmer(queries, proteins, **stop).seconds for stop in stops]
    return [later - earlier for earlier, later in zip([0.0, *totals], totals, strict=False)]
