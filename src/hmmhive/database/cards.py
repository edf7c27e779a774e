"""Verify a file once, and remember that on a card. native/run/cards.h says how long one holds."""

import os

from hmmhive.database.container import Container, segments_in
from hmmhive.native import core


def stamp(path: str | os.PathLike[str]) -> str:
    """The state of a file. Take it before the file is opened."""
    return core.file_stamp(os.fsencode(path))


def vouches_for(path: str, before: str) -> bool:
    """Whether the file was verified in the state `before`, and still has it."""
    return before == stamp(path) and core.has_card(os.fsencode(path))


def keep(path: str, before: str, container: Container, own_stamp: str) -> None:
    """Note that `path`, as it was `before`, reads as this container without a warning."""
    manifest, file = container.manifest, os.fsencode(container.path or "")
    try:
        pieces = [
            (file, own_stamp, {name: (at, size) for name, (at, size, _) in own["sections"].items()})
            for commit in container.manifests
            for own in segments_in(commit)
        ]
        pieces.append((os.fsencode(core.__file__), stamp(core.__file__), {}))
        letters = manifest["nodes" if manifest["kind"] == "profiles" else "residues"]
        repeats, (_, names, in_folder) = manifest["repeated_names"] > 0, container.sources()
        source = "" if names[1:] or in_folder or container.extras() else names[0]
        if file:
            core.keep_card(os.fsencode(path), before, letters, repeats, source, pieces)
    except (
        KeyError,
        TypeError,
        ValueError,
        IndexError,
    ):  # the manifest is unsound, as loading it will say
        pass
