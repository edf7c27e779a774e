"""The command lines of hmmpgmd and hmmpgmd_shard, over our master and worker.

A worker's supervisor stays for as long as the worker, so only the master imports the engine.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from hmmhive import __version__
from hmmhive.cli.common import warn
from hmmhive.cluster.settings import MAX_SHARDS, ClusterOptions, WorkerOptions
from hmmhive.cluster.supervisor import run_worker
from hmmhive.daemon import DEFAULT_CLIENT_PORT, DEFAULT_WORKER_PORT
from hmmhive.daemon.log import say
from hmmhive.daemon.settings import SETTINGS, DaemonSettings
from hmmhive.engine import getopts
from hmmhive.engine.getopts import Flag
from hmmhive.engine.options import Range
from hmmhive.errors import HmmhiveError, InputError, OptionError
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from hmmhive.database import Database

CONFIG_FILE = Path("/etc/hmmpgmd.conf")

_EVERY_ADDRESS = "0.0.0.0"
_DEFAULT_CPU = 2
_PORT: Range = ("from 49152 to 65535", lambda n: 49152 <= n <= 65535)
_POSITIVE: Range = ("above 0", lambda n: n > 0)
_BACKLOG: Range = ("above 0", lambda n: 0 < n < 2**31)
_SHARDS: Range = (f"from 1 to {MAX_SHARDS}", lambda n: 1 <= n <= MAX_SHARDS)


def _for_master(*flags: Flag) -> list[Flag]:
    return [replace(flag, excludes=("--worker",)) for flag in flags]


_HMMER_FLAGS = [
    Flag("-h", help="show this help"),
    Flag("--worker", str, "be a worker of the master on host <s>"),
    Flag("--wport", int, "port for workers", str(DEFAULT_WORKER_PORT), _PORT),
    Flag("--cpu", int, "threads of a worker", str(_DEFAULT_CPU), _POSITIVE, ("--master",)),
    Flag("--pid", str, "write the process id to file <s>"),
    *_for_master(
        Flag("--master", help="be the master"),
        Flag("--seqdb", str, "serve the sequences in file <s>"),
        Flag("--hmmdb", str, "serve the profiles in file <s>"),
        Flag("--cport", int, "port for clients", str(DEFAULT_CLIENT_PORT), _PORT),
        Flag("--ccncts", int, "least backlog of the clients' port", "16", _BACKLOG),
        Flag("--wcncts", int, "accepted, and has no effect", "32", _BACKLOG),
    ),
]
_SHARD_FLAGS = _for_master(Flag("--num_shards", int, "parts of the sequences", "1", _SHARDS))
_OUR_FLAGS = [
    Flag("--help"),
    Flag("--key", str, "Key file of master and workers."),
    *_for_master(
        Flag("--bind", str, "Listen only on this address.", _EVERY_ADDRESS),
        *(
            Flag(s.flag, str, s.help, s.default) if s.placeholder else Flag(s.flag, bool, s.help)
            for s in SETTINGS.values()
        ),
    ),
]


def _command(program: str, flags: Sequence[Flag]) -> click.Command:
    @click.command(
        program, context_settings={"ignore_unknown_options": True}, add_help_option=False
    )
    @click.argument("words", nargs=-1, type=click.UNPROCESSED)
    def command(words: tuple[str, ...]) -> int:
        try:
            given = _parse([*flags, *_OUR_FLAGS], list(words) or read_config(CONFIG_FILE))
        except OptionError as error:
            click.echo(f"Failed to parse command line: {error}\nUsage: {program} [options]\n")
            click.echo(f"{program} -h lists the options.")
            return 0  # as hmmpgmd does
        if "-h" in given or "--help" in given:
            click.echo(_help(program, flags), nl=False)
            return 0
        with suppress(OSError):  # on Linux, for scripts that find the daemon by its name
            Path("/proc/self/comm").write_text(program)
        if "--pid" in given:
            _write_pid(given["--pid"])
        return _be_master(given) if "--master" in given else _be_worker(given)

    return command


hmmpgmd = _command("hmmpgmd", _HMMER_FLAGS)
hmmpgmd_shard = _command("hmmpgmd_shard", [*_HMMER_FLAGS, *_SHARD_FLAGS])


def read_config(path: Path) -> list[str]:
    """The words of a file with one option on each line. `#` starts a comment."""
    try:
        lines = path.read_text("utf-8-sig", errors="surrogateescape").splitlines()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise OptionError(f"{path}: {error.strerror}.") from error
    words = (word for line in lines for word in _before_comment(getopts.split_words(line)))
    return list(words)


def _before_comment(words: list[str]) -> list[str]:
    return words[: next((i for i, word in enumerate(words) if word.startswith("#")), len(words))]


def _parse(flags: Sequence[Flag], words: list[str]) -> dict[str, Any]:
    if "--worker" in words:  # HMMER's manual makes its address optional
        after = words.index("--worker") + 1
        if after == len(words) or words[after].startswith("-"):
            words.insert(after, "127.0.0.1")
    line = getopts.parse(flags, words)
    given = line.values
    if "-h" in given or "--help" in given:
        return given
    if line.arguments:
        raise OptionError("Incorrect number of command line arguments.")
    if "--master" not in given and "--worker" not in given:
        raise OptionError("Options --master or --worker must be specified.")
    if "--master" in given and "--seqdb" not in given and "--hmmdb" not in given:
        raise OptionError("At least one --seqdb or --hmmdb must be specified.")
    if "--worker" in given and "--cpu" not in given and os.environ.get("HMMER_NCPU"):
        # 0 is a common setting for HMMER's other programs, where it means one thread.
        given["--cpu"] = max(1, Flag("HMMER_NCPU", int).convert(os.environ["HMMER_NCPU"]))
    return given


def _help(program: str, flags: Sequence[Flag]) -> str:
    from hmmhive.engine.msa import HMMER_VERSION

    return f"""# {program} :: serve searches from databases kept in memory
