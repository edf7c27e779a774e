"""hmmsearch, phmmer, hmmscan and jackhmmer, with HMMER 3.4's command lines and outputs."""

import os
import re
import struct
import sys
from typing import Any

import click

from hmmhive.api import Searcher
from hmmhive.cli.compat import hmmer_flags
from hmmhive.cli.driver import CHECKPOINT_FLAGS, FILE_FLAGS, Driver, SearchRun, refuse_overwriting
from hmmhive.cli.query_file import Queries, open_queries, queries_of
from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.database.build import Kind
from hmmhive.engine import getopts, machine
from hmmhive.engine.options import Command, SearchOptions
from hmmhive.errors import HmmhiveError, InputError, OptionError
from hmmhive.formats.profiles import NucleotideProfileError
from hmmhive.formats.source import Source
from hmmhive.native import core
from hmmhive.output.invocation import Invocation

_AMINO_TYPE = 3  # Easel's number for the alphabet, as a binary profile stores it
# Warnings about input that HMMER searches without a word, and with the same answers.
_MERE_ADVICE = re.compile(
    r"(their positions tell them apart|their genes with --genes|its place, as in HMMER)\.$"
)


class _Program(click.Command):
    """Takes its words as they come, and fails with status 1 whatever the cause, as HMMER does."""

    def __init__(self, program: Command) -> None:
        super().__init__(program, add_help_option=False)
        self._program = program

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["words"] = args
        return []

    def invoke(self, ctx: click.Context) -> int:
        try:
            return _run(self._program, ctx.params["words"])
        except (OptionError, click.UsageError) as error:
            raise HmmhiveError(str(error)) from error


hmmsearch = _Program("hmmsearch")
phmmer = _Program("phmmer")
hmmscan = _Program("hmmscan")
jackhmmer = _Program("jackhmmer")


def _run(program: Command, words: list[str]) -> int:
    flags = hmmer_flags.flags_of(program)
    try:
        line = getopts.parse(list(flags.values()), words, os.environ)
        hmmer_flags.refuse_inapplicable(program, line)
        if line.values.keys() & {"-h", "--help"}:
            click.echo(core.banner(program) + hmmer_flags.help_text(program), nl=False)
            return 0
        options = _options(program, line)
        queries, targets = _arguments(program, line)
    except OptionError:
        click.echo(f"{hmmer_flags.usage(program)}\nFor the options, run {program} -h")
        raise
    values = line.values
    defaults = {name: int(flags[name].default or 0) for name in flags.keys() & {"-N", "--cpu"}}
    numbers = defaults | values
    files = {flag: values[flag] for flag in (*FILE_FLAGS, *CHECKPOINT_FLAGS) if flag in values}
    invocation = Invocation(
        program,
        queries,
        targets,
        getopts.in_use(flags.values(), line.texts),
        hmmer_flags.settings_line(program, line),
    )
    if program == "hmmscan":
        targets = _find_profiles(targets)
    refuse_overwriting(files, [queries, targets, options.mxfile])
    threads = min(numbers["--cpu"], machine.thread_count(None))

    with Driver(threads, None, "--strict" in values) as driver:
        if not sys.stderr.isatty():  # some pipelines take any text there for a failure
            warn = driver.notices.warn
            driver.notices.warn = lambda text: None if _MERE_ADVICE.search(text) else warn(text)
        source = driver.enter_context(open_queries(queries, values.get("--qformat")))
        pending, searcher = _open(program, driver, source, targets, values)
        search_run = SearchRun(
            invocation,
            options,
            list(({"-o": "-"} | files).items()),
            rounds=numbers.get("-N", 0),
            seq_limit=values.get("--seq_limit"),
            building=hmmer_flags.building(line),
        )
        return driver.run(search_run, pending, searcher)


def _options(program: Command, line: getopts.CommandLine) -> SearchOptions:
    if program != "jackhmmer":
        return SearchOptions.from_given(line.search_options())
    from hmmhive.engine.iteration import iteration_options

    return iteration_options(line.search_options())


