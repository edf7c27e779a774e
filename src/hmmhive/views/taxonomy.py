"""Who has a result's hits: their organisms, as a tree with counts.

A database without a taxonomy gives a flat tree of the species that its headers name.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import Any

from hmmhive.database import Database, SequenceDatabase
from hmmhive.database.taxonomy import UNCLASSIFIED, Taxonomy
from hmmhive.engine.records import HIT
from hmmhive.engine.results import Result
from hmmhive.formats.labels import as_text
from hmmhive.native import core

ROOT = 1
_NOBODY = (UNCLASSIFIED, "unclassified")


@dataclass(slots=True)
class Clade:
    id: int  # 0 if it is not known
    name: str
    rank: str
    ranks: list[int] = field(default_factory=list)  # from 0, of the hits of the whole clade
    children: list["Clade"] = field(default_factory=list)  # those with most hits first

    @property
    def hits(self) -> int:
        return len(self.ranks)

    def _gather(self) -> None:
        """Add its children's ranks to its own. Most clades have one child, and share its list."""
        if len(self.children) == 1 and not self.ranks:
            self.ranks = self.children[0].ranks
        elif self.children:
            self.ranks = sorted(chain(self.ranks, *(child.ranks for child in self.children)))
            self.children.sort(key=lambda child: (-len(child.ranks), child.name))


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
        own: defaultdict[Any, list[int]] = defaultdict(list)
        keys = self._nodes if self._taxonomy else self._species
        for rank in range(len(keys)) if ranks is None else sorted(ranks):
            own[keys[rank]].append(rank)
        if self._taxonomy:
            tops = _tops(self._taxonomy, own)
        else:
            tops = [
                Clade(taxon, name, "no rank" if (taxon, name) == _NOBODY else "species", own_ranks)
                for (taxon, name), own_ranks in own.items()
            ]
        root = Clade(ROOT, "root", "no rank")
        for top in tops:
            if self._taxonomy and top.id == ROOT:
                root.ranks = own.get(self._taxonomy.node_of(ROOT), [])
                root.children += top.children
            else:
                root.children.append(top)
        root._gather()
        return root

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


def _tops(taxonomy: Taxonomy, own: dict[int, list[int]]) -> list[Clade]:
    """The clades without a parent, given the ranks of each node's own hits."""
    parents: dict[int, int | None] = {}
    for start in own:
        node: int | None = start
        while node is not None and node not in parents:
            parents[node] = taxonomy.parent_of(node)
            node = parents[node]
    clades = {node: Clade(*taxonomy.describe(node), own.get(node, []), []) for node in parents}
    tops = []
    for node in sorted(clades, reverse=True):  # a parent's number is below its children's
        clades[node]._gather()
        if (parent := parents[node]) is None:
            tops.append(clades[node])
        else:
            clades[parent].children.append(clades[node])
    return tops
