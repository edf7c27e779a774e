"""The flags that choose an output's format, file and columns."""

from collections.abc import Callable, Iterable, Sequence

import click

from hmmhive.errors import OptionError
from hmmhive.output import paths, tables
from hmmhive.output.formats import ALIGNMENT_FORMATS, DATA_FORMATS, FORMATS, ROW_FORMATS

out_option = click.option(
    "--out",
    type=click.Path(readable=False),
    metavar="FILE",
    multiple=True,
    help="Write the format and compression that the extension names, such as .tsv.gz, .csv or "
    ".parquet. May be repeated.",
)
columns_option = click.option(
    "--columns",
    metavar="NAME,...",
    help="The columns of TSV, CSV and Parquet, in order. 'default' and 'all' stand for several.",
)


def out_files(given: Sequence[str], format: str | None) -> list[tuple[str, str]]:
    """The format and path of each --out."""
    outputs = []
    for path in given:
        if path in ("-", "/dev/stdout"):
            raise click.UsageError("--out takes a file. For standard output, use --format alone.")
        outputs.append((paths.required_format(path, format, "add --format"), path))
    return outputs


def alignment_format(path: str) -> str:
    """For -A: Stockholm, unless the extension names another alignment."""
    format = paths.format_of(path, aligned=True)
    return format if format in ALIGNMENT_FORMATS else "stockholm"


def columns_of(given: str | None, formats: Iterable[str]) -> tuple[str, ...]:
    if given is not None and not set(formats) & set(ROW_FORMATS):
        raise click.UsageError("--columns needs TSV, CSV or Parquet. Add --format tsv, or --out.")
    try:
        return tables.chosen_columns(given)
    except OptionError as error:
        raise OptionError(f"--columns: {error}") from error


def warn_of_names(outputs: Iterable[tuple[str, str]], warn: Callable[[str], None]) -> None:
    """Of each file that will not hold the table which its name promises."""
    for kind, path in outputs:
        named = paths.format_of(path)
        fits = named == kind or (kind == "matrix" and named in ("tsv", "csv"))
        if fits or named not in DATA_FORMATS:
            continue
        if kind == "-o":
            warn(f"-o writes HMMER's report, whatever the name. For {named}, use --out {path}.")
        elif kind in FORMATS:
            warn(f"--format applies to --out, so {path} will hold {kind}. For {named}, drop it.")
