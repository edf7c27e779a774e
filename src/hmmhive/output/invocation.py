"""The comment lines that open HMMER's report and close its tables."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hmmhive import __version__
from hmmhive.engine.request import Program

HMMER_VERSION = "3.4"
_RELEASE = f"{HMMER_VERSION} (Aug 2023)"
_RULE = "#" + " -" * 36 + "\n"

_PURPOSE = {
    "hmmsearch": "search profile(s) against a sequence database",
    "phmmer": "search a protein sequence against a protein database",
    "hmmscan": "search sequence(s) against a profile database",
}

# Flag, caption and the format of its value, in the order that HMMER prints them.
_SETTINGS = [
    ("-o", "output directed to file", "{}"),
    ("-A", "MSA of hits saved to file", "{}"),
    ("--tblout", "per-seq hits tabular output", "{}"),
    ("--domtblout", "per-dom hits tabular output", "{}"),
    ("--pfamtblout", "pfam-style tabular hit output", "{}"),
    ("--acc", "prefer accessions over names", "yes"),
    ("--noali", "show alignments in output", "no"),
    ("--notextw", "max ASCII text line length", "unlimited"),
    ("--textw", "max ASCII text line length", "{}"),
    ("--popen", "gap open probability", "{:f}"),
    ("--pextend", "gap extend probability", "{:f}"),
    ("--mx", "subst score matrix (built-in)", "{}"),
    ("--mxfile", "subst score matrix (file)", "{}"),
    ("-E", "sequence reporting threshold", "E-value <= {:g}"),
    ("-T", "sequence reporting threshold", "score >= {:g}"),
    ("--domE", "domain reporting threshold", "E-value <= {:g}"),
    ("--domT", "domain reporting threshold", "score >= {:g}"),
    ("--incE", "sequence inclusion threshold", "E-value <= {:g}"),
    ("--incT", "sequence inclusion threshold", "score >= {:g}"),
    ("--incdomE", "domain inclusion threshold", "E-value <= {:g}"),
    ("--incdomT", "domain inclusion threshold", "score >= {:g}"),
    ("--cut_ga", "model-specific thresholding", "GA cutoffs"),
    ("--cut_nc", "model-specific thresholding", "NC cutoffs"),
    ("--cut_tc", "model-specific thresholding", "TC cutoffs"),
    ("--max", "Max sensitivity mode", "on [all heuristic filters off]"),
    ("--F1", "MSV filter P threshold", "<= {:g}"),
    ("--F2", "Vit filter P threshold", "<= {:g}"),
    ("--F3", "Fwd filter P threshold", "<= {:g}"),
    ("--nobias", "biased composition HMM filter", "off"),
    ("--nonull2", "null2 bias corrections", "off"),
    ("--EmL", "seq length, MSV Gumbel mu fit", "{}"),
    ("--EmN", "seq number, MSV Gumbel mu fit", "{}"),
    ("--EvL", "seq length, Vit Gumbel mu fit", "{}"),
    ("--EvN", "seq number, Vit Gumbel mu fit", "{}"),
    ("--EfL", "seq length, Fwd exp tau fit", "{}"),
    ("--EfN", "seq number, Fwd exp tau fit", "{}"),
    ("--Eft", "tail mass for Fwd exp tau fit", "{:f}"),
    ("-Z", "sequence search space set to", "{:.0f}"),
    ("--domZ", "domain search space set to", "{:.0f}"),
    ("--seed", "random number seed set to", "{}"),
    ("--cpu", "number of worker threads", "{}"),
]


@dataclass(frozen=True)
class Invocation:
    """How a search was asked for. `flags` maps the flags in use to their values."""

    program: Program
    query_file: str
    target_file: str
    flags: Mapping[str, Any] = field(default_factory=dict)
    command_line: str = ""

    def report_header(self) -> bytes:
        scan = self.program == "hmmscan"
        query = "query HMM file" if self.program == "hmmsearch" else "query sequence file"
        target = "target HMM database" if scan else "target sequence database"
        settings = [(query, self.query_file), (target, self.target_file)]
        settings += [self._setting(*entry) for entry in _SETTINGS if entry[0] in self.flags]
        return os.fsencode(
            f"# {self.program} :: {_PURPOSE[self.program]}\n"
            f"# HMMER {_RELEASE}; http://hmmer.org/\n"
            "# Copyright (C) 2023 Howard Hughes Medical Institute.\n"
            "# Freely distributed under the BSD open source license.\n"
            f"# Searched by hmmhive {__version__}\n"
            + _RULE
            + "".join(f"# {caption + ':':<33}{value}\n" for caption, value in settings)
            + _RULE
            + "\n"
        )

    def table_footer(self, kind: str) -> bytes:
        scan = self.program == "hmmscan" and kind != "pfamtblout"  # as hmmscan labels it
        fields = {
            "Program": self.program,
            "Version": _RELEASE,
            "Pipeline mode": "SCAN" if scan else "SEARCH",
            "Query file": self.query_file,
            "Target file": self.target_file,
            "Option settings": self.command_line,
            "Current dir": os.getcwd(),
            "Date": time.ctime(),
        }
        lines = "".join(f"# {caption + ':':<17}{value}\n" for caption, value in fields.items())
        return os.fsencode(f"#\n{lines}# [ok]\n")

    def _setting(self, flag: str, caption: str, template: str) -> tuple[str, str]:
        value = self.flags[flag]
        if flag == "--seed" and value == 0:
            return "random number seed", "one-time arbitrary"
        if flag == "-A" and self.program == "hmmsearch":
            return "MSA of all hits saved to file", value
        if self.program == "hmmscan" and flag == "--cpu":
            return "multithread parallelization", f"{value} workers" if value else "off"
        if self.program == "hmmscan" and caption.endswith(" threshold"):
            caption = caption.replace("sequence", "profile")
        return caption, template.format(value)
