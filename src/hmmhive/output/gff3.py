"""GFF3 features for matches that are not HMMER's, which native/output/gff3.cpp writes."""

from collections.abc import Mapping

from hmmhive.native import core

HEADER = b"##gff-version 3\n"

escape_id, escape_value = core.gff3_id, core.gff3_value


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
