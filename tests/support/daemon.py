"""A client of hmmpgmd's socket that shares no code with the product, and daemons to aim it at."""

import json
import socket
import struct
from dataclasses import dataclass, field

from support.holding import Gate
from support.processes import DEADLINE, Process, free_port
from support.programs import HMMHIVE, reference_program

READY = "Master is ready."

_STATS = (
    ">5d2B9Q",
    "elapsed user sys Z domZ Z_setby domZ_setby nmodels nseqs n_past_msv n_past_bias n_past_vit "
    "n_past_fwd nhits nreported nincluded",
)
_HIT = (
    ">Iid3f3df5iI3i2qB",
    "size window_length sortkey score pre_score sum_score lnP pre_lnP sum_lnP nexpected nregions "
    "nclustered noverlaps nenvelopes ndom flags nreported nincluded best_domain seqidx "
    "subseq_start presence",
)
_DOMAIN = (
    ">I6q5fd3i",
    "size ienv jenv iali jali iorf jorf envsc domcorrection dombias oasc bitscore lnP "
    "is_reported is_included n",
)
_ALIGNMENT = (">I4i3qB", "size N hmmfrom hmmto M sqfrom sqto L presence")
_HIT_STRINGS = {"name": 0, "acc": 1, "desc": 2}
_ALIGNMENT_STRINGS = {
    **{"rf": 1, "mm": 2, "cs": 4, "model": 0, "mline": 0, "aseq": 16, "ntseq": 32, "pp": 8},
    **dict.fromkeys(["hmmname", "hmmacc", "hmmdesc", "sqname", "sqacc", "sqdesc"], 0),
}
TIMES = ("elapsed", "user", "sys")
UNINITIALISED = ("window_length", "seqidx", "subseq_start", "iorf", "jorf")


def request(options, query):
    """A request without the final newline. A profile thus ends in two `//`, as EBI's do."""
    return f"@{options}\n{query.rstrip()}\n//".encode()


def fasta(record):
    return ">{}\n{}\n".format(*record)


def split_profiles(path):
    return [text + "\n//\n" for text in path.read_text().split("\n//\n")[:-1]]


def _record(layout, body, offset, strings=None):
    """The fields of one record, and where the next starts."""
    form, names = layout
    record = dict(zip(names.split(), struct.unpack_from(form, body, offset), strict=True))
    fixed_end = offset + struct.calcsize(form)
    end = offset + record["size"] if "size" in record else fixed_end
    present = [name for name, bit in (strings or {}).items() if bit & record["presence"] == bit]
    record.update(zip(present, body[fixed_end:end].split(b"\0")[:-1], strict=True))
    return record, end


def _without(record, names):
    return {name: value for name, value in record.items() if name not in names}


@dataclass
class Reply:
    """A hit is a dict of HMMER's fields, with `domains`; a domain has an `alignment`."""

    status: int
    body: bytes = field(repr=False)
    text: str = ""
    stats: dict = field(default_factory=dict)
    hits: list = field(default_factory=list, repr=False)

    @classmethod
    def decode(cls, status, body):
        """Checks that every byte is accounted for."""
        if status:
            assert body.index(b"\0") == len(body) - 1
            return cls(status, body, body[:-1].decode())
        stats, offset = _record(_STATS, body, 0)
        offsets = struct.unpack_from(f">{max(1, stats['nhits'])}Q", body, offset)
        first = offset = offset + 8 * len(offsets)
        hits = []
        for expected in offsets[: stats["nhits"]]:
            assert offset - first == expected
            hit, offset = _record(_HIT, body, offset, _HIT_STRINGS)
            hit["domains"] = []
            for _ in range(hit["ndom"]):
                domain, offset = _record(_DOMAIN, body, offset)
                domain["alignment"], offset = _record(_ALIGNMENT, body, offset, _ALIGNMENT_STRINGS)
                hit["domains"].append(domain)
            hits.append(hit)
        assert offset == len(body)
        assert hits or offsets == (2**64 - 1,)
        return cls(status, body, "", stats, hits)

    @property
    def names(self):
        assert self.status == 0, self.text
        return [hit["name"].decode() for hit in self.hits]

    def comparable(self, drop_unreported=False):
        """Every field but times and uninitialised memory, with ties in the order of their names."""
        assert self.status == 0, self.text
        keys = [hit["sortkey"] for hit in self.hits]
        assert keys == sorted(keys, reverse=True)
        hits = [
            _without(hit, UNINITIALISED)
            | {"domains": [_without(domain, UNINITIALISED) for domain in hit["domains"]]}
            for hit in sorted(self.hits, key=lambda hit: (-hit["sortkey"], hit["name"]))
            if hit["flags"] or not drop_unreported
        ]
        return _without(self.stats, TIMES) | {"nhits": len(hits)}, hits


