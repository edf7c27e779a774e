"""Verify a file once, and remember that on a card. native/run/cards.h says how long one holds."""

import os

from hmmhive.database.container import Container
from hmmhive.native import core


def stamp(path: str | os.PathLike[str]) -> str:
    """The state of a file. Take it before the file is opened."""
    return core.file_stamp(os.fsencode(path))


def verify_once(container: Container, path: str, before: str) -> None:
    """`before` is the stamp of `path`, which the container maps."""
    if before != stamp(path) or not core.has_card(os.fsencode(path)):
        container.verify()
        keep(path, before, container, before)


def keep(path: str, before: str, container: Container, own_stamp: str) -> None:
    """Note that `path`, as it was `before`, reads as this container without a warning."""
    manifest, file = container.manifest, container.path
    try:
        extents = {name: (start, size) for name, (start, size, _) in manifest["sections"].items()}
        letters = manifest["nodes" if manifest["kind"] == "profiles" else "residues"]
        pieces = [(os.fsencode(file or ""), own_stamp, extents)]
        pieces.append((os.fsencode(core.__file__), stamp(core.__file__), {}))
        if file:
            core.keep_card(
                os.fsencode(path), before, letters, manifest["repeated_names"] > 0, pieces
            )
    except (KeyError, TypeError):  # the manifest is unsound, as loading it will say
        pass
