"""The comment lines that open HMMER's report and close its tables."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from hmmhive import __version__
from hmmhive.engine.msa import HMMER_VERSION

Command = Literal["hmmsearch", "phmmer", "hmmscan", "jackhmmer"]

_RELEASE = f"{HMMER_VERSION} (Aug 2023)"
_RULE = "#" + " -" * 36 + "\n"

_PURPOSE = {
    "hmmsearch": "search profile(s) against a sequence database",
    "phmmer": "search a protein sequence against a protein database",
    "hmmscan": "search sequence(s) against a profile database",
    "jackhmmer": "iteratively search a protein sequence against a protein database",
}

# Each flag's caption and the format of its value, in the order that HMMER prints them.
_SETTINGS = {
    "queries": ("query sequence file", "%s"),
    "targets": ("target sequence database", "%s"),
    "-N": ("maximum iterations set to", "%d"),
    "-o": ("output directed to file", "%s"),
    "-A": ("MSA of hits saved to file", "%s"),
    "--tblout": ("per-seq hits tabular output", "%s"),
    "--domtblout": ("per-dom hits tabular output", "%s"),
    "--pfamtblout": ("pfam-style tabular hit output", "%s"),
    "--chkhmm": ("HMM checkpoint files output", "%s-<i>.hmm"),
    "--chkali": ("MSA checkpoint files output", "%s-<i>.sto"),
    "--acc": ("prefer accessions over names", "yes"),
    "--noali": ("show alignments in output", "no"),
    "--notextw": ("max ASCII text line length", "unlimited"),
    "--textw": ("max ASCII text line length", "%d"),
    "--popen": ("gap open probability", "%f"),
    "--pextend": ("gap extend probability", "%f"),
    "--mx": ("subst score matrix (built-in)", "%s"),
    "--mxfile": ("subst score matrix (file)", "%s"),
    "-E": ("sequence reporting threshold", "E-value <= %g"),
    "-T": ("sequence reporting threshold", "score >= %g"),
    "--domE": ("domain reporting threshold", "E-value <= %g"),
    "--domT": ("domain reporting threshold", "score >= %g"),
    "--incE": ("sequence inclusion threshold", "E-value <= %g"),
    "--incT": ("sequence inclusion threshold", "score >= %g"),
    "--incdomE": ("domain inclusion threshold", "E-value <= %g"),
    "--incdomT": ("domain inclusion threshold", "score >= %g"),
    "--cut_ga": ("model-specific thresholding", "GA cutoffs"),
    "--cut_nc": ("model-specific thresholding", "NC cutoffs"),
    "--cut_tc": ("model-specific thresholding", "TC cutoffs"),
    "--max": ("Max sensitivity mode", "on [all heuristic filters off]"),
    "--F1": ("MSV filter P threshold", "<= %g"),
    "--F2": ("Vit filter P threshold", "<= %g"),
    "--F3": ("Fwd filter P threshold", "<= %g"),
    "--nobias": ("biased composition HMM filter", "off"),
    "--restrictdb_stkey": ("Restrict db to start at seq key", "%s"),
    "--restrictdb_n": ("Restrict db to # target seqs", "%d"),
    "--ssifile": ("Override ssi file to", "%s"),
    "--fragthresh": ("define fragments if <= x*alen", "%.3f"),
    "--wgsc": ("relative weighting scheme", "G/S/C"),
    "--wblosum": ("relative weighting scheme", "BLOSUM filter"),
    "--wnone": ("relative weighting scheme", "none"),
    "--wid": ("frac id cutoff for BLOSUM wgts", "%f"),
    "--eclust": ("effective seq number scheme", "single linkage clusters"),
    "--enone": ("effective seq number scheme", "none"),
    "--eset": ("effective seq number", "set to %f"),
    "--ere": ("minimum rel entropy target", "%f bits"),
    "--esigma": ("entropy target sigma parameter", "%f bits"),
    "--eid": ("frac id cutoff for --eclust", "%f"),
    "--pnone": ("prior scheme", "none"),
    "--plaplace": ("prior scheme", "Laplace +1"),
    "--nonull2": ("null2 bias corrections", "off"),
    "--EmL": ("seq length, MSV Gumbel mu fit", "%d"),
    "--EmN": ("seq number, MSV Gumbel mu fit", "%d"),
    "--EvL": ("seq length, Vit Gumbel mu fit", "%d"),
    "--EvN": ("seq number, Vit Gumbel mu fit", "%d"),
    "--EfL": ("seq length, Fwd exp tau fit", "%d"),
    "--EfN": ("seq number, Fwd exp tau fit", "%d"),
    "--Eft": ("tail mass for Fwd exp tau fit", "%f"),
    "-Z": ("sequence search space set to", "%.0f"),
    "--domZ": ("domain search space set to", "%.0f"),
    "--seed": ("random number seed set to", "%d"),
    "--qformat": ("query <seqfile> format asserted", "%s"),
    "--tformat": ("target <seqdb> format asserted", "%s"),
    "--cpu": ("number of worker threads", "%d"),
}
# Where a program words a line its own way, slips included.
_OWN_SETTINGS: dict[str, dict[str, tuple[str, str]]] = {
    "hmmsearch": {
        "queries": ("query HMM file", "%s"),
        "-A": ("MSA of all hits saved to file", "%s"),
        "--tformat": ("targ <seqfile> format asserted", "%s"),
    },
    "hmmscan": {
        "targets": ("target HMM database", "%s"),
        "-E": ("profile reporting threshold", "E-value <= %g"),
        "-T": ("profile reporting threshold", "score >= %g"),
        "--incE": ("profile inclusion threshold", "E-value <= %g"),
        "--incT": ("profile inclusion threshold", "score >= %g"),
        "--qformat": ("input seqfile format asserted", "%s"),
        "--cpu": ("multithread parallelization", "%d workers"),
    },
    "jackhmmer": {
        "-T": ("sequence reporting threshold", "score <= %g"),
        "--domT": ("domain reporting threshold", "score <= %g"),
    },
}


def banner(program: Command) -> str:
    """Pipelines read HMMER's version from its second line."""
    return (
        f"# {program} :: {_PURPOSE[program]}\n"
        f"# HMMER {_RELEASE}; http://hmmer.org/\n"
        "# Copyright (C) 2023 Howard Hughes Medical Institute.\n"
        "# Freely distributed under the BSD open source license.\n"
        f"# Searched by hmmhive {__version__}\n{_RULE}"
    )


