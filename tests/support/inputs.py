"""Read and write small inputs, with the warnings collected."""

import random

from hmmhive.database import open_database
from hmmhive.engine.queries import as_queries
from hmmhive.notices import Notices

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


class Heard(Notices):
    """Notices that keep their warnings in `messages`."""

    def __init__(self, strict=False, **fields):
        self.messages = []
        super().__init__(strict, **{"warn": self.messages.append, **fields})


def as_targets(path, notices=None, **options):
    """(name, accession, description, residues) of each entry, read as a database."""
    return list(map(tuple, open_database(path, notices=notices or Heard(), **options)))


def as_query_list(path, notices=None, **options):
    """The same, read as queries."""
    queries = as_queries(path, notices or Heard(), **options)
    return [(q.name, q.accession, q.description, q.sequence) for q in queries]


def written(path, content):
    path.unlink(missing_ok=True)  # ext4 syncs a file that is rewritten in place
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def random_fasta(records, length=300, seed=1):
    generator = random.Random(seed)
    return "".join(
        f">p{i}\n{''.join(generator.choices(AMINO_ACIDS, k=length))}\n" for i in range(records)
    )


def tsv_rows(text):
    header, *lines = (line.split("\t") for line in text.rstrip("\n").split("\n"))
    return [dict(zip(header, line, strict=True)) for line in lines]
