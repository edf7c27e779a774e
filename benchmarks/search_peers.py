"""The peers that hold their database in memory: hmmpgmd 3.4 and PyHMMER. One thread each."""

import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import psutil
import pyhmmer
from common import split_records

from support.daemon import Reply, hmmpgmd, request
from support.processes import Processes

AMINO = pyhmmer.easel.Alphabet.amino()


class Answer(NamedTuple):
    seconds: float  # of CPU
    hits: int  # reported


def ask_hmmpgmd(queries: Path, proteins: Path, folder: Path) -> list[Answer]:
    """What master and worker spend on each query, once they have loaded `proteins`."""
    database = _write_daemon_file(proteins, folder / "hmmpgmd.db")
    answers = []
    with (
        redirect_stdout(None),  # Processes prints the logs when it ends
        Processes(folder) as processes,
        (daemon := hmmpgmd(processes, "--seqdb", database, real=True)).connect() as client,
    ):
        running = [psutil.Process(process.pid) for process in (daemon.master, *daemon.workers)]

        def spent() -> float:
            return sum(sum(process.cpu_times()[:2]) for process in running)

        client.socket.settimeout(None)
        for query in split_records(queries):
            start = spent()
            client.send(request("--seqdb 1", query.removesuffix("//\n")))
            reply = client.receive_raw()
            answers.append(Answer(spent() - start, len(Reply.decode(*reply).names)))
    return answers


def _write_daemon_file(proteins: Path, path: Path) -> Path:
    sequences = [record.partition("\n")[2] for record in split_records(proteins)]
    residues, count = sum(len(s) - s.count("\n") for s in sequences), len(sequences)
    with open(path, "w") as file:
        file.write(f"#{residues} {count} 1 {count} {count} benchmark\n")
        file.writelines(f">{number} 1\n{s}" for number, s in enumerate(sequences, 1))
    return path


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
    start = time.process_time()
    hits = sum(len(top_hits.reported) for top_hits in search(*sides, cpus=1, **options))
    return Answer(time.process_time() - start, hits)


def libhmmer_stage_seconds(queries: Path, proteins: Path) -> list[float]:
    """Seconds up to the ungapped filter, in bias and Viterbi, in Forward, and in the rest.

    Each is the extra time of a search that rejects every target one stage later.
    """
    stops = ({"F1": -1}, {"F2": -1}, {"F3": -1}, {})
    totals = [ask_pyhmmer(queries, proteins, **stop).seconds for stop in stops]
    return [later - earlier for earlier, later in zip([0.0, *totals], totals, strict=False)]
