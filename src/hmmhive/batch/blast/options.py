"""BLAST's options as a dict of flags, from a line for BLAST+ or for the old blastall."""

import re
import shlex
from collections import deque
from collections.abc import Callable, Iterator

from hmmhive.errors import OptionError

Flags = dict[str, str]  # a switch has the value ""

_FLAG = re.compile(r"--?[A-Za-z]")
_OURS = "the batch sets it"
_REFUSED = {
    **dict.fromkeys(("-query", "-db", "-out", "-subject", "-subject_loc", "-in_pssm"), _OURS),
    **dict.fromkeys(("-h", "-help", "-xmlhelp", "-version", "-dryrun"), "it runs no search"),
    **dict.fromkeys(("-import_search_strategy", "-export_search_strategy"), _OURS),
    "-remote": "NCBI's servers are not for batches",
}
_REPORT_ONLY = ("-outfmt", "-html")

_RENAMED = {
    "e": "-evalue", "M": "-matrix", "W": "-word_size", "a": "-num_threads",
    "b": "-num_alignments", "v": "-num_descriptions", "G": "-gapopen", "E": "-gapextend",
    "q": "-penalty", "r": "-reward", "Q": "-query_gencode", "D": "-db_gencode", "z": "-dbsize",
    "Y": "-searchsp", "X": "-xdrop_gap", "Z": "-xdrop_gap_final", "y": "-xdrop_ungap",
    "A": "-window_size", "K": "-culling_limit", "C": "-comp_based_stats", "f": "-threshold",
    "l": "-gilist", "t": "-max_intron_length",
}  # fmt: skip
_SWITCHES = {
    "U": "-lcase_masking", "I": "-show_gis", "T": "-html", "J": "-parse_deflines",
    "s": "-use_sw_tback",
}  # fmt: skip
# Values by which blastall meant "the default", and which BLAST+ refuses or takes literally.
_MEANS_DEFAULT = {"G": "-1", "E": "-1", **dict.fromkeys("WzYXZyAKft", "0")}
# blastall ignored an option that did not apply to the program; BLAST+ refuses it.
_PROTEIN_SCORING = ("blastp", "blastx", "tblastn", "tblastx")
_GAPPED = ("blastp", "blastn", "blastx", "tblastn")
_APPLIES_TO = {
    **dict.fromkeys("qr", ("blastn",)),
    **dict.fromkeys("Mf", _PROTEIN_SCORING),
    **dict.fromkeys("GEXZg", _GAPPED),
    **dict.fromkeys("Cs", ("blastp", "blastx", "tblastn")),
    "Q": ("blastx", "tblastx"),
    "D": ("tblastn", "tblastx"),
    "S": ("blastn", "blastx", "tblastx"),
    "t": ("blastx", "tblastn", "tblastx"),
    "n": ("blastn",),
}
_CHOICES = {
    "S": ("-strand", {"1": "plus", "2": "minus", "3": "both"}),
    "m": ("-outfmt", {**{n: n for n in "01234"}, "7": "5", "8": "6", "9": "7"}),
}


def parse_options(line: str, raw: bool) -> Flags:
    """From BLAST+'s options. BLAST itself checks their names and values."""
    flags: Flags = {}
    words = deque(_split(line))
    while words:
        flag, attached, value = words.popleft().partition("=")
        if not _FLAG.match(flag):
            raise OptionError(
                f"BLAST options: expected a flag such as -evalue, but found {flag!r}. "
                "Put quotes around a value that has spaces."
            )
        if not attached and words and not _FLAG.match(words[0]):
            value = words.popleft()
        if flag in flags:
            raise OptionError(f"BLAST options: {flag} is given twice. Drop one.")
        if flag in _REFUSED:
            raise OptionError(f"BLAST options: {flag} cannot be used; {_REFUSED[flag]}. Drop it.")
        if flag in _REPORT_ONLY and not raw:
            raise OptionError(
                f"BLAST options: {flag} has no effect on stored records. "
                "Drop it, and choose a format with 'hmmhive batch export'."
            )
        flags[flag] = value
    return flags


