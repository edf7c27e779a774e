"""`hmmhive link`: commands under the old names, so that a change of PATH is all it takes."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from hmmhive.cli.main import COMMANDS
from hmmhive.errors import HmmhiveError
from hmmhive.files import replace_atomically
from hmmhive.native import core

NAMES = [name for name, (where, _) in COMMANDS.items() if where.startswith("cli.compat.")]
_MARK = b"# Written by hmmhive link.\n"
# This installation may depend on them, so the commands keep them as they are now.
_KEPT_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--reply-format",
    type=click.Choice(["3.4", "3.1"]),
    help="The HMMER version whose replies hmmpgmd sends. eggNOG-mapper needs 3.1.",
)
@click.option("--force", is_flag=True, help="Replace other programs of the same names.")
def link(folder: Path, reply_format: str | None, force: bool) -> None:
    """Write commands under HMMER's and zounds' names into DIR.

    With DIR first on PATH, a pipeline that calls those programs runs hmmhive instead. The
    commands start this installation of hmmhive, whether or not its environment is active.

    \b
    Examples:
      hmmhive link ~/hive-bin && export PATH=~/hive-bin:$PATH
      hmmhive link ~/emapper-bin --reply-format 3.1
    """
    try:
        foreign = [name for name in NAMES if _is_foreign(folder / name)]
        if foreign and not force:
            raise HmmhiveError(
                f"{folder} already holds {', '.join(foreign)}, not written by this command. "
                "Choose another folder, or add --force to replace them."
            )
        folder.mkdir(parents=True, exist_ok=True)
        for name in NAMES:
            with replace_atomically(folder / name) as file:
                file.write(_script(name, reply_format))
                mode = os.fstat(file.fileno()).st_mode
                os.fchmod(file.fileno(), mode | (mode & 0o444) >> 2)  # who may read may run
    except OSError as error:
        raise HmmhiveError(f"{folder}: cannot write the commands ({error.strerror}).") from error
    click.echo(f"Wrote {', '.join(NAMES)} into {folder}.")
    found = shutil.which(NAMES[0])
    if found is None or not (folder / NAMES[0]).samefile(found):
        click.echo(f'To use them: export PATH={shlex.quote(str(folder.absolute()))}:"$PATH"')


def _is_foreign(path: Path) -> bool:
    if not path.is_file():
        return os.path.lexists(path)
    with open(path, "rb") as file:
        return not file.readline(4096).startswith(b"#!") or file.read(len(_MARK)) != _MARK


def _script(name: str, reply_format: str | None) -> bytes:
    """The program of native/cli/main.cpp is its interpreter, and reads the `#:` lines."""
    start = str(Path(core.__file__).absolute().with_name("_start"))
    variables = {name: os.environ[name] for name in _KEPT_VARIABLES if os.environ.get(name)}
    if reply_format and name.startswith("hmmpgmd"):
        variables["HMMHIVE_REPLY_FORMAT"] = reply_format
    fields = [name, sys.executable, *(f"{key}={value}" for key, value in variables.items())]
    if any("\n" in field for field in (start, *fields)):
        raise HmmhiveError("cannot link an installation that has a line break in its path.")
    # A first line can name no interpreter whose path is long or has spaces.
    direct = len(os.fsencode(start)) < 125 and len(start.split()) == 1
    lines = [f'exec {shlex.quote(start)} "$0" "$@"', *(f"#: {field}" for field in fields), ""]
    opening = os.fsencode(f"#!{start if direct else '/bin/sh'}\n")
    return opening + _MARK + os.fsencode("\n".join(lines))
