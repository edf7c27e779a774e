"""A sequence as FASTA."""


def fasta_record(name: str, description: str, residues: str) -> bytes:
    lines = (residues[start : start + 60] for start in range(0, len(residues), 60))
    return "\n".join((f">{name} {description}".rstrip(), *lines, "")).encode()
