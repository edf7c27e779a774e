"""The flags of hmmsearch, phmmer, hmmscan and jackhmmer, in the order of HMMER 3.4's tables.

The build turns them into a table for native/cli/, so this module must not need the core.
"""

from dataclasses import replace
from typing import Any, get_args

from hmmhive.engine.getopts import CommandLine, Flag, describe, search_flags
from hmmhive.engine.options import OPTIONS, POSITIVE, Between, Command, Range
from hmmhive.errors import OptionError

PROGRAMS = get_args(Command)

_ARGUMENTS = {
    "hmmsearch": "[options] <hmmfile> <seqdb>",
    "phmmer": "[-options] <seqfile> <seqdb>",
    "hmmscan": "[-options] <hmmdb> <seqfile>",
    "jackhmmer": "[-options] <seqfile> <seqdb>",
}

_FRACTION: Range = ("from 0 to 1", lambda x: 0 <= x <= 1)
_COUNT: Range = ("from 0 to 1e9", lambda x: 0 <= x <= 1e9)
_LIMIT: Range = ("at least 0", Between(0, 2**31 - 1))
_WIDTH: Range = ("at least 120", Between(120, 2**31 - 1))

# Each flag's value for a keyword of PyHMMER's Builder.
_WEIGHTING = {"--wpb": "pb", "--wgsc": "gsc", "--wblosum": "blosum", "--wnone": "none"}
_EFFECTIVE = {"--eent": "entropy", "--eentexp": "exp", "--eclust": "clust", "--enone": "none"}
_PRIOR = {"--pnone": None, "--plaplace": "laplace"}
_NUMBERS = ("--fragthresh", "--wid", "--ere", "--esigma", "--eid")

# Flags that exclude each other, and those among them that are on until another is given.
_CHOICES = {(*_WEIGHTING,): ("--wpb",), (*_EFFECTIVE, "--eset"): ("--eent", "--eentexp")}

_NO_MPI = "needs MPI, which hmmhive does not use. Use --cpu, or 'hmmhive batch' for a cluster."
_NO_CUTOFFS = "needs profiles with cutoffs, but the queries are sequences."
_FIXED_COLUMNS = "cannot apply: jackhmmer gives each profile the columns of its query."
_REFUSED: dict[str, dict[str, str]] = {
    "phmmer": dict.fromkeys(("--cut_ga", "--cut_nc", "--cut_tc"), _NO_CUTOFFS),
    "jackhmmer": {
        **dict.fromkeys(("--cut_ga", "--cut_nc", "--cut_tc"), _NO_CUTOFFS),
        **dict.fromkeys(("--fast", "--hand", "--symfrac"), _FIXED_COLUMNS),
        "--wgiven": "cannot apply: hits carry no weights.",
    },
}

_OWN = [
    Flag("-h", help="Show this help."),
    Flag("--help"),
    Flag("-N", int, "Stop after this many rounds.", "5", POSITIVE),
    Flag("-o", str, "Write the report to this file instead of standard output."),
    Flag("-A", str, "Write an alignment of the included hits."),
    Flag("--tblout", str, "Write the table of hits."),
    Flag("--domtblout", str, "Write the table of domains."),
    Flag("--pfamtblout", str, "Write the Pfam-style table."),
    Flag("--chkhmm", str, "Write round N's profiles to <s>-N.hmm."),
    Flag("--chkali", str, "Write round N's alignments to <s>-N.sto."),
    Flag("--acc", help="Prefer accessions to names in the report."),
    Flag("--noali", help="Leave alignments out of the report."),
    Flag("--notextw", help="Do not limit the report's width.", excludes=("--textw",)),
    Flag("--textw", int, "Width of the report.", "120", _WIDTH),
    Flag("--seq_limit", int, "Keep only this many hits of each round.", None, _LIMIT),
    Flag("--fast"),
    Flag("--hand"),
    Flag("--symfrac", float),
    Flag("--fragthresh", float, "A fragment's share of the columns, at most.", "0.5", _FRACTION),
    Flag("--wpb", help="Weight sequences by position (Henikoff); the default."),
    Flag("--wgsc", help="Weight sequences on a tree (Gerstein, Sonnhammer, Chothia)."),
    Flag("--wblosum", help="Weight sequences by clusters, as for BLOSUM."),
    Flag("--wnone", help="Give every sequence the same weight."),
    Flag("--wgiven"),
    Flag("--wid", float, "Identity of a --wblosum cluster.", "0.62", _FRACTION, (), "--wblosum"),
    Flag("--eent", help="Fit the effective sequence number to an entropy; the default."),
    Flag("--eentexp", help="The same, scaling each column's counts by an exponent."),
    Flag("--eclust", help="Count single-linkage clusters instead."),
    Flag("--enone", help="Count sequences instead."),
    Flag("--eset", float, "Set the effective sequence number.", None, _COUNT),
    Flag("--ere", float, "Least relative entropy of a position, in bits.", None, POSITIVE),
    Flag("--esigma", float, "Sigma of the entropy target, in bits.", "45.0", POSITIVE),
    Flag("--eid", float, "Identity of an --eclust cluster.", "0.62", _FRACTION, (), "--eclust"),
    Flag("--pnone", help="Use no prior.", excludes=("--plaplace",)),
    Flag("--plaplace", help="Use Laplace's +1 prior."),
    Flag("--qformat", str, "Format of the queries, instead of recognising it."),
    Flag("--tformat", str, "Format of the targets, instead of recognising it."),
    Flag("--cpu", int, "Threads.", "2", ("at least 0", Between(0)), variable="HMMER_NCPU"),
    Flag("--stall"),
    Flag("--mpi"),
    Flag("--restrictdb_stkey", str, default="0"),
    Flag("--restrictdb_n", int, "", "-1", ("at least 1", lambda n: n >= 1 or n == -1)),
    Flag("--ssifile", str),
    Flag("--strict", help="Stop at a bad record instead of skipping it."),
]

