"""Write the flags of HMMER's programs as C++, from their one declaration. The build runs this."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "src"))

from hmmhive.cli.compat import hmmer_flags
from hmmhive.engine.options import ANY, OPTIONS, Between, SearchOptions, excluded_by

# Of the flags with text or without a search option, those that native/cli/main.cpp acts on.
KNOWN = (
    "-h -o --tblout --domtblout --pfamtblout --acc --noali --notextw --textw --qformat --tformat "
    "--cpu --strict --seq_limit"
)
OPTION_OF = {option.flag: option for option in OPTIONS.values()}


def literal(value: str | float) -> str:
    return json.dumps(value).replace("Infinity", "HUGE_VAL")


def row(*values: str | float) -> str:
    return f"{{{', '.join(map(literal, values))}}},"


def flag_rows(program: hmmer_flags.Command) -> list[str]:
    rows = []
    for flag in hmmer_flags.flags_of(program).values():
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
    *(line for program in hmmer_flags.PROGRAMS for line in flag_rows(program)),
    "};\nconstexpr std::pair<const char*, const char*> kHelp[] = {",
    *(row(program, hmmer_flags.help_text(program)) for program in hmmer_flags.PROGRAMS),
    "};\nconstexpr std::pair<const char*, double> kDefaults[] = {",
    *(row(name, value) for name, value in defaults.numbers.items()),
    f"}};\nconstexpr char kDefaultMatrix[] = {literal(defaults.mx)};\n",
]
Path(sys.argv[1]).write_text("\n".join(lines))
