"""The rules of shard placement, by example and over random histories."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from hmmhive.cluster.placement import Holder, place


def settle(holders, shards, replicas):
    """Place and load until nothing changes."""
    for _ in range(200):
        place(holders, shards, replicas)
        if all(holder.loaded == holder.assigned for holder in holders):
            return [sorted(holder.assigned) for holder in holders]
        for holder in holders:
            holder.loaded = set(holder.assigned)
    raise AssertionError("the placement never settles")


def joined(capacities, shards, replicas):
    holders = []
    for capacity in capacities:
        holders.append(Holder(capacity=capacity))
        settle(holders, shards, replicas)
    return holders


def test_each_worker_takes_one_shard_and_an_extra_one_becomes_a_replica():
    assert settle(joined([1, 1, 1, 1], 3, 1), 3, 1) == [[0], [1], [2], [2]]


def test_a_replica_takes_over_a_shard_that_lost_its_holder():
    holders = joined([1, 1, 1], 2, 1)
    del holders[1]
    assert sorted(settle(holders, 2, 1)) == [[0], [1]]


def test_a_survivor_takes_another_shard_only_if_it_has_room():
    assert settle(joined([1, 1], 2, 1)[:1], 2, 1) == [[0]]
    assert settle(joined([2, 1], 2, 1)[:1], 2, 1) == [[0, 1]]


def test_a_spare_is_used_before_a_survivor_is_given_more():
    holders = joined([2, 2, 2, 2], 3, 1)
    lost = next(h for h in holders if sum(h.assigned == o.assigned for o in holders) == 1)
    holders.remove(lost)
    assert sorted(settle(holders, 3, 1)) == [[0], [1], [2]]


def test_a_shard_is_handed_over_only_once_the_newcomer_has_it():
    first, second = *joined([2], 2, 1), Holder(capacity=2)
    place([first, second], 2, 1)
    assert first.loaded == {0, 1}
    assert len(second.assigned) == 1
    assert sorted(settle([first, second], 2, 1)) == [[0], [1]]


def test_as_many_workers_as_shards_hold_every_replica():
    for shards, replicas in [(2, 2), (3, 2), (4, 2), (5, 3), (16, 3)]:
        placed = settle(joined([replicas] * shards, shards, replicas), shards, replicas)
        assert Counter(s for held in placed for s in held) == dict.fromkeys(range(shards), replicas)


def test_the_load_evens_out():
    assert sorted(map(len, settle(joined([12] * 4, 12, 1), 12, 1))) == [3, 3, 3, 3]


STEPS = st.tuples(st.sampled_from(["join", "join", "leave", "load", "load"]), st.integers(0, 99))


@settings(max_examples=400)
@given(st.integers(1, 6), st.integers(1, 3), st.lists(STEPS, max_size=25))
def test_any_history_keeps_the_promises(shards, replicas, steps):
    holders = []
    for step, number in steps:
        if step == "join":
            holders.append(Holder(capacity=1 + number % 4))
        elif holders and step == "leave":
            del holders[number % len(holders)]
        elif holders:
            holder = holders[number % len(holders)]
            holder.loaded |= set(sorted(holder.assigned - holder.loaded)[:1])
        served = set().union(*(holder.loaded for holder in holders))
        place(holders, shards, replicas)
        assert served == set().union(*(holder.loaded for holder in holders))
        assert all(h.loaded <= h.assigned and 1 <= len(h.assigned) <= h.capacity for h in holders)

    placed = settle(holders, shards, replicas)
    copies = Counter(shard for held in placed for shard in held)
    room = sum(min(holder.capacity, shards) for holder in holders)
    assert len(copies) == min(shards, room)
    if room >= shards * replicas:
        assert min(copies.values()) >= replicas
    assert all(copies[shard] <= replicas for held in placed if len(held) > 1 for shard in held)
    assert settle(holders, shards, replicas) == placed
