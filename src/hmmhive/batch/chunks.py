"""How many queries go into a chunk.

Each chunk costs a pass over the database, so large ones are efficient. Small ones lose
less in a crash and let workers finish together, so chunks shrink towards the end.
"""

from dataclasses import dataclass

from hmmhive.batch.spec import FAKE, BatchSpec, Origin
from hmmhive.native import core

_BLAST_CELLS = 5e11  # query letters times database letters in a chunk
# Query letters that BLAST itself joins for one pass over the database.
_BLAST_PASS = {"blastp": 10_000, "blastx": 10_000, "tblastn": 20_000, "blastn": 100_000}


@dataclass(frozen=True)
class ChunkLimits:
    most_queries: int
    fewest_letters: float = float("inf")
    most_letters: float = float("inf")

    @classmethod
    def of(cls, spec: BatchSpec, origin: Origin, chunk_size: int | None) -> "ChunkLimits":
        if chunk_size is not None or spec.program == FAKE:
            return cls(chunk_size or 100)
        if spec.searches_singly:
            return cls(10, 1)
        scan, letters = spec.program == "hmmscan", origin["database"]["letters"]
        queries, usual, most = core.pass_size(scan, letters)
        if one_pass := _BLAST_PASS.get(spec.program):
            affordable = _BLAST_CELLS / max(1, letters)
            return cls(1000, one_pass // 4, min(max(affordable, one_pass), 4 * one_pass))
        return cls(queries, usual // 2, most)

    def letters(self, letters_left: int, takers: int) -> float:
        """A lone taker has nobody to finish together with, so its chunks stay large."""
        return min(max(letters_left / (2 * takers - 1), self.fewest_letters), self.most_letters)