_DISPLAY = "--acc --noali --notextw --textw"
_SCORING = "--popen --pextend --mx --mxfile"
_THRESHOLDS = "-E -T --domE --domT --incE --incT --incdomE --incdomT --cut_ga --cut_nc --cut_tc"
_FILTERS = "--max --F1 --F2 --F3 --nobias"
_BUILDING = (
    "--fast --hand --symfrac --fragthresh --wpb --wgsc --wblosum --wnone --wgiven --wid "
    "--eent --eentexp --eclust --enone --eset --ere --esigma --eid --pnone --plaplace"
)
_CALIBRATION = "--EmL --EmN --EvL --EvN --EfL --EfN --Eft"
_OTHER = "--nonull2 -Z --domZ --seed"
_THREADS = "--cpu --stall --mpi"
_RESTRICTION = "--restrictdb_stkey --restrictdb_n --ssifile"
_TABLES = "--tblout --domtblout --pfamtblout"

# Headings of the help, with their flags. The last holds those that HMMER lacks.
_SECTIONS: dict[str, dict[str, str]] = {
    "hmmsearch": {
        "Basic options": "-h",
        "Output": f"-o -A {_TABLES} {_DISPLAY}",
        "Thresholds": _THRESHOLDS,
        "Filters": _FILTERS,
        "Other options": f"{_OTHER} --tformat {_THREADS} {_RESTRICTION}",
        "Added by hmmhive": "--help --strict --cut-fallback",
    },
    "phmmer": {
        "Basic options": "-h",
        "Output": f"-o -A {_TABLES} {_DISPLAY}",
        "Scoring": _SCORING,
        "Thresholds": _THRESHOLDS,
        "Filters": _FILTERS,
        "Calibration": _CALIBRATION,
        "Other options": f"{_OTHER} --qformat --tformat {_THREADS} {_RESTRICTION}",
        "Added by hmmhive": "--help --strict",
    },
    "hmmscan": {
        "Basic options": "-h",
        "Output": f"-o {_TABLES} {_DISPLAY}",
        "Thresholds": _THRESHOLDS,
        "Filters": _FILTERS,
        "Other options": f"{_OTHER} --qformat {_THREADS}",
        "Added by hmmhive": "--help --strict --cut-fallback",
    },
    "jackhmmer": {
        "Basic options": "-h -N",
        "Output": f"-o -A --tblout --domtblout --chkhmm --chkali {_DISPLAY} --seq_limit",
        "Scoring in the first round": _SCORING,
        "Thresholds": _THRESHOLDS,
        "Filters": _FILTERS,
        "Profiles of later rounds": _BUILDING,
        "Calibration": _CALIBRATION,
        "Other options": f"{_OTHER} --qformat --tformat {_THREADS}",
        "Added by hmmhive": "--help --strict",
    },
}


def flags_of(program: Command) -> dict[str, Flag]:
    known = {flag.name: flag for flag in _OWN + search_flags(OPTIONS, program == "jackhmmer")}
    known |= {name: replace(known[name], excludes=group) for group in _CHOICES for name in group}
    known |= {name: replace(known[name], help="") for name in _REFUSED.get(program, {})}
    if program == "hmmscan":
        known["--cpu"] = replace(known["--cpu"], default="0")
    return {name: known[name] for names in _SECTIONS[program].values() for name in names.split()}


def refuse_inapplicable(program: Command, line: CommandLine) -> None:
    for name, reason in {"--mpi": _NO_MPI, "--stall": _NO_MPI, **_REFUSED.get(program, {})}.items():
        if name in line.values:
            raise OptionError(f"{name} {reason}")


def usage(program: Command) -> str:
    return f"Usage: {program} {_ARGUMENTS[program]}\n"


def help_text(program: Command) -> str:
    """What follows the banner."""
    flags = flags_of(program)
    sections = (
        f"\n{heading}:\n{describe([flags[name] for name in names.split()])}"
        for heading, names in _SECTIONS[program].items()
    )
    return usage(program) + "".join(sections)


def settings_line(program: Command, line: CommandLine) -> str:
    """The command as a table's footer repeats it. HMMER also lists defaults that were replaced."""
    texts = dict(line.texts)
    for group, defaults in _CHOICES.items():
        if texts.keys() & set(group):
            texts |= dict.fromkeys(defaults, "")
    flags = [flag for flag in flags_of(program).values() if flag.name in texts]
    words = [f.name if f.type is bool else f"{f.name} {texts[f.name]}" for f in flags]
    return "".join(f"{word} " for word in (program, *words, *line.arguments))


def building(line: CommandLine) -> dict[str, Any]:
    """Keywords of PyHMMER's Builder for jackhmmer's later rounds."""
    keywords = {name.lstrip("-"): line.values[name] for name in _NUMBERS if name in line.values}
    choices: dict[str, dict[str, Any]] = {
        "weighting": _WEIGHTING,
        "effective_number": {**_EFFECTIVE, "--eset": line.values.get("--eset")},
        "prior_scheme": _PRIOR,
    }
    for keyword, values in choices.items():
        for name in values.keys() & line.values.keys():
            keywords[keyword] = values[name]
    return keywords
