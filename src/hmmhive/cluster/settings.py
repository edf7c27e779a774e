"""How a master and a worker are set up, and what a master tells its owner."""

import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from hmmhive.errors import OptionError

EXIT_NO_MASTER = 4  # of a worker whose patience ran out
JOB_VARIABLE = "HMMHIVE_JOB"  # by which a job's script tells its worker the job's number
STATUS_FORMAT = 1
MAX_SHARDS = 511  # as hmmpgmd_shard


@dataclass(frozen=True)
class ClusterOptions:
    port: int  # 0 picks a free one
    bind: str = "127.0.0.1"
    shards: int = 1
    replicas: int = 1
    key: Path | None = None  # None: HMMHIVE_KEY, else the user's config folder
    worker_timeout: float = 15  # seconds of silence after which a worker's tasks go to others

    def __post_init__(self) -> None:
        for flag, count in (("--shards", self.shards), ("--replicas", self.replicas)):
            if not 1 <= count <= MAX_SHARDS:
                raise OptionError(f"{flag} must be from 1 to {MAX_SHARDS}, not {count}.")
        if not 0 <= self.port <= 65535:
            raise OptionError(f"--wport must be from 0 to 65535, not {self.port}.")
        if not 1 <= self.worker_timeout <= 86400:
            raise OptionError("--worker-timeout must be from 1 to 86400 seconds.")


@dataclass(frozen=True)
class WorkerOptions:
    """The fields after the address are the flags of `hmmhive worker`."""

    host: str
    port: int
    cpu: int | None = None
    max_memory: int | str | None = None
    key: Path | None = None
    max_shards: int | None = None  # None: the master's number of replicas
    cache: Path | None = None
    patience: float | None = None  # seconds without a master before giving up; None never does
    once: bool = False  # end when the master does, instead of waiting for the next
    quiet: bool = False

    @property
    def address(self) -> str:
        return format_address(self.host, self.port)

    def command(self) -> list[str]:
        words = [sys.executable, "-m", "hmmhive", "worker", self.address]
        for option in fields(self)[2:]:
            flag, value = "--" + option.name.replace("_", "-"), getattr(self, option.name)
            if value is not option.default:
                words += [flag] if value is True else [flag, str(value)]
        return words


@dataclass(frozen=True)
class WorkerEvent:
    kind: Literal["connected", "ready", "left", "refused"]
    host: str  # the address that it came from
    number: int  # counts connections since the master started
    name: str
    detail: str = ""

    def __str__(self) -> str:
        what = {"ready": "is ready", "refused": "cannot work"}.get(self.kind, self.kind)
        return f"worker {self.name} at {self.host} {what}" + (self.detail and f": {self.detail}")


def default_cache() -> Path:
    return user_cache_path("hmmhive") / "worker"


def parse_address(text: str) -> tuple[str, int]:
    """From HOST:PORT, with an IPv6 host in brackets."""
    try:
        parts = urlsplit(f"//{text.strip()}")
        if parts.hostname and parts.port and parts.netloc == text.strip() and "@" not in text:
            parts.hostname.encode("idna")  # what the resolver would refuse
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise OptionError(f"{text!r} is not an address. Give HOST:PORT, such as master.lab:51372.")


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
