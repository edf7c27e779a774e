"""A stored taxonomy, read in place so that opening it costs nothing.

Nodes are numbered depth first, so a clade is a range of nodes. Node 0 stands apart from the
tree: it is the taxon, with id 0, of the sequences that are unclassified.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest
from itertools import accumulate, islice, pairwise
from typing import Any, Literal, NamedTuple

from hmmhive.errors import InputError, OptionError
from hmmhive.formats.labels import as_text
from hmmhive.formats.taxdump import Taxdump

UNCLASSIFIED = 0
MAX_DEPTH = 200
_ID = re.compile(rb"(?:(?:ncbi)?:?(?:txid|taxid|taxon)[:= ]?)?([0-9]{1,10})")
_MOST_CANDIDATES = 50_000  # names that one search of the picker looks at

Clades = list[tuple[int, int]]  # sorted, disjoint and half-open ranges of nodes


class Taxon(NamedTuple):
    id: int
    name: str
    rank: str
    parent_id: int | None
    sequences: int  # of the database, in the whole clade


class Taxonomy:
    """`section` gives by name what `taxonomy_sections` or `totals_with` made."""

    def __init__(self, section: Callable[[str], Any]) -> None:
        def numbers(name: str, item: Literal["I", "Q"] = "I") -> memoryview:
            return memoryview(section(f"taxonomy_{name}")).cast(item)

        self._ids, self._parents, self._ends = numbers("ids"), numbers("parents"), numbers("ends")
        self._ranks, self._node_names = numbers("ranks"), numbers("node_names")
        self._sorted_ids, self._id_nodes = numbers("sorted_ids"), numbers("id_nodes")
        self._name_starts, self._name_nodes = numbers("name_starts"), numbers("name_nodes")
        self._names = section("taxonomy_names")
        self._rank_names = as_text(bytes(section("taxonomy_rank_names"))).split("\n")
        # The nodes that have sequences, in order, and how many sequences come before each.
        self._held, self._before = numbers("held"), numbers("before", "Q")

    def __len__(self) -> int:
        return len(self._ids) - 1

    def get(self, taxon_id: int) -> Taxon | None:
        """An id that was merged into another gives that other."""
        node = self.node_of(taxon_id)
        return self.taxon(node) if node or taxon_id == UNCLASSIFIED else None

    def lineage(self, taxon_id: int) -> list[Taxon]:
        """From the root down to that taxon."""
        return [self.taxon(node) for node in self.ancestry(self.node_of(taxon_id))][::-1]

    def search(self, text: str, limit: int = 20) -> list[Taxon]:
        """Taxa that have sequences, by id or by the start of a word. Whole names come first."""
        if not (key := _key(text.encode(errors="replace"))):
            return []
        if number := _ID.fullmatch(key):
            return [taxon] if (taxon := self.get(int(number[1]))) and taxon.sequences else []
        quality: dict[int, int] = {}
        first = bisect_left(range(len(self._name_nodes)), key, key=self._key_of)
        last = bisect_left(range(len(self._name_nodes)), key + b"\xff", key=self._key_of)
        for entry in range(first, min(last, first + _MOST_CANDIDATES)):
            if self._count(node := self._name_nodes[entry]):
                quality.setdefault(node, int(self._key_of(entry) != key))
        for spelling in {key, key.capitalize(), key.upper()} if len(quality) < limit else ():
            later_words = re.finditer(b" " + re.escape(spelling), self._names)
            for match in islice(later_words, _MOST_CANDIDATES):
                node = self._name_nodes[bisect_right(self._name_starts, match.start()) - 1]
                if self._count(node):
                    quality.setdefault(node, 2)
        best = nsmallest(limit, quality, key=lambda n: (quality[n], -self._count(n), n))
        return [self.taxon(node) for node in best]

    def clades(self, wanted: Sequence[str], excluded: Sequence[str] = ()) -> Clades:
        """The nodes within the wanted clades, or within any, that are in no excluded clade."""
        steps = [] if wanted else [(0, 1, 0), (len(self._ids), -1, 0)]
        for node in map(self._named, wanted):
            steps += [(node, 1, 0), (self._ends[node], -1, 0)]
        for node in map(self._named, excluded):
            steps += [(node, 0, 1), (self._ends[node], 0, -1)]
        ranges: Clades = []
        start = inside = outside = 0
        for node, step_in, step_out in sorted(steps):
            if node > start and inside and not outside:
                ranges.append((start, node))
            start, inside, outside = node, inside + step_in, outside + step_out
        return ranges

    def sequences_in(self, clades: Clades) -> int:
        nodes, before = self._held, self._before
        return sum(before[bisect_left(nodes, b)] - before[bisect_left(nodes, a)] for a, b in clades)

    def ids_in(self, clades: Clades) -> "array[int]":
        return array("I", b"".join(self._ids[start:end] for start, end in clades))

    def totals_with(self, added: Mapping[int, int]) -> dict[str, bytes]:
        """The sections of counts, after sequences of these taxon ids were added."""
        counts = Counter({self.node_of(taxon): count for taxon, count in added.items()})
        for node, (start, end) in zip(self._held, pairwise(self._before), strict=True):
            counts[node] += end - start
        return totals(counts)

    def id_of(self, node: int) -> int:
        return self._ids[node]

    def node_of(self, taxon_id: int) -> int:
        at = bisect_left(self._sorted_ids, taxon_id)
        known = at < len(self._sorted_ids) and self._sorted_ids[at] == taxon_id
        return self._id_nodes[at] if known else UNCLASSIFIED

    def nodes_named(self, name: bytes) -> list[int]:
        """Those with that scientific name or, if there is none, with that common name."""
        entries, key = range(len(self._name_nodes)), _key(name)
        first = bisect_left(entries, key, key=self._key_of)
        named = entries[first : bisect_right(entries, key, first, key=self._key_of)]
        scientific = [e for e in named if self._node_names[self._name_nodes[e]] == e]
        return sorted({self._name_nodes[entry] for entry in scientific or named})

    def ancestry(self, node: int) -> Iterator[int]:
        """The node, its parent, and so on up to its root."""
        yield node
        while 0 < self._parents[node] < node:
            yield (node := self._parents[node])

    def parent_of(self, node: int) -> int | None:
        return parent if 0 < (parent := self._parents[node]) < node else None

    def describe(self, node: int) -> tuple[int, str, str]:
        """Its id, name and rank."""
        name = as_text(self._name(self._node_names[node]))
        return self._ids[node], name, self._rank_names[self._ranks[node]]

    def taxon(self, node: int) -> Taxon:
        parent = self.parent_of(node)
        return Taxon(*self.describe(node), parent and self._ids[parent], self._count(node))

    def _named(self, text: str) -> int:
        if number := _ID.fullmatch(key := _key(text.encode(errors="replace"))):
            if self.get(int(number[1])) is None:
                raise OptionError(f"taxon {text} is not in the database's taxonomy. Check its id.")
            return self.node_of(int(number[1]))
        nodes = self.nodes_named(key)
        nodes = [node for node in nodes if self._count(node)] or nodes[:1]
        if len(nodes) > 1:
            choices = " or ".join(
                f"{self._ids[node]} ({self.describe(node)[2]} in "
                f"{self.describe(self.parent_of(node) or node)[1]})"
                for node in nodes[:5]
            )
            raise OptionError(f"several taxa are named {text!r}. Give the id: {choices}.")
        if not nodes:
            near = self.search(text, 3) or self.search(text[: len(text) * 2 // 3], 3)
            hint = " or ".join(f"{taxon.name} ({taxon.id})" for taxon in near)
            remedy = f"Did you mean {hint}?" if near else "Give its scientific name or its id."
            raise OptionError(f"no taxon is named {text!r} in the database's taxonomy. {remedy}")
        return nodes[0]

    def _count(self, node: int) -> int:
        return self.sequences_in([(node, self._ends[node])])

    def _name(self, entry: int) -> bytes:
        return bytes(self._names[self._name_starts[entry] : self._name_starts[entry + 1] - 1])

    def _key_of(self, entry: int) -> bytes:
        return _key(self._name(entry))


def _key(name: bytes) -> bytes:
    return b" ".join(name.lower().replace(b"_", b" ").split())


def taxonomy_sections(dump: Taxdump) -> dict[str, bytes]:
    rows, parents, ends = _depth_first(dump)
    ids = array("I", [UNCLASSIFIED, *(dump.ids[row] for row in rows)])
    nodes = {taxon: node for node, taxon in enumerate(ids)}
    if len(nodes) < len(ids):
        twice = next(taxon for node, taxon in enumerate(ids) if nodes[taxon] != node)
        raise InputError(f"{dump.name}: nodes.dmp has taxon {twice} twice. Keep one of its lines.")
    for old, new in dump.merged.items():
        for _ in range(MAX_DEPTH):
            if new in nodes or new not in dump.merged:
                break
            new = dump.merged[new]
        if new in nodes:
            nodes.setdefault(old, nodes[new])
    sorted_ids = array("I", sorted(nodes))

    common = [(nodes[taxon], name) for taxon, name in dump.common_names if taxon in nodes]
    names = [b"unclassified", *(dump.names.get(taxon) or b"taxon %d" % taxon for taxon in ids[1:])]
    names += [name for _, name in common]
    owners = array("I", range(len(ids))) + array("I", (node for node, _ in common))
    by_name = array("I", sorted(range(len(names)), key=lambda entry: _key(names[entry])))
    node_names = array("I", ids)
    for place, entry in enumerate(by_name):
        if entry < len(ids):
            node_names[entry] = place
    numbers: dict[str, Iterable[int]] = {
        "ids": ids,
        "parents": parents,
        "ends": ends,
        "ranks": [len(dump.rank_names), *(dump.ranks[row] for row in rows)],
        "node_names": node_names,
        "sorted_ids": sorted_ids,
        "id_nodes": map(nodes.__getitem__, sorted_ids),
        "name_starts": accumulate((len(names[entry]) + 1 for entry in by_name), initial=0),
        "name_nodes": map(owners.__getitem__, by_name),
    }
    return {f"taxonomy_{name}": array("I", items).tobytes() for name, items in numbers.items()} | {
        **totals({}),
        "taxonomy_names": b"\n".join(map(names.__getitem__, by_name)) + b"\n",
        "taxonomy_rank_names": b"\n".join([*dump.rank_names, b"no rank"]),
    }


def totals(counts: Mapping[int, int]) -> dict[str, bytes]:
    held = array("I", sorted(counts))
    before = array("Q", accumulate(map(counts.__getitem__, held), initial=0))
    return {"taxonomy_held": held.tobytes(), "taxonomy_before": before.tobytes()}


def _depth_first(dump: Taxdump) -> "tuple[array[int], array[int], array[int]]":
    """Each node's row of the dump (from node 1), its parent's node, and the end of its clade."""
    count, row_of = len(dump.ids), {taxon: row for row, taxon in enumerate(dump.ids)}
    # Children as linked lists. Row `count` is the parent of every root.
    first_child, sibling = array("i", [-1]) * (count + 1), array("i", [-1]) * count
    for row in reversed(range(count)):
        taxon, parent = dump.ids[row], dump.parents[row]
        if (above := count if parent in (taxon, 0) else row_of.get(parent)) is None:
            raise InputError(
                f"{dump.name}: nodes.dmp lacks taxon {parent}, the parent of {taxon}. "
                "If it is truncated, download the taxdump again."
            )
        sibling[row], first_child[above] = first_child[above], row
    rows, parents, ends = array("I"), array("I", [0]), array("I", [1]) * (count + 1)
    path, row = [0], first_child[count]
    while row >= 0 or len(path) > 1:
        if row < 0:
            ends[node := path.pop()] = len(parents)
            row = sibling[rows[node - 1]]
            continue
        if len(path) > MAX_DEPTH:
            raise InputError(
                f"{dump.name}: taxon {dump.ids[row]} has over {MAX_DEPTH} ancestors, which is the "
                "limit. Check the parents in nodes.dmp."
            )
        rows.append(row)
        parents.append(path[-1])
        path.append(len(rows))
        row = first_child[row]
    if len(rows) < count:
        lost = dump.ids[min(set(range(count)).difference(rows))]
        raise InputError(
            f"{dump.name}: the ancestors of taxon {lost} form a circle in nodes.dmp. "
            "Only the root may be its own parent."
        )
    return rows, parents, ends
