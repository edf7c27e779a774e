"""Damage files as disks and careless copies do."""

import os
import random
from contextlib import contextmanager

from hmmhive import HmmhiveError


@contextmanager
def collecting(refusals):
    try:
        yield
    except HmmhiveError as error:
        refusals.append(str(error))


def damaged_copies(path, count):
    """Leave the file with one flipped bit, or cut short, `count` times, with nothing beside it.

    Yields a description and whether it is a cut. Flips favour bytes in use, and the starts of
    SQLite's pages, where its structure is.
    """
    whole = path.read_bytes()
    used = [offset for offset, byte in enumerate(whole) if byte or offset % 4096 < 24]
    seed = int(os.environ.get("HMMHIVE_DAMAGE_SEED", 0))
    for case in range(seed * count, (seed + 1) * count):
        chance = random.Random(case)
        for other in path.parent.iterdir():
            other.unlink()
        if case % 8 == 0:
            size = len(whole) - chance.randint(1, len(whole) if case % 16 else 9000)
            path.write_bytes(whole[:size])
            yield f"case {case}: cut to {size}", True
            continue
        offset, bit = chance.choice(used), chance.randrange(8)
        if case % 8 == 1:
            offset = offset // 4096 * 4096 + chance.randrange(40)
        path.write_bytes(_flipped(whole, offset, bit))
        yield f"case {case}: bit {bit} of byte {offset}", False


def flip_inside(path, text):
    """One bit in the middle of the only place where the file has `text`."""
    whole = path.read_bytes()
    assert whole.count(text) == 1
    path.write_bytes(_flipped(whole, whole.index(text) + len(text) // 2, 0))


def _flipped(data, offset, bit):
    return data[:offset] + bytes([data[offset] ^ 1 << bit]) + data[offset + 1 :]
