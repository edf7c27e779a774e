"""How a search was asked for, which opens HMMER's report and closes its tables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hmmhive.engine.options import OPTIONS, Command, SearchOptions
from hmmhive.native import core


def flags_of(options: SearchOptions) -> dict[str, Any]:
    return {OPTIONS[name].flag: value for name, value in options.changed().items()}


@dataclass(frozen=True)
class Invocation:
    """`flags` maps the flags in use to values, or their text."""

    program: Command
    query_file: str
    target_file: str
    flags: Mapping[str, Any] = field(default_factory=dict)
    command_line: str = ""
    folder: str = ""  # to name instead of the current one

    def native(self) -> core.Invocation:
        names = (self.program, self.query_file, self.target_file, self.command_line, self.folder)
        flags = {flag: os.fsencode(str(value)) for flag, value in self.flags.items()}
        return core.Invocation(list(map(os.fsencode, names)), flags)