@dataclass(frozen=True)
class Invocation:
    """How a search was asked for. `flags` maps the flags in use to values, or their text."""

    program: Command
    query_file: str
    target_file: str
    flags: Mapping[str, Any] = field(default_factory=dict)
    command_line: str = ""

    def report_header(self) -> bytes:
        lines = "".join(
            f"# {caption + ':':<{30 if value.startswith('<= ') else 33}}{value}\n"
            for caption, value in self._settings()
        )
        return os.fsencode(f"{banner(self.program)}{lines}{_RULE}\n")

    def table_footer(self, kind: str) -> bytes:
        scan = self.program == "hmmscan" and kind != "pfamtblout"  # as hmmscan labels it
        fields = {
            "Program": self.program,
            "Version": _RELEASE,
            "Pipeline mode": "SCAN" if scan else "SEARCH",
            "Query file": self.query_file,
            "Target file": self.target_file,
            "Option settings": self.command_line,
            "Current dir": _current_folder(),
            "Date": time.ctime(),
        }
        lines = "".join(f"# {caption + ':':<17}{value}\n" for caption, value in fields.items())
        return os.fsencode(f"#\n{lines}# [ok]\n")

    def _settings(self) -> Iterator[tuple[str, str]]:
        values = {**self.flags, "queries": self.query_file, "targets": self.target_file}
        wording = _SETTINGS | _OWN_SETTINGS.get(self.program, {})
        order = list(wording)
        if self.program == "jackhmmer":
            order.remove("--nonull2")
            order.insert(order.index("-Z"), "--nonull2")
        for flag in filter(values.__contains__, order):
            (caption, template), value = wording[flag], values[flag]
            if flag == "--seed" and not int(value):
                yield "random number seed", "one-time arbitrary"
            if flag == "--cpu" and self.program == "hmmscan" and not int(value):
                yield caption, "off"
            elif "%" in template:
                yield caption, template % (value if "%s" in template else float(value))
            else:
                yield caption, template


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # it was removed during the search
        return "[unknown]"
