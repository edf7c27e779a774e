"""Read profile HMMs, and build them from alignments as hmmbuild does."""

import io
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from pyhmmer import easel, plan7

from hmmhive.errors import InputError
from hmmhive.formats.source import Source

HMM = plan7.HMM[Any]
AMINO = easel.Alphabet.amino()

_PROFILE_END = re.compile(rb"^//[^\n]*(?:\n|\Z)", re.MULTILINE)


def read_profiles(source: Source) -> Iterator[HMM]:
    """Every profile of a file of profiles or of alignments."""
    if source.content == "alignment":
        yield from _build_from_alignments(source)
    elif source.content == "binary profiles":
        yield from _parse(source.read(), source.name)
    else:
        for line, text in _split(source):
            yield from _parse(text, f"{source.name}, profile at line {line}")


def to_binary(hmm: HMM) -> bytes:
    """HMMER's binary format, which loses no precision."""
    file = io.BytesIO()
    hmm.write(file, binary=True)
    return file.getvalue()


def from_binary(data: bytes) -> HMM:
    return next(_parse(data, "profile"))


def cutoffs_of(hmm: HMM) -> list[str]:
    """The options among cut_ga, cut_tc and cut_nc that this profile supports."""
    cutoffs = hmm.cutoffs
    pairs = {"cut_ga": cutoffs.gathering, "cut_tc": cutoffs.trusted, "cut_nc": cutoffs.noise}
    return [option for option, pair in pairs.items() if pair is not None]


def require_searchable(hmm: HMM, where: str) -> None:
    if not hmm.alphabet.is_amino():
        raise InputError(
            f"{where}: {hmm.name} is a nucleotide profile; this search is for protein."
        )
    if hmm.evalue_parameters.m_mu is None:
        raise InputError(
            f"{where}: profile {hmm.name} has no E-value parameters (STATS lines). "
            "Build it again with hmmbuild."
        )


def build_profile(msa: "easel.DigitalMSA[Any]") -> HMM:
    """What `hmmbuild` writes: the text format rounds the parameters, and so must we."""
    hmm, _, _ = plan7.Builder(AMINO).build_msa(msa, plan7.Background(AMINO))
    text = io.BytesIO()
    hmm.write(text)
    return next(_parse(text.getvalue(), "alignment"))


def _split(source: Source) -> Iterator[tuple[int, bytes]]:
    """The first line number and the text of each profile."""
    line, rest = 1, b""
    for chunk in source.chunks():
        rest += chunk
        start = 0
        for end in _PROFILE_END.finditer(rest):
            text = rest[start : end.end()]
            yield line, text.lstrip()
            line += text.count(b"\n")
            start = end.end()
        rest = rest[start:]
    if rest.strip():
        raise InputError(
            f"{source.name}, profile at line {line}: the file ends before the profile's closing "
            "'//'. It is truncated; copy or download it again."
        )


def _parse(data: bytes, where: str) -> Iterator[HMM]:
    try:
        with plan7.HMMFile(io.BytesIO(data)) as file:
            for hmm in file:
                require_searchable(hmm, where)
                yield hmm
    except (ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{where}: not a valid profile ({error}).") from error


def _build_from_alignments(source: Source) -> Iterator[HMM]:
    try:
        with easel.MSAFile(io.BytesIO(source.read()), digital=True, alphabet=AMINO) as file:
            for msa in file:
                msa.name = msa.name or PurePath(source.name).stem
                yield build_profile(msa)
    except (ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{source.name}: not a usable protein alignment ({error}).") from error
