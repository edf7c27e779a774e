"""BLAST's records as rows, JSON, GFF3, BLAST's own table, and a report for people."""

from collections.abc import Callable, Iterator
from typing import Any

from hmmhive.batch.blast.records import BlastHit, BlastMatch, BlastRecord
from hmmhive.batch.blast.refine import coverages
from hmmhive.output import gff3
from hmmhive.output.tables import one_line, text_cell

_NUMBER, _FRACTION = "{:g}".format, "{:.3f}".format
_WIDTH = 60

# Column, its type, and how TSV prints it.
COLUMNS: dict[str, tuple[type, Callable[[Any], str]]] = {
    "query": (str, text_cell),
    "target": (str, text_cell),
    "evalue": (float, _NUMBER),
    "score": (float, _NUMBER),
    "raw_score": (int, str),
    "match": (int, str),
    "matches": (int, str),
    **dict.fromkeys(("query_from", "query_to", "query_length", "query_frame"), (int, str)),
    **dict.fromkeys(("target_from", "target_to", "target_length", "target_frame"), (int, str)),
    **dict.fromkeys(("alignment_length", "mismatches", "gap_opens"), (int, str)),
    **dict.fromkeys(("query_coverage", "target_coverage", "identity"), (float, _FRACTION)),
    "query_position": (int, str),
    "capped": (bool, "{:d}".format),
    "description": (str, text_cell),
}


def rows(record: BlastRecord, query_position: int) -> Iterator[dict[str, Any]]:
    for hit in record:
        for number, match in enumerate(hit, 1):
            yield {
                "query": record.query_name,
                "query_length": record.query_length,
                "query_position": query_position,
                "capped": record.capped,
                "target": hit.name,
                "target_length": hit.subject_length,
                "description": hit.description,
                "match": number,
                "matches": len(hit),
                **_numbers(record, hit, match),
            }


def as_json(record: BlastRecord) -> dict[str, Any]:
    def hit_as_json(hit: BlastHit) -> dict[str, Any]:
        matches = [_numbers(record, hit, match) | match_lines(match) for match in hit]
        about = {"name": hit.name, "description": hit.description, "length": hit.subject_length}
        return {**about, "matches": matches}

    return {
        "query": record.query_name,
        "description": record.query_description,
        "length": record.query_length,
        "program": record.program.lower(),
        "capped": record.capped,
        "hits": [hit_as_json(hit) for hit in record],
    }


def match_lines(match: BlastMatch) -> dict[str, str]:
    return {
        "query_line": match.query_sequence,
        "match_line": match.alignment,
        "target_line": match.subject_sequence,
    }


def tabular(record: BlastRecord) -> Iterator[bytes]:
    """The twelve columns of -outfmt 6."""
    for hit in record:
        for m in hit:
            cells = (
                *(record.query_name, hit.name, m._percent_identity, len(m.query_sequence)),
                *(m.mismatches, m.gap_opens, m.query_start, m.query_end),
                *(m.subject_start, m.subject_end, m._expect, m._score),
            )
            yield ("\t".join(map(str, cells)) + "\n").encode()


def features(record: BlastRecord, query_position: int) -> Iterator[bytes]:
    """Matches as features of the query. The strand is that of the subject on the query.

    A protein has no strand, so tblastn's stands in the Target attribute.
    """
    kinds = {"BLASTN": "nucleotide_match", "TBLASTX": "translated_nucleotide_match"}
    kind = kinds.get(record.program, "protein_match")
    for number, (hit, match) in enumerate(((h, m) for h in record for m in h), 1):
        on_query = (match.query_start, match.query_end)
        on_subject = (match.subject_start, match.subject_end)
        strand = "+" if (match.frame1 or 1) * (match.frame2 or 1) > 0 else "-"
        query_coverage, target_coverage = coverages(record, hit, match)
        attributes = {
            "ID": f"match{query_position}.{number}",
            "Name": hit.name,
            "Note": hit.description,
            "bit_score": match._score,
            "query_coverage": _FRACTION(query_coverage),
            "target_coverage": _FRACTION(target_coverage),
            "identity": _FRACTION(match.identity),
        }
        yield gff3.feature(
            *(record.query_name, kind, (min(on_query), max(on_query)), match.expect),
            (hit.name, min(on_subject), max(on_subject)),
            attributes,
            strand=strand if match.frame1 else ".",
            target_strand=strand if match.frame2 and not match.frame1 else "",
        )
    if record.capped:
        name = gff3.escape_value(record.query_name)
        yield f"# the hits of {name} are capped at {len(record)}\n".encode()


