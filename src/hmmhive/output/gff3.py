"""Domains as GFF3 features on their proteins."""

import re
from collections.abc import Mapping
from typing import BinaryIO
from urllib.parse import quote

from hmmhive.engine.results import Result

HEADER = b"##gff-version 3\n"

_RESERVED = re.compile(r"[\x00-\x1f\x7f-\x9f%;=&,\u2028\u2029]")


def escape_id(name: str) -> str:
    """A sequence's name, as the first column and the Target attribute take it."""
    return quote(name, safe=":^*$@!+?|").replace("~", "%7E")


def escape_value(text: str) -> str:
    return _RESERVED.sub(lambda found: quote(found[0]), text)


def feature(
    protein: str,
    kind: str,
    span: tuple[int, int],
    evalue: float,
    target: tuple[str, int, int],
    attributes: Mapping[str, object],
    strand: str = ".",
    target_strand: str = "",
) -> bytes:
    """One line. `target` is the other side's name and span; empty attributes are left out."""
    pairs = [f"{key}={escape_value(str(value))}" for key, value in attributes.items() if value]
    pairs.append(f"Target={escape_id(target[0])} {target[1]} {target[2]} {target_strand}".rstrip())
    columns = (escape_id(protein), "hmmhive", kind, *span, f"{evalue:.2g}", strand, ".")
    return ("\t".join([*map(str, columns), ";".join(pairs)]) + "\n").encode()


class Gff3Writer:
    """The protein is the target in hmmsearch, and otherwise the query."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._features = file, 0
        file.write(HEADER)

    def write(self, result: Result) -> None:
        query, pairwise = result.query, result.program == "phmmer"
        for hit in result:
            protein, other = (hit, query) if result.program == "hmmsearch" else (query, hit)
            if not hit.domains:
                self._comment(f"{other.name} hits {protein.name} without a reportable domain")
            for domain in hit.domains:
                self._features += 1
                alignment = domain.alignment
                on_protein = (alignment.sequence_from, alignment.sequence_to)
                on_other = (alignment.profile_from, alignment.profile_to)
                if pairwise:  # the query is the profile
                    on_protein, on_other = on_other, on_protein
                attributes = {
                    "ID": f"match{self._features}",
                    "Name": other.name,
                    "Note": other.description,
                    "accession": other.accession,
                    "bit_score": f"{domain.score:.1f}",
                    "profile_coverage": f"{alignment.profile_coverage:.3f}",
                    "sequence_coverage": f"{alignment.sequence_coverage:.3f}",
                    "identity": f"{alignment.identity:.3f}",
                }
                kind = "protein_match" if pairwise else "protein_hmm_match"
                target = (other.name, *on_other)
                self._file.write(
                    feature(protein.name, kind, on_protein, domain.i_evalue, target, attributes)
                )
        if result.capped:
            self._comment(f"the hits of {query.name} are capped at {len(result)}")

    def finish(self) -> None:
        pass

    def _comment(self, text: str) -> None:
        self._file.write(f"# {escape_value(text)}\n".encode())
