"""Read profile HMMs, and build them from alignments as hmmbuild does."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_128

from hmmhive.errors import InputError
from hmmhive.formats import pressed
from hmmhive.formats.alignments import LIBRARY_ERRORS, amino, read_alignments, warn_if_nucleotides
from hmmhive.formats.labels import as_text, label_of, split_label
from hmmhive.formats.source import Path, Source, open_source
from hmmhive.native import core
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from pyhmmer import easel, plan7

    HMM = plan7.HMM[Any]
else:
    HMM = Any  # PyHMMER takes longer to import than a small search takes

_COMMENTS = re.compile(rb"(?:[#;].*\s*)*+")
_ONCE_EACH = (b"\nHMMER", b"\nNAME ")
_MODEL_START = re.compile(rb"\n[ \t]*HMM[ \t\n#]")
_NEED_ALPHABET = {b"GA", b"TC", b"NC", b"NULE"}
_DECIMAL_COMMA = re.compile(rb"\d,\d")
_COMPRESSION_SUFFIX = re.compile(r"\.(?:gz|bz2|xz|zst)\Z")


class NucleotideProfileError(InputError):
    """A valid profile, but of DNA or RNA."""


def open_profiles(path: Path, notices: Notices, any_alphabet: bool = False) -> Iterator[HMM]:
    """Every profile of a file, which may exist only in its pressed form."""
    with open_source(pressed.file_to_read(path)) as source:
        if source.content == "empty":
            notices.warn(f"{source.name}: the file is empty.")
        elif not source.holds_profiles and source.content != "alignment":
            raise InputError(f"{source.name}: is not a file of profiles or alignments.")
        yield from read_and_check(source, notices, any_alphabet)


def read_and_check(source: Source, notices: Notices, any_alphabet: bool = False) -> Iterator[HMM]:
    """As `read_profiles`; at the end, they are compared with any pressed files beside them."""
    count, digest = 0, xxh3_128()
    for hmm in read_profiles(source, any_alphabet, notices):
        count += 1
        digest.update(to_binary(hmm))
        yield hmm
    if source.path:
        pressed.check(source.path, count, digest.digest, notices)


def read_profiles(
    source: Source, any_alphabet: bool = False, notices: Notices | None = None
) -> Iterator[HMM]:
    """Every profile of a file of profiles or of alignments."""
    if source.content == "alignment":
        yield from build_profiles(source, None, notices or Notices())
    elif source.content == "binary profiles":
        for number, data in enumerate(pressed.split_binary(source), 1):
            yield _parse(data, f"{source.name}, profile {number}", any_alphabet)
    else:
        yield from parse_records(source, source.records("profile"), any_alphabet)


def parse_records(
    source: Source, records: Iterable[tuple[int, bytes]], any_alphabet: bool = False
) -> Iterator[HMM]:
    for line, text in records:
        regular = core.profile_to_binary(text)
        if not regular and any((b"\n" + text).count(tag) > 1 for tag in _ONCE_EACH):
            raise source.truncated("profile", line)
        where = f"{source.name}, profile at line {line}"
        yield _parse(regular or _checked_text(text, where), where, any_alphabet)


def build_profiles(source: Source, format: str | None, notices: Notices) -> Iterator[HMM]:
    return (_parse(*built) for built in profile_texts(source, format, notices))


def profile_texts(
    source: Source, format: str | None, notices: Notices, name: str | None = None
) -> Iterator[tuple[bytes, str]]:
    """What hmmbuild writes for each alignment, and where that stands.

    An alignment without a name takes its file's. `name` overrides both.
    """
    stem = PurePath(_COMPRESSION_SUFFIX.sub("", source.name)).stem
    fallback = as_text(os.fsencode("_".join(stem.split())))
    for line, msa in read_alignments(source, format, notices):
        where = f"{source.name}, alignment at line {line}"
        if name:
            msa.name = name
        yield _profile_text(msa, fallback, where, notices), where


def to_binary(hmm: HMM) -> bytes:
    """HMMER's binary format, which loses no precision."""
    file = io.BytesIO()
    hmm.write(file, binary=True)
    return file.getvalue()


def to_text(hmm: HMM) -> bytes:
    hmm.write(file := io.BytesIO())
    return file.getvalue()


def from_binary(data: bytes) -> HMM:
    return _parse(data, "profile")


