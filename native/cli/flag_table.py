"""Write the flags of small calls as C++, from their one declaration. The build runs this."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "src"))

from hmmhive.cli.compat import hmmer_flags
from hmmhive.engine.getopts import Flag, search_flags
from hmmhive.engine.options import ANY, OPTIONS, Between, SearchOptions, excluded_by

# Of the flags with text or without a search option, those that native/cli/ acts on.
KNOWN = (
    "-h -o --tblout --domtblout --pfamtblout --acc --noali --notextw --textw --qformat --tformat "
    "--cpu --strict --seq_limit --format -A"
)
SEARCH = [
    *search_flags(OPTIONS),
    *(Flag(name, str) for name in ("--format", "-A", "--tblout", "--domtblout", "--pfamtblout")),
    Flag("--cpu", int, default="4096", range=("", Between(0, 4096))),  # at most every core
]
OPTION_OF = {option.flag: option for option in OPTIONS.values()}


def literal(value: str | float) -> str:
    return json.dumps(value).replace("Infinity", "HUGE_VAL")


def row(*values: str | float) -> str:
    return f"{{{', '.join(map(literal, values))}}},"


def flag_rows(program: str, flags: Iterable[Flag]) -> list[str]:
    rows = []
    for flag in flags:
        option = OPTION_OF.get(flag.name)
        range = (option or flag).range
        bounds = Between() if range is ANY else range[1]
        plain = option and option.type is not str and option.name != "cut_fallback"
        if not ((plain and flag.help) or flag.name in KNOWN.split()) or type(bounds) is not Between:
            continue
        excludes = [OPTIONS[n].flag for n in excluded_by(option.name)] if option else flag.excludes
        rows.append(
            f"{{{literal(program)}, {literal(flag.name)}, '{flag.type.__name__[0]}', "
            + row(
                option.name if option else "",
                flag.default or "",
                flag.variable or "",
                bounds.low,
                bounds.high,
                f" {' '.join(excludes)} ",
            )[1:]
        )
    return rows


defaults = SearchOptions()
lines = [
    "constexpr Flag kFlags[] = {",
    *(
        line
        for p in hmmer_flags.PROGRAMS
        for line in flag_rows(p, hmmer_flags.flags_of(p).values())
    ),
    *flag_rows("search", SEARCH),
    "};\nconstexpr std::pair<const char*, const char*> kHelp[] = {",
    *(row(program, hmmer_flags.help_text(program)) for program in hmmer_flags.PROGRAMS),
    "};\nconstexpr std::pair<const char*, double> kDefaults[] = {",
    *(row(name, value) for name, value in defaults.numbers.items()),
    f"}};\nconstexpr char kDefaultMatrix[] = {literal(defaults.mx)};\n",
]
Path(sys.argv[1]).write_text("\n".join(lines))
