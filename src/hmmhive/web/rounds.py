"""A user's choice of hits between rounds, and how a round differs from the one before.

EBI's gained, dropped and lost compare a round with the hits that built its profile. After a
choice that calls a hit gained which was only unticked, so the page compares round with round.
"""

from typing import Any, NamedTuple

from hmmhive.engine.iteration import Round
from hmmhive.engine.records import DROPPED, HIT, INCLUDED, NEW
from hmmhive.engine.results import Result
from hmmhive.errors import OptionError

LOST_NAMES_KEPT = 200

Choice = dict[str, Any]  # `exclude_all`, `exclude`, `include`, `keep_out` and `left_out`
Inclusion = dict[int, bool]  # by seqidx, in rank order


class Changes(NamedTuple):
    """Ranks in this round; those of `lost` are in the round before."""

    gained: list[int]
    dropped: list[int]
    lost: list[int]


def inclusion(result: Result) -> Inclusion:
    hits = (HIT.read(result._records, start) for start in result._starts)
    return {hit.seqidx + 1: bool(hit.flags & INCLUDED) for hit in hits}


def changes(before: Inclusion, now: Inclusion) -> Changes:
    return Changes(
        gained=[rank for rank, n in enumerate(now) if now[n] and not before.get(n)],
        dropped=[rank for rank, n in enumerate(now) if before.get(n) and not now[n]],
        lost=[rank for rank, n in enumerate(before) if before[n] and n not in now],
    )


def going_on(hits: Inclusion, choice: Choice) -> set[int]:
    include, exclude = (set(choice.get(name) or ()) for name in ("include", "exclude"))
    if unknown := (include | exclude) - hits.keys():
        raise OptionError(f"that round has no hit whose seqidx is {min(unknown)}.")
    start = set() if choice.get("exclude_all") else {n for n in hits if hits[n]}
    return (start - exclude) | include


def chosen(found: Round, choice: Choice) -> Round:
    """With the hits that go on changed by EBI's `exclude_all`, `exclude` and `include`."""
    if not is_manual(choice):
        return found
    return found.choose(seqidx - 1 for seqidx in going_on(inclusion(found.result), choice))


def is_manual(choice: Choice) -> bool:
    return any(map(choice.get, ("include", "exclude", "exclude_all")))


def choice_of_ranks(hits: Inclusion, ranks: list[int]) -> Choice:
    ticked = set(ranks)
    return {
        "include": [n for rank, n in enumerate(hits) if rank in ticked and not hits[n]],
        "exclude": [n for rank, n in enumerate(hits) if rank not in ticked and hits[n]],
    }


def remembering(hits: Inclusion, choice: Choice, earlier: Choice) -> Choice:
    """With `left_out`: all that was unticked in this branch, and not ticked again since."""
    left_out = set(earlier.get("left_out", ()))
    if choice.get("keep_out") and (again := left_out & hits.keys()):
        unticked = {n for n in again if hits[n]}.difference(choice.get("include", ()))
        choice = choice | {"exclude": sorted(unticked.union(choice.get("exclude", ())))}
    kept = going_on(hits, choice)
    left_out = (left_out | {n for n in hits if hits[n]}) - kept
    return choice | {"left_out": sorted(left_out)} if left_out else choice


def summary(found: Round, previous: Round | None, choice: Choice) -> dict[str, Any]:
    """What a job keeps of a round. `previous` has had `choice` applied."""
    flags, now = found.result._flags(), inclusion(found.result)
    dropped = {found.result[i].name for i, each in enumerate(flags) if each & DROPPED}
    lost = [name for name in found.lost if name not in dropped]
    before = inclusion(previous.result) if previous else {}
    used = going_on(before, choice)
    converged = found.converged
    if previous and choice.get("keep_out") and not converged:  # what is kept out is no gain
        kept = chosen(found, remembering(now, {"keep_out": True}, choice))._going_on
        converged = Round.of(kept, previous).converged
    return {
        "gained": len(found.gained),
        "dropped": len(found.lost) - len(lost),
        "lost": len(lost),
        "lost_names": lost[:LOST_NAMES_KEPT],
        "first_gained_index": next((i for i, each in enumerate(flags) if each & NEW), None),
        "converged": converged,
        "changes": {name: len(ranks) for name, ranks in changes(before, now)._asdict().items()},
        "choice": {
            "hits": len(used),
            "added": sum(not before[n] for n in used),
            "left_out": sum(before[n] and n not in used for n in before),
        },
    }