def cutoffs_of(hmm: HMM) -> list[str]:
    """The options among cut_ga, cut_tc and cut_nc that this profile supports."""
    cutoffs = hmm.cutoffs
    pairs = {"cut_ga": cutoffs.gathering, "cut_tc": cutoffs.trusted, "cut_nc": cutoffs.noise}
    return [option for option, pair in pairs.items() if pair is not None]


def require_searchable(hmm: HMM, where: str, any_alphabet: bool = False) -> None:
    name = as_text(split_label(label_of(hmm))[0])
    if not any_alphabet and not hmm.alphabet.is_amino():
        raise NucleotideProfileError(
            f"{where}: {name} is a nucleotide profile; this search is for protein."
        )
    if hmm.evalue_parameters.m_lambda is None:  # PyHMMER 0.12.3 cannot read m_mu
        raise InputError(
            f"{where}: profile {name} has no E-value parameters (STATS lines). "
            "Build it again with hmmbuild."
        )


def build_profile(msa: "easel.DigitalMSA[Any]", name: str, where: str, notices: Notices) -> HMM:
    """What `hmmbuild` writes: the text format rounds the parameters, and so must we.

    `name` is given to an alignment that has none.
    """
    return _parse(_profile_text(msa, name, where, notices), where)


def _profile_text(msa: "easel.DigitalMSA[Any]", name: str, where: str, notices: Notices) -> bytes:
    from pyhmmer import plan7

    if not split_label(label_of(msa))[0]:
        msa.name = name or "alignment"
    try:
        hmm, _, _ = plan7.Builder(amino()).build_msa(msa, plan7.Background(amino()))
    except LIBRARY_ERRORS as error:
        reason = error.object if isinstance(error, UnicodeDecodeError) else str(error).encode()
        cause = " ".join(as_text(reason).split()).removeprefix("Could not build HMM: ")
        if "eslENORESULT" in cause:
            cause = "every column is mostly gaps"
        raise InputError(f"{where}: no profile can be built ({cause}).") from error
    warn_if_nucleotides(msa, split_label(label_of(hmm))[0], where, notices)
    file, hmm.command_line = io.BytesIO(), None
    hmm.write(file)
    # HMMER writes an empty description, but cannot read one.
    return re.sub(rb"\nDESC [ \t\r]*(?:#.*)?(?=\n)", b"", file.getvalue(), count=1)


def _checked_text(text: bytes, where: str) -> bytes:
    """Refuse what would crash libhmmer's reader, exhaust memory or be misread by it."""
    text = _COMMENTS.sub(b"", text, count=1)
    body = _MODEL_START.search(text)
    lines = text[: body.start() if body else 0].split(b"\n")
    header = [re.findall(rb"[^ \t]+", line.partition(b"#")[0]) for line in lines]
    tags = [words[0] for words in header if words]
    lengths = [b"".join(words[1:2]) for words in header if words[:1] == [b"LENG"]]
    if b"\0" in text:
        problem = "it holds NUL bytes, so the file is damaged"
    elif not body or not re.match(rb"HMMER(?:2\.0|3/[a-f])\s", text):
        problem = "it needs a first line such as HMMER3/f, and an HMM line"
    elif tags.count(b"ALPH") != 1 or _NEED_ALPHABET & {*tags[: tags.index(b"ALPH")]}:
        problem = "it needs one ALPH line, before its cutoffs"
    elif text.startswith(b"HMMER2") and b"NULE" not in tags:
        problem = "it needs a NULE line"
    elif len(lengths) != 1 or not re.fullmatch(rb"[1-9]\d{0,5}", lengths[0]):
        problem = "it needs one LENG line, with a whole number above 0"
    elif int(lengths[0]) > min(pressed.MAX_NODES, len(text) // 20):
        problem = f"LENG is more than it has nodes, or than the limit of {pressed.MAX_NODES:,}"
    elif text.find(b",", body.end()) >= 0 and _DECIMAL_COMMA.search(text, body.end()):
        problem = "its numbers have decimal commas"
    else:
        return text
    raise InputError(f"{where}: not a valid profile ({problem}).")


def _parse(data: bytes, where: str, any_alphabet: bool = False) -> HMM:
    from pyhmmer import plan7

    try:
        with plan7.HMMFile(io.BytesIO(data)) as file:
            hmm: HMM | None = file.read()
        if hmm is None:
            raise EOFError("it ends early")
    except LIBRARY_ERRORS as error:
        raise InputError(f"{where}: not a valid profile ({error}).") from error
    require_searchable(hmm, where, any_alphabet)
    return hmm