def assert_same_reply(ours, theirs):
    """`theirs` may be the real daemon's, whose scans carry unreported hits."""
    (our_stats, our_hits), (stats, hits) = ours.comparable(), theirs.comparable(True)
    assert our_stats == stats
    for our_hit, hit in zip(our_hits, hits, strict=True):
        assert _without(our_hit, ["domains"]) == _without(hit, ["domains"])
        for our_domain, domain in zip(our_hit["domains"], hit["domains"], strict=True):
            assert our_domain == domain


class Client:
    def __init__(self, port, host="127.0.0.1"):
        self.socket = socket.create_connection((host, port), DEADLINE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)

    def read(self, size):
        data = self._replies.read(size)
        if len(data) < size:
            raise EOFError(f"the connection closed after {len(data)} of {size} bytes")
        return data

    def receive_raw(self):
        status, size = struct.unpack(">IQ", self.read(12))
        return status, self.read(size)

    def receive(self):
        return Reply.decode(*self.receive_raw())

    def ask(self, data):
        self.send(data)
        return self.receive()

    def rest(self):
        """What arrives until the server closes the connection."""
        return self._replies.read()

    def close(self):
        self._replies.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


@dataclass
class Daemon:
    master: Process
    port: int
    worker_port: int | None = None
    workers: list = field(default_factory=list)

    def connect(self):
        return Client(self.port)

    def ask(self, data):
        with self.connect() as client:
            return client.ask(data)

    def queue(self):
        """Our daemon's counts of searches: waiting, running, completed, cancelled and so on."""
        with self.connect() as client:
            client.send(b"!status\n//")
            return json.loads(client.receive_raw()[1])["queue"]


def isolated(command):
    """In a new network namespace, where 192.0.2.1 is a second address that is not loopback's."""
    setup = 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"'
    return ["unshare", "--map-root-user", "--net", "sh", "-c", setup, "sh", *command]


def beside(process, command):
    """In the namespace of a process that was started with `isolated`."""
    entry = ["--target", process.pid, "--user", "--net", "--preserve-credentials"]
    return ["nsenter", *entry, *command]


def serve(processes, *arguments, env=None):
    """`hmmhive serve` in one process."""
    return _serve(processes, HMMHIVE, arguments, env)


def serve_holding(processes, *arguments):
    """The same, but a query named "slow" never ends."""
    return _serve(processes, Gate(processes.folder / "gate").command, arguments, None)


def _serve(processes, command, arguments, env):
    port = free_port()
    master = processes.start([*command, "serve", *arguments, "--cport", port], env=env)
    master.wait_for(READY)
    return Daemon(master, port)


def hmmpgmd(processes, *arguments, program="hmmpgmd", real=False, workers=1, cpu=1, env=None):
    """A master and its workers by HMMER's command lines: ours, HMMER 3.4's, or at any path."""
    if real:
        command = [reference_program(program)]
    else:
        command = [*HMMHIVE, program] if isinstance(program, str) else [program]
    port, worker_port = free_port(), free_port()
    ports = ["--cport", port, "--wport", worker_port]
    master = processes.start([*command, "--master", *ports, *arguments], env=env)
    daemon = Daemon(master, port, worker_port)
    if real:  # its worker sleeps a second or more after a refused connection
        master.wait_for_port(worker_port)
    for _ in range(workers):
        joining = ["--worker", "127.0.0.1", "--wport", worker_port, "--cpu", cpu]
        daemon.workers.append(processes.start([*command, *joining], env=env))
    master.wait_for_port(port)
    master.wait_for("Pending worker", count=workers)
    return daemon
