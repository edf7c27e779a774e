"""hmmsearch, phmmer, hmmscan and jackhmmer, with HMMER 3.4's command lines and outputs."""

import os
import re
import struct
from typing import Any

import click

from hmmhive import getopts
from hmmhive.cli.driver import (
    CHECKPOINT_FLAGS,
    FILE_FLAGS,
    Driver,
    Job,
    Searcher,
    refuse_overwriting,
)
from hmmhive.cli.query_file import PROFILE_CONTENT, Queries, queries_of
from hmmhive.compat import hmmer_flags
from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.engine import machine
from hmmhive.engine.options import SearchOptions
from hmmhive.errors import HmmhiveError, InputError, OptionError
from hmmhive.formats.profiles import AMINO, NucleotideProfileError
from hmmhive.formats.source import Source, open_source
from hmmhive.output.invocation import Command, Invocation

_AMINO_TYPE = 3  # Easel's number for the alphabet, as a binary profile stores it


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
            click.echo(hmmer_flags.help_text(program), nl=False)
            return 0
        options = _options(program, line)
        queries, targets = _arguments(program, line)
    except OptionError:
        click.echo(f"{hmmer_flags.usage(program)}\nFor the options, run {program} -h")
        raise
    values = line.values
    files = {flag: values[flag] for flag in (*FILE_FLAGS, *CHECKPOINT_FLAGS) if flag in values}
    invocation = Invocation(
        program,
        queries,
        targets,
        getopts.in_use(flags.values(), line.texts),
        hmmer_flags.settings_line(program, line),
    )
    if program == "hmmscan":
        targets = _find(targets, "PFAMDB", ("", ".h3m"))
    else:
        targets = _find(targets, "BLASTDB", ("",))
    if program == "hmmsearch":
        queries = _find(queries, None, ("", ".h3m"), keep_ending=True)
    refuse_overwriting(files, [queries, targets, options.mxfile])
    threads = min(values.get("--cpu", int(flags["--cpu"].default or 0)), machine.available_cores())

    with Driver(threads, None, "--strict" in values) as driver:
        source = driver.enter_context(open_source(queries, values.get("--qformat")))
        _check_queries(program, source)
        pending, searcher = _open(program, driver, queries, source, targets, values)
        job = Job(
            invocation,
            options,
            list(({"-o": "-"} | files).items()),
            rounds=values.get("-N", int(flags["-N"].default or 0)) if "-N" in flags else None,
            building=hmmer_flags.building(line),
            alphabet=getattr(searcher, "alphabet", AMINO),
        )
        return driver.run(job, pending, searcher)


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


def _find(
    name: str, variable: str | None, endings: tuple[str, ...], keep_ending: bool = False
) -> str:
    """A file that is not here may be in one of the folders that `variable` lists."""
    folders = ["", *os.environ.get(variable or "", "").split(":")]
    for path in (os.path.join(folder, name) for folder in folders):
        for ending in endings:
            if name != "-" and os.path.exists(path + ending):
                return path + ending * keep_ending
    return name


def _check_queries(program: Command, source: Source) -> None:
    if program == "hmmsearch" and source.content in ("fasta", "hmmpgmd", "flatfile"):
        raise _wrong_side(program, source.name, "sequences")
    if program != "hmmsearch" and source.content in PROFILE_CONTENT:
        raise _wrong_side(program, source.name, "profiles")


def _wrong_side(program: Command, name: str, found: str) -> InputError:
    return InputError(
        f"{name}: holds {found}, which {program} does not take in that place. "
        f"{hmmer_flags.usage(program).strip()}"
    )


def _open(
    program: Command,
    driver: Driver,
    queries: str,
    source: Source,
    targets: str,
    values: dict[str, Any],
) -> tuple[Queries, Searcher]:
    if program == "hmmsearch" and _holds_nucleotide_profiles(source):
        from hmmhive.compat.nucleotide import open_search

        return open_search(source, targets, values, driver.notices, driver.threads)
    try:
        database = _open_targets(program, driver, targets, values)
    except NucleotideProfileError:
        if program != "hmmscan":
            raise
        from hmmhive.compat.nucleotide import open_scan

        return open_scan(source, targets, driver.notices, driver.threads)
    pending = queries_of(queries, source, driver.notices, as_sequences=program != "hmmsearch")
    return pending, driver.searcher_for(database)


def _open_targets(program: Command, driver: Driver, path: str, values: dict[str, Any]) -> Database:
    scan = program == "hmmscan"
    database = open_database(
        path,
        notices=driver.notices,
        format=values.get("--tformat"),
        expect="profiles" if scan else "sequences",
    )
    if isinstance(database, ProfileDatabase) != scan:
        raise _wrong_side(program, database.name, "sequences" if scan else "profiles")
    if isinstance(database, ProfileDatabase) or not any("--restrictdb" in flag for flag in values):
        return database
    from hmmhive.compat.restriction import restricted_database

    return restricted_database(database, values)


def _holds_nucleotide_profiles(source: Source) -> bool:
    if source.content == "binary profiles":
        return len(source.head) >= 16 and struct.unpack_from("i", source.head, 12) != (_AMINO_TYPE,)
    first = re.search(rb"^ALPH\s+(\w+)", source.head, re.MULTILINE)
    return source.content == "profiles" and first is not None and first[1].lower() != b"amino"
