"""Who has a result's hits: their organisms, as a tree with counts.

A database without a taxonomy gives a flat tree of the species that its headers name.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from hmmhive.database import Database, SequenceDatabase
from hmmhive.database.taxonomy import UNCLASSIFIED
from hmmhive.engine.records import HIT
from hmmhive.engine.results import Result
from hmmhive.formats.labels import as_text
from hmmhive.native import core

ROOT = 1
_NOBODY = (UNCLASSIFIED, "unclassified")


@dataclass
class Clade:
    id: int  # 0 if it is not known
    name: str
    rank: str
    ranks: list[int] = field(default_factory=list)  # from 0, of the hits of the whole clade
    children: list["Clade"] = field(default_factory=list)  # those with most hits first

    @property
    def hits(self) -> int:
        return len(self.ranks)


class HitTaxa:
    """`database` lends its taxonomy: the one that was searched, or None if that is gone."""

    def __init__(self, result: Result, database: Database | None) -> None:
        self._result = result
        self._taxonomy = database.taxonomy if isinstance(database, SequenceDatabase) else None

    def organism(self, rank: int) -> tuple[int, str]:
        """A hit's taxon id and species; 0 and "" for what is not known."""
        records, start = self._result._records, self._result._starts[rank]
        hit = HIT.read(records, start)
        if known := (self._result.sources.organisms or {}).get(hit.seqidx):
            return known
        description = HIT.strings(records, start, hit).get("desc", b"")
        return core.taxon_in(description), as_text(core.species_in(description))

    def within(self, taxa: Iterable[int | str]) -> list[int]:
        """The ranks, from 0, of the hits in any of these clades, given by id or by name."""
        words = [str(taxon).strip() for taxon in taxa]
        if self._taxonomy:
            clades = self._taxonomy.clades(words)
            inside = {n for n in set(self._nodes) if any(a <= n < b for a, b in clades)}
            return [rank for rank, node in enumerate(self._nodes) if node in inside]
        wanted = {word.casefold() for word in words}
        return [
            rank
            for rank, (taxon, name) in enumerate(self._species)
            if not wanted.isdisjoint((str(ROOT), name.casefold()))
            or (str(taxon) in wanted and (taxon or (taxon, name) == _NOBODY))
        ]

    def tree(self, ranks: Iterable[int] | None = None) -> Clade:
        """Of those hits, or of all. Unclassified hits are a child of the root."""
        root = Clade(ROOT, "root", "no rank")
        clades: dict[Hashable, Clade] = {}
        lines: dict[Hashable, list[Clade]] = {}
        keys = self._nodes if self._taxonomy else self._species
        for rank in range(len(keys)) if ranks is None else sorted(ranks):
            if (key := keys[rank]) not in lines:
                lines[key] = self._line(key, root, clades)
            for clade in lines[key]:
                clade.ranks.append(rank)
        for clade in (root, *clades.values()):
            clade.children.sort(key=lambda child: (-child.hits, child.name))
        return root

    def _line(
        self, key: int | tuple[int, str], root: Clade, clades: dict[Hashable, Clade]
    ) -> list[Clade]:
        """The clades from the root down to a node or a species. Missing ones are added."""
        if isinstance(key, tuple):
            root.children.append(Clade(*key, "no rank" if key == _NOBODY else "species"))
            return [root, root.children[-1]]
        assert self._taxonomy
        line = [root]
        for node in reversed(list(self._taxonomy.ancestry(key))):
            if node not in clades:
                described = self._taxonomy.describe(node)
                if described[0] == ROOT and len(line) == 1:
                    clades[node] = root
                else:
                    clades[node] = Clade(*described)
                    line[-1].children.append(clades[node])
            if clades[node] is not root:
                line.append(clades[node])
        return line

    @cached_property
    def _nodes(self) -> list[int]:
        assert self._taxonomy
        node_of = cache(self._taxonomy.node_of)
        return [node_of(self.organism(rank)[0]) for rank in range(len(self._result))]

    @cached_property
    def _species(self) -> list[tuple[int, str]]:
        """One id has one name: that of its best hit."""
        names: dict[int, str] = {}
        species = []
        for taxon, name in map(self.organism, range(len(self._result))):
            if taxon:
                name = names.setdefault(taxon, name or f"taxon {taxon}")
            species.append((taxon, name) if name else _NOBODY)
        return species