def report(record: BlastRecord) -> bytes:
    """Laid out like BLAST's pairwise report, without its references and statistics."""
    database = record.database
    lines = [
        f"{record.program} {record.version}\n",
        f"Database: {database.name}",
        f"           {database.num_seqs:,} sequences; {database.total_chars:,} total letters\n",
        one_line(f"Query= {record.query_name} {record.query_description}").rstrip(),
        f"\nLength={record.query_length}\n",
    ]
    if not record:
        lines.append("***** No hits found *****")
    else:
        lines.append(f"{'Sequences producing significant alignments:':<70}{'Bits':<8}E-value\n")
    for hit in record:
        best = min(hit, key=lambda match: (match.expect, -match.score))
        lines.append(f"{one_line(hit.subject_name)[:68]:<70}{best._score:<8}{best._expect}")
    for hit in record:
        lines.append(f"\n>{one_line(hit.subject_name)}\nLength={hit.subject_length}")
        for match in hit:
            lines += _match_report(match, record.program)
    return ("\n".join(lines) + "\n\n").encode()


def _numbers(record: BlastRecord, hit: BlastHit, match: BlastMatch) -> dict[str, Any]:
    query_coverage, target_coverage = coverages(record, hit, match)
    return {
        "evalue": match.expect,
        "score": match.score,
        "raw_score": match.bits_max,
        "query_from": match.query_start,
        "query_to": match.query_end,
        "query_frame": match.frame1,
        "target_from": match.subject_start,
        "target_to": match.subject_end,
        "target_frame": match.frame2,
        "alignment_length": len(match.query_sequence),
        "mismatches": match.mismatches,
        "gap_opens": match.gap_opens,
        "query_coverage": query_coverage,
        "target_coverage": target_coverage,
        "identity": match.identity,
    }


def _match_report(match: BlastMatch, program: str) -> Iterator[str]:
    middle, length = match.alignment, len(match.query_sequence)
    counts = {
        "Identities": round(match.identity * length),
        "Positives": length - middle.count(" "),
        "Gaps": (match.query_sequence + match.subject_sequence).count("-"),
    }
    frames = [frame for frame in (match.frame1, match.frame2) if frame is not None]
    if program == "BLASTN":
        del counts["Positives"]
    yield f"\n Score = {match._score} bits ({match.bits_max}),  Expect = {match._expect}"
    yield " " + ", ".join(f"{name} = {n}/{length} ({n / length:.0%})" for name, n in counts.items())
    if program == "BLASTN":
        yield " Strand=" + "/".join("Plus" if frame > 0 else "Minus" for frame in frames)
    elif frames:
        yield " Frame = " + "/".join(f"{frame:+}" for frame in frames)
    width = len(
        str(max(match.query_start, match.query_end, match.subject_start, match.subject_end))
    )

    def blocks(title: str, letters: str, start: int, frame: int | None) -> Iterator[str]:
        direction = -1 if frame is not None and frame < 0 else 1
        step = direction * (1 if frame is None or program == "BLASTN" else 3)
        for i in range(0, length, _WIDTH):
            block = letters[i : i + _WIDTH]
            following = start + step * (len(block) - block.count("-"))
            yield f"{title}  {start:<{width}}  {block}  {following - direction}"
            start = following

    query = blocks("Query", match.query_sequence, match.query_start, match.frame1)
    subject = blocks("Sbjct", match.subject_sequence, match.subject_start, match.frame2)
    for i, upper, lower in zip(range(0, length, _WIDTH), query, subject, strict=True):
        yield f"\n{upper}\n{'':<{width + 9}}{middle[i : i + _WIDTH]}\n{lower}"