def _arguments(program: Command, line: getopts.CommandLine) -> tuple[str, str]:
    """The queries and the targets."""
    if len(line.arguments) != 2:
        late = next((word for word in line.arguments if re.match("-.", word)), None)
        hint = f" Options such as {late} go before them." if late else ""
        raise OptionError(f"{program} takes 2 files, not {len(line.arguments)}.{hint}")
    first, second = line.arguments
    if first == second == "-":
        raise OptionError("only one of the two files can be standard input.")
    return (second, first) if program == "hmmscan" else (first, second)


def _find_profiles(name: str) -> str:
    """hmmscan also looks in the folders that PFAMDB lists."""
    paths = [os.path.join(folder, name) for folder in os.environ.get("PFAMDB", "").split(":")]
    found = (p for p in [name, *paths] if os.path.exists(p) or os.path.exists(f"{p}.h3m"))
    return name if name == "-" else next(found, name)


def _wrong_side(program: Command, name: str, found: str) -> InputError:
    return InputError(
        f"{name}: holds {found}, which {program} does not take in that place. "
        f"{hmmer_flags.usage(program).strip()}"
    )


def _no_profiles(name: str) -> InputError:
    """An empty result would pass for a search without hits."""
    return InputError(f"{name}: holds no profiles. If it should, copy or download it again.")


def _open(
    program: Command,
    driver: Driver,
    source: Source,
    targets: str,
    values: dict[str, Any],
) -> tuple[Queries, Searcher]:
    if program == "hmmsearch" and _holds_nucleotide_profiles(source):
        from hmmhive.cli.compat.nucleotide import open_search

        return open_search(source, targets, values, driver.notices, driver.threads)
    pending = None
    if program == "hmmsearch":
        pending = queries_of(source, driver.notices, threads=driver.threads)
        if not pending.first:
            raise _no_profiles(source.name)
        if any(query.kind == "sequence" for query in pending.first):
            raise _wrong_side(program, source.name, "sequences")
    elif source.holds_profiles:
        raise _wrong_side(program, source.name, "profiles")
    try:
        database = _open_targets(program, driver, targets, values)
    except NucleotideProfileError:
        if program != "hmmscan":
            raise
        from hmmhive.cli.compat.nucleotide import open_scan

        return open_scan(source, targets, driver.notices, driver.threads)
    pending = pending or queries_of(source, driver.notices, as_sequences=True)
    return pending, driver.searcher_for(database)


def _open_targets(program: Command, driver: Driver, path: str, values: dict[str, Any]) -> Database:
    scan, format = program == "hmmscan", values.get("--tformat")
    whole = not any("--restrictdb" in flag for flag in values)
    if format and format.lower() in ("ncbi", "daemon"):
        from hmmhive.cli.compat.hmmer_targets import read_by_easel

        database = read_by_easel(path, format.lower(), driver.notices)
    else:
        expect: Kind = "profiles" if scan else "sequences"
        database = open_database(
            path,
            notices=driver.notices,
            format=format,
            expect=expect,
            cpu=driver.threads,
            stream=whole,
        )
    if scan and not len(database):
        raise _no_profiles(database.name)
    if isinstance(database, ProfileDatabase) != scan:
        raise _wrong_side(program, database.name, "sequences" if scan else "profiles")
    if isinstance(database, ProfileDatabase) or whole:
        return database
    from hmmhive.cli.compat.hmmer_targets import restricted_database

    return restricted_database(database, values)


def _holds_nucleotide_profiles(source: Source) -> bool:
    if source.content == "binary profiles":
        return len(source.head) >= 16 and struct.unpack_from("i", source.head, 12) != (_AMINO_TYPE,)
    first = re.search(rb"^ALPH\s+(\w+)", source.head, re.MULTILINE)
    return source.content == "profiles" and first is not None and first[1].lower() != b"amino"
