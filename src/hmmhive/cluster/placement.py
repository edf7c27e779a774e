"""Which worker holds which shards.

A worker never holds more than its capacity, and never gives up a shard that nobody else
has loaded. Within that, every shard gets a holder first and its replicas next, every
worker gets work, and the load evens out. Shards that are in place stay there.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(eq=False, kw_only=True)
class Holder:
    capacity: int
    assigned: set[int] = field(default_factory=set)
    loaded: set[int] = field(default_factory=set)  # of those assigned


def place(holders: Sequence[Holder], shards: int, replicas: int) -> None:
    """Update what is assigned. Call it whenever a holder joins, leaves or has loaded a shard."""
    while shards and _improve(holders, shards, replicas):
        pass


def _improve(holders: Sequence[Holder], shards: int, replicas: int) -> bool:
    planned = Counter(shard for holder in holders for shard in holder.assigned)
    loaded = Counter(shard for holder in holders for shard in holder.loaded)
    scarcest = sorted(range(shards), key=planned.__getitem__)
    lightest = sorted(holders, key=lambda holder: len(holder.assigned))

    def others_loaded(holder: Holder, shard: int) -> int:
        return loaded[shard] - (shard in holder.loaded)

    def move(holder: Holder, drop: int | None = None, take: int | None = None) -> bool:
        holder.assigned -= {drop}
        holder.loaded -= {drop}
        if take is not None:
            holder.assigned.add(take)
        return True

    if lightest and not lightest[0].assigned:
        heaviest = lightest[-1].assigned
        relief = [s for s in scarcest if s in heaviest and planned[s] == planned[scarcest[0]]]
        return move(lightest[0], take=(relief or scarcest)[0])

    for holder in reversed(lightest):
        for shard in holder.loaded if len(holder.assigned) > 1 else ():
            if others_loaded(holder, shard) >= replicas:
                return move(holder, drop=shard)

    for shard in (shard for shard in scarcest if planned[shard] < replicas):
        lacking = [holder for holder in lightest if shard not in holder.assigned]
        spare = [
            (holder, other)
            for holder in lacking
            for other in holder.assigned
            if planned[other] > planned[shard] + 1 and others_loaded(holder, other)
        ]
        spare.sort(key=lambda pair: -planned[pair[1]])
        roomy = [holder for holder in lacking if len(holder.assigned) < holder.capacity]
        # A copy beyond the replicas costs nothing to give up; else more memory comes first.
        if spare and (planned[spare[0][1]] > replicas or not roomy):
            return move(spare[0][0], drop=spare[0][1], take=shard)
        if roomy:
            return move(roomy[0], take=shard)

    if planned == loaded and lightest:  # copy now; the heavier one drops it once that is done
        heaviest = lightest[-1].assigned
        for holder in lightest:
            if len(holder.assigned) < min(holder.capacity, len(heaviest) - 1):
                for shard in heaviest - holder.assigned:
                    if planned[shard] == replicas:
                        return move(holder, take=shard)
    return False
