"""`hmmhive profile` and `hmmhive align`."""

from contextlib import closing
from itertools import islice

import click

from hmmhive.cli import common, output_options
from hmmhive.cli.input_options import FORMAT_CHOICE
from hmmhive.engine import family
from hmmhive.engine.queries import Query, read_queries
from hmmhive.errors import InputError
from hmmhive.formats.folders import open_inputs
from hmmhive.notices import Notices
from hmmhive.output import paths
from hmmhive.output.alignments import alignment_text
from hmmhive.output.formats import ALIGNMENT_FORMATS

_PATH = click.Path(readable=False)
_output_option = click.option(
    "-o", "--out", default="-", type=_PATH, metavar="FILE", help="[default: standard output]"
)


@click.command()
@click.argument("alignment", type=_PATH)
@_output_option
@click.option("-n", "--name", help="[default: the alignment's name, or else its file's]")
@click.option(
    "--informat",
    type=FORMAT_CHOICE,
    metavar="NAME",
    help="Format of the alignment, if its content does not tell.",
)
@common.quiet_option
def profile(alignment: str, out: str, name: str | None, informat: str | None) -> None:
    """Build the profile of each alignment in a file or folder, as hmmbuild does by default.

    \b
    Examples:
      hmmhive profile family.sto -o family.hmm
      hmmhive profile alignments/ > families.hmm
    """
    if name is not None and name.split() != [name]:
        raise click.UsageError(f"--name must be one word, not {name!r}.")
    common.refuse_overwriting({"-o": out}, [alignment])
    notices, texts = Notices(warn=common.warn), list[bytes]()
    with closing(open_inputs(alignment, notices, informat)) as sources:
        for source in sources:
            if name and source.files > 1:
                raise click.UsageError("--name fits only one alignment. Drop it.")
            texts += family.build(source, notices, name)
    with common.open_output(out) as raw, paths.compressing(raw, out) as file:
        file.writelines(texts)


@click.command()
@click.argument("profile", type=_PATH)
@click.argument("sequences", type=_PATH)
@_output_option
@click.option(
    "--format",
    "--outformat",
    type=click.Choice([*ALIGNMENT_FORMATS, "a2m"], case_sensitive=False),
    help="[default: by the output's extension, else stockholm]",
)
@click.option("--trim", is_flag=True, help="Leave out the ends that do not match the profile.")
@common.strict_option
@common.quiet_option
def align(
    profile: str, sequences: str, out: str, format: str | None, trim: bool, strict: bool
) -> int:
    """Align whole SEQUENCES to one PROFILE, as hmmalign does by default.

    \b
    Examples:
      hmmhive align family.hmm members.fa -o family.sto
      hmmhive align family.hmm members.fa --trim --format afa
    """
    if profile == sequences == "-":
        raise click.UsageError("only one of PROFILE and SEQUENCES can be standard input.")
    common.refuse_overwriting({"-o": out}, [profile, sequences])
    notices = Notices(strict, common.warn)
    models = _read(profile, notices, as_sequences=False, most=2)
    if [model.kind for model in models] != ["profile"]:
        several = models and models[0].kind == "profile"
        raise InputError(
            f"{profile}: holds several profiles. Take one out with 'hmmhive db fetch'."
            if several
            else f"{profile}: holds no profile. Give the profile first, then the sequences."
        )
    rows = _read(sequences, notices, as_sequences=True)
    if not rows or any(row.kind == "profile" for row in rows):
        raise InputError(f"{sequences}: holds no sequences to align.")
    format = format or output_options.alignment_format(out)
    text = alignment_text(family.align(models[0], rows, trim), format)
    with common.open_output(out) as raw, paths.compressing(raw, out) as file:
        file.write(text)
    return common.exit_status(notices)


def _read(path: str, notices: Notices, as_sequences: bool, most: int | None = None) -> list[Query]:
    with closing(open_inputs(path, notices)) as sources:
        queries = (q for source in sources for q in read_queries(source, notices, as_sequences))
        return list(islice(queries, most))
