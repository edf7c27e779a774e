"""Turn the text of one request into a search or a command, or into hmmpgmd's error for it."""

import re
from dataclasses import dataclass
from enum import Enum

from hmmhive.daemon.framing import skip_blank
from hmmhive.daemon.option_line import OptionLine, StrayWord, read_option_line
from hmmhive.daemon.status import Refusal, Status
from hmmhive.engine.queries import Query
from hmmhive.errors import InputError, OptionError
from hmmhive.formats.labels import as_text
from hmmhive.formats.profiles import NucleotideProfileError, read_profiles
from hmmhive.formats.sequences import read_fasta
from hmmhive.formats.source import Source
from hmmhive.notices import Notices

_MAX_LABEL_BYTES = 1 << 16  # every alignment of the reply repeats it

_FIRST_LINE = re.compile(rb"[^\r\n]*")
_RECORD = re.compile(rb"(>[ \t]*+[^\s\0][^\r\n\0]*+)([A-Za-z* \t\r\n]*+)(?://\s*+)?")
_PROFILE_FORMAT = re.compile(rb"HMMER(?:3/[a-f]|2\.0)\s")


@dataclass(frozen=True)
class Search:
    query: Query
    line: OptionLine


class Command(Enum):
    SHUTDOWN = "shutdown"
    STATUS = "status"  # ours, for `hmmhive status`


def read_search(text: bytes) -> Search:
    """`text` is as `Framer` cuts it. Raises `Refusal`, looking for faults in hmmpgmd's order."""
    line, end = _first_line(text)
    if not text.startswith(b"@"):
        raise Refusal(Status.BAD_FORMAT, "Missing options string")
    body = text[skip_blank(text, end) :]
    if not body or body.startswith(b"//"):
        raise Refusal(Status.BAD_FORMAT, "Missing search sequence/hmm")
    options = _read_options(line, body.startswith(b">"))
    if not body.startswith((b">", b"HMM")):
        raise Refusal(Status.BAD_FORMAT, "Unknown query sequence/hmm format")
    if body.startswith(b"HMM") and options.hmmdb:
        raise Refusal(Status.INVALID, "A HMM cannot be used to search a hmm database")
    query = _read_sequence(body) if body.startswith(b">") else _read_profile(body)
    if len(query.label) > _MAX_LABEL_BYTES:
        raise Refusal(
            Status.BAD_FORMAT,
            f"The query's name and description are over {_MAX_LABEL_BYTES:,} bytes. Shorten them.",
        )
    return Search(query, options)


def read_command(text: bytes) -> Command:
    """For a request that starts with `!`."""
    word = "".join(_first_line(text)[0].split(maxsplit=1)[:1])
    try:
        return Command(word)
    except ValueError:
        raise Refusal(Status.INVALID, f"Unknown command {word[:100]}\n") from None


def _first_line(text: bytes) -> tuple[str, int]:
    """Without its first character, and where it ends."""
    first_line = _FIRST_LINE.match(text)
    assert first_line  # it matches anything
    return as_text(first_line[0][1:]), first_line.end()


def _read_options(line: str, sequence_query: bool) -> OptionLine:
    try:
        options = read_option_line(line, sequence_query=sequence_query)
    except StrayWord as error:
        raise Refusal(Status.INVALID, str(error)) from error
    except OptionError as error:
        raise Refusal(Status.INVALID, f"Failed to parse options string: {error}") from error
    if not options.seqdb and not options.hmmdb:
        raise Refusal(Status.INVALID, "No search database specified, --seqdb or --hmmdb.")
    return options


def _read_sequence(text: bytes) -> Query:
    """Stricter than a file: digits, gaps and a second record fail, as in hmmpgmd."""
    record = _RECORD.fullmatch(text)
    if record is None:
        raise Refusal(Status.BAD_FORMAT, "Error parsing FASTA sequence")
    letters = record[2].translate(None, b" \t\r\n")
    if not letters:
        raise Refusal(Status.BAD_FORMAT, "Error zero length FASTA sequence")
    quiet = Notices(strict=True, warn=lambda _: None)
    try:
        blocks = list(read_fasta([b"%b\n%b\n" % (record[1], letters)], "query", quiet))
    except InputError as error:
        raise Refusal(Status.BAD_FORMAT, f"Error parsing FASTA sequence: {error}") from error
    [(label, residues)] = (sequence for block in blocks for sequence in block)
    return Query("sequence", len(residues), label, residues)


def _read_profile(text: bytes) -> Query:
    if not _PROFILE_FORMAT.match(text):
        raise Refusal(Status.BAD_FORMAT, "Failed to open query hmm buffer")
    try:
        return Query.from_hmm(next(read_profiles(Source.from_bytes(text + b"//\n", "query"))))
    except InputError as error:
        nucleic = isinstance(error, NucleotideProfileError)
        status = Status.WRONG_ALPHABET if nucleic else Status.BAD_FORMAT
        raise Refusal(status, f"Error reading query hmm: {error}") from error