# HMMER {HMMER_VERSION} compatible; this is hmmhive {__version__}
Usage: {program} [options]

Options:
{getopts.describe(flags)}
Options that only hmmhive has:
{getopts.describe(_OUR_FLAGS)}
Examples:
  {program} --master --seqdb uniprot.seqdb --hmmdb Pfam-A.hmm
  {program} --worker 127.0.0.1 --cpu 8
"""


def _write_pid(path: str) -> None:
    try:
        Path(path).write_text(f"{os.getpid()}\n")
    except OSError as error:
        raise HmmhiveError(f"--pid {path}: cannot write it ({error.strerror}).") from error


def _be_master(given: dict[str, Any]) -> int:
    from hmmhive.daemon.lifecycle import Daemon, bind

    by_name = {name: given.get(setting.flag) for name, setting in SETTINGS.items()}
    settings = DaemonSettings.from_given(by_name, os.environ)
    address = given.get("--bind", _EVERY_ADDRESS)
    bound = bind(address, given.get("--cport", DEFAULT_CLIENT_PORT))
    cluster = ClusterOptions(
        given.get("--wport", DEFAULT_WORKER_PORT),
        address,
        shards=given.get("--num_shards", 1),
        key=_key(given),
    )
    kinds: dict[str, Literal["sequences", "profiles"]] = {
        "--seqdb": "sequences",
        "--hmmdb": "profiles",
    }
    databases = [_open(flag, given[flag], kind) for flag, kind in kinds.items() if flag in given]
    Daemon(databases, settings, bound, cluster, backlog=given.get("--ccncts", 0)).run()
    return 0


def _open(flag: str, path: str, kind: Literal["sequences", "profiles"]) -> "Database":
    """Strictly: a skipped record would shift the ids of all later ones in the clients' maps."""
    from hmmhive.database import ProfileDatabase, open_database

    database = open_database(path, notices=Notices(strict=True, warn=warn), expect=kind)
    if isinstance(database, ProfileDatabase) != (kind == "profiles"):
        raise InputError(f"{flag} {path}: it holds no {kind}. Are --seqdb and --hmmdb swapped?")
    return database


def _be_worker(given: dict[str, Any]) -> int:
    options = WorkerOptions(
        given["--worker"],
        given.get("--wport", DEFAULT_WORKER_PORT),
        cpu=min(given.get("--cpu", _DEFAULT_CPU), os.cpu_count() or 1),
        key=_key(given),
    )
    return run_worker(options, on_ready=lambda: say("Data loaded into memory. Worker is ready."))


def _key(given: dict[str, Any]) -> Path | None:
    return Path(given["--key"]) if "--key" in given else None