def translate_blastall(line: str, program: str, raw: bool, warn: Callable[[str], None]) -> Flags:
    """From blastall's options, with its defaults. BLAST+'s own may stand among them."""
    flags: Flags = {"-task": "blastn"} if program == "blastn" else {}
    if program == "blastp":
        flags["-seg"] = "yes"
    modern: list[str] = []
    for letter, value in _blastall_options(deque(_split(line)), modern):
        if program not in _APPLIES_TO.get(letter, (program,)):
            continue
        if letter in _RENAMED:
            if not re.fullmatch(rf"{_MEANS_DEFAULT.get(letter, '(?!)')}(\.0*)?", value):
                flags[_RENAMED[letter]] = _modern_value(letter, value, warn)
        elif letter in _SWITCHES:
            flags |= {_SWITCHES[letter]: ""} if _is_true(letter, value) else {}
        elif letter in _CHOICES:
            flag, choices = _CHOICES[letter]
            if value not in choices:
                raise OptionError(f"blastall's -{letter} must be one of {', '.join(choices)}.")
            flags[flag] = choices[value]
        elif letter == "F":
            flags |= _masking(value, program)
        elif letter == "g":
            flags |= {} if _is_true(letter, value) else {"-ungapped": ""}
        elif letter == "n":
            flags["-task"] = "megablast" if _is_true(letter, value) else "blastn"
        elif letter == "P":
            flags |= {"-window_size": "0"} if value == "1" else {}
        elif letter == "L":
            flags["-query_loc"] = "-".join(re.split(r"[ ,;]+", value))
        else:
            cause = "the batch sets it" if letter in "pdio" else "BLAST+ has nothing like it"
            raise OptionError(f"blastall's -{letter} cannot be used; {cause}. Drop it.")
    flags |= parse_options(shlex.join(modern), raw=True)
    if "-ungapped" in flags and program != "blastn":
        flags.setdefault("-comp_based_stats", "F")  # BLAST+ refuses the two together
    if not raw:
        if flags.get("-num_alignments") == "0":  # a summary alone, which a table cannot give
            flags["-num_alignments"] = flags.get("-num_descriptions", "500")
        for flag in (*_REPORT_ONLY, "-num_descriptions"):
            flags.pop(flag, None)
    return flags


def as_words(flags: Flags) -> list[str]:
    return [word for pair in flags.items() for word in pair if word]


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise OptionError(f"BLAST options {line!r}: {str(error).lower()}.") from None


def _blastall_options(words: deque[str], modern: list[str]) -> Iterator[tuple[str, str]]:
    """Each letter with its value, which may be attached. BLAST+'s options go to `modern`."""
    while words:
        word = words.popleft()
        if not re.match("-[A-Za-z]", word):
            raise OptionError(f"BLAST options: expected a flag such as -e, but found {word!r}.")
        following = [words.popleft()] if words and not _FLAG.match(words[0]) else []
        if re.match("-[a-z][a-z_]{2}", word):
            modern += [word, *following]
            continue
        values = [word[2:].removeprefix("="), *following] if word[2:] else following
        if not values and word[1] in (*_SWITCHES, "g", "n"):
            values = ["T"]
        if len(values) != 1:
            raise OptionError(f"blastall's {word[:2]} takes one value, but has {len(values)}.")
        yield word[1], values[0]


def _modern_value(letter: str, value: str, warn: Callable[[str], None]) -> str:
    if letter == "e" and (cut := re.fullmatch(r"([\d.]+)[eE][-+]?", value)):
        warn(f"the BLAST option '-e {value}' lacks its exponent. BLAST reads it as {cut[1]}.")
        return cut[1]
    if letter in "zY":  # blastall took 5e8; BLAST+ wants the digits
        try:
            return str(int(float(value)))
        except (ValueError, OverflowError):
            raise OptionError(f"blastall's -{letter} takes a number, not {value!r}.") from None
    return value


def _is_true(letter: str, value: str) -> bool:
    if value.upper() not in ("T", "F", "TRUE", "FALSE"):
        raise OptionError(f"blastall's -{letter} takes T or F, not {value!r}.")
    return value[0] in "Tt"


def _masking(value: str, program: str) -> Flags:
    """blastall's -F: T or F, or an optional `m` and a filter with its three numbers."""
    flag = "-dust" if program == "blastn" else "-seg"
    if value.upper() in ("T", "F", "TRUE", "FALSE"):
        return {flag: "yes" if value[0] in "Tt" else "no"}
    found = re.fullmatch(r"(m)?[ ;]*(?:([LSDT])((?: [\d.]+){3})?)?[ ;]*", value)
    if not found or not value:
        raise OptionError(
            f"blastall's -F {value!r} has no translation. Use T, F, 'm S', 'm D' or 'm L', "
            "or give BLAST+'s own options, such as -seg."
        )
    flags = {"-soft_masking": "true"} if found[1] else {}
    return flags | {flag: (found[3] or "yes").strip() if found[2] else "no"}
