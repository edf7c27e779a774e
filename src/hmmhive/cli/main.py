"""The entry point: find the command, and turn failures into one line and an exit status."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from hmmhive import __version__
from hmmhive.errors import HmmhiveError, OptionError

EXIT_FAILED, EXIT_USAGE, EXIT_SKIPPED_RECORDS = 1, 2, 3

# Name: where it is defined, and its line in the help (None hides it).
# A command's module is imported only when it runs.
COMMANDS: dict[str, tuple[str, str | None]] = {
    "search": ("cli.search:search", "Search sequences or profiles against a database."),
    "db": ("cli.db:db", "Build, describe and verify databases."),
    "profile": ("cli.family:profile", "Build a profile from an alignment, as hmmbuild does."),
    "align": ("cli.family:align", "Align sequences to a profile, as hmmalign does."),
    "serve": ("cli.serve:serve", "Serve databases on hmmpgmd's socket, over HTTP, or both."),
    "worker": ("cli.worker:worker", "Lend this machine's cores to a server or a batch."),
    "status": ("cli.status:status", "Show a cluster's workers, shards and queue."),
    "batch": ("cli.batch:batch", "Run huge query sets into a store that survives any crash."),
    "link": ("cli.link:link", "Write commands under HMMER's and zounds' names into a folder."),
    "hmmsearch": (
        "cli.compat.hmmer:hmmsearch",
        "HMMER's command line; also phmmer, hmmscan, jackhmmer.",
    ),
    "phmmer": ("cli.compat.hmmer:phmmer", None),
    "hmmscan": ("cli.compat.hmmer:hmmscan", None),
    "jackhmmer": ("cli.compat.hmmer:jackhmmer", None),
    "hmmpgmd": (
        "cli.compat.hmmpgmd:hmmpgmd",
        "The daemon's command line; also hmmpgmd_shard, hmmc2.",
    ),
    "hmmpgmd_shard": ("cli.compat.hmmpgmd:hmmpgmd_shard", None),
    "hmmc2": ("cli.compat.hmmc2:hmmc2", None),
    "zounds-central": (
        "cli.compat.zounds:zounds_central",
        "zounds' command line; also zounds-worker, zounds-count, dump-raw-output.",
    ),
    "zounds-worker": ("cli.compat.zounds:zounds_worker", None),
    "zounds-count": ("cli.compat.zounds:zounds_count", None),
    "dump-raw-output": ("cli.compat.zounds:dump_raw_output", None),
    "info": ("cli.info:info", "Show the version, instruction set and threads."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(f"hmmhive.{module}"), attribute)
        gc.freeze()  # no collection need look at the modules again, nor the one at exit
        gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items() if line])


@click.group(
    cls=_LazyGroup,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "token_normalize_func": lambda word: word.replace("_", "-"),
    },
)
@click.version_option(__version__, prog_name="hmmhive")
def hmmhive() -> None:
    """Protein homology search with HMMER 3.4's exact answers, several times faster.

    \b
    Examples:
      hmmhive search family.hmm proteins.fa
      hmmhive db build uniprot.fa.gz -o uniprot.hive
      hmmhive search queries.fa uniprot.hive --tblout hits.tbl
    """


def main() -> NoReturn:
    try:
        status = hmmhive.main(prog_name="hmmhive", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = EXIT_USAGE
    except click.ClickException as error:
        status = _fail(_message_of(error), error.exit_code)
    except OptionError as error:
        status = _fail(str(error), EXIT_USAGE)
    except HmmhiveError as error:
        status = _fail(str(error), EXIT_FAILED)
    except MemoryError:
        status = _fail("out of memory.", EXIT_FAILED)
    except BrokenPipeError:
        die_by(signal.SIGPIPE)
    except (click.Abort, KeyboardInterrupt):
        die_by(signal.SIGINT)
    sys.exit(status)


def die_by(number: signal.Signals) -> NoReturn:
    """End as the signal would have ended us, which is what shells and pipelines expect."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


def _message_of(error: click.ClickException) -> str:
    """A shell makes many arguments of genomes/*.faa, and Click would list them all."""
    message, context = error.format_message(), getattr(error, "ctx", None)
    if message.startswith("Got unexpected extra") and context and "queries" in context.params:
        queries, database = context.params["queries"], context.params["database"]
        extra = message.partition("(")[2].split()[0].removesuffix(")")
        return (
            f"unexpected argument {extra}, after QUERIES ({queries}) and DATABASE ({database}). "
            "For many files on one side, give their folder."
        )
    return message


def _fail(message: str, status: int) -> int:
    click.echo(f"hmmhive: {' '.join(message.splitlines())}", err=True)
    return status
