"""Seeded sequences of the kinds that strain the filters and domain definition.

Each function takes a `random.Random` and returns residues as text.
"""

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_PER_THOUSAND = (79, 15, 54, 67, 40, 70, 23, 59, 59, 96, 24, 41, 48, 40, 54, 68, 54, 67, 11, 30)


def background(rng, length):
    """Independent residues at their natural frequencies."""
    return "".join(rng.choices(AMINO_ACIDS, _PER_THOUSAND, k=length))


def mutate(rng, residues, substitutions, indels=0.0):
    """A relative of `residues`. Both rates are per residue."""
    pieces = []
    for residue in residues:
        chance = rng.random()
        if chance >= indels / 2:
            pieces.append(background(rng, 1) if rng.random() < substitutions else residue)
        if chance >= 1 - indels / 2:
            pieces.append(background(rng, rng.randint(1, 8)))
    return "".join(pieces) or residues


def tandem_repeats(rng, unit, copies, substitutions):
    """Diverged copies of `unit`, some abutting and some apart, between short flanks."""
    pieces = [background(rng, rng.randint(0, 30))]
    for _ in range(copies):
        pieces.append(mutate(rng, unit, substitutions, substitutions / 10))
        pieces.append(background(rng, rng.choice((0, 0, 0, 3, 25))))
    return "".join(pieces)


def low_complexity(rng, length):
    """Runs drawn from one to three residues each, and short periods such as collagen's."""
    residues = ""
    while len(residues) < length:
        letters, run = rng.sample("AEGKNPQS", rng.randint(1, 3)), rng.randint(10, 90)
        periodic = "".join(letters) * (run // len(letters))
        residues += rng.choice((periodic, "".join(rng.choices(letters, k=run))))
        residues += background(rng, rng.choice((0, 0, 15)))
    return residues[:length]


def degenerate(rng, residues, rate, symbols="BJOUXZ"):
    return "".join(rng.choice(symbols) if rng.random() < rate else r for r in residues)


def awkward_families(rng, count):
    """(queries, targets) as (name, residues) pairs: `count` queries, each with 5 relatives."""
    queries, targets = [], []
    for number in range(count):
        unit = background(rng, rng.choice((3, 7, 21, 34, 60, 110)))
        if number % 3 == 2:
            name, unit = f"biased{number}", low_complexity(rng, rng.randint(20, 150))
        else:
            name = f"repeat{number}"
        most = max(2, 300 // len(unit))
        queries.append((name, tandem_repeats(rng, unit, rng.randint(1, most), 0.15)))
        for relative, divergence in enumerate((0.0, 0.15, 0.3, 0.5, 0.65)):
            residues = tandem_repeats(rng, unit, rng.randint(2, most + 2), divergence)
            targets.append((f"{name}_{relative}", degenerate(rng, residues, relative % 2 / 50)))
    return queries, targets
