"""Profiles in HMMER's binary format, and the files that hmmpress writes.

Of those four files only the profiles (.h3m) and their count (.h3i) are needed,
and only when the plain file is gone: its own content can never be stale.
"""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

from xxhash import xxh3_128

from hmmhive.errors import InputError
from hmmhive.formats.source import CHUNK_BYTES, Path, Source
from hmmhive.notices import Notices

MAX_NODES = 100_000

_VERSIONS = dict(zip(b"\xb6\xb7\xb8\xb9\xb0\xba", "abcdef", strict=True))
_ALPHABET_SIZES = {1: 4, 2: 4, 3: 20}  # RNA, DNA, amino
# Flags that say which optional fields a profile has.
_DESC, _MAP, _ACC, _COMPO = 1 << 1, 1 << 8, 1 << 9, 1 << 14
_ANNOTATION_LINES = (1 << 2, 1 << 17, 1 << 16, 1 << 3, 1 << 13)
_MAX_STRING = 1 << 24
# Easel's index: magic, flags, offset size, files, primary keys.
_INDEX = struct.Struct(">4sIIHQ")
_INDEX_MAGIC = b"\xd3\xd3\xc9\xb3"
_PRESS_AGAIN = "Copy the pressed files again, or restore the plain file."


def file_to_read(path: Path) -> Path:
    """The plain file, or the pressed profiles where it is absent or an empty placeholder."""
    profiles = f"{os.fspath(path)}.h3m"
    absent = not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path))
    if path == "-" or not absent:
        return path
    if os.path.exists(profiles) and not os.path.exists(f"{profiles[:-1]}i"):
        raise InputError(f"{profiles[:-1]}i: is missing beside {profiles}. {_PRESS_AGAIN}")
    if os.path.exists(profiles):
        return profiles
    if any(os.path.exists(profiles[:-1] + letter) for letter in "fip"):
        raise InputError(f"{profiles}: is missing, and so is the plain file. {_PRESS_AGAIN}")
    return path


def check(path: str, count: int, digest: Callable[[], bytes], notices: Notices) -> None:
    """Compare the `count` profiles read from `path` with the pressed files beside it.

    `digest` gives the XXH3-128 of those profiles in binary, which is what hmmpress writes.
    """
    if path.endswith(".h3m"):
        index = f"{path[:-1]}i"
        if os.path.exists(index) and (indexed := _indexed_count(index)) != count:
            found = "is damaged" if indexed is None else f"lists {indexed:,}"
            raise InputError(
                f"{path}: holds {count:,} profiles, but its index {index} {found}. "
                f"One of them is truncated. {_PRESS_AGAIN}"
            )
    elif os.path.isfile(path) and os.path.isfile(f"{path}.h3m"):
        indexed = _indexed_count(f"{path}.h3i")
        if indexed not in (None, count):
            problem = f"holds {count:,} profiles, but its pressed files hold {indexed:,}"
        elif _is_newer(path, f"{path}.h3m") and digest() != _digest_of(f"{path}.h3m"):
            problem = "is newer than its pressed files, and differs from them"
        else:
            return
        notices.warn(
            f"{path}: {problem}. The plain file was searched; HMMER would search the pressed ones."
        )


def split_binary(source: Source) -> Iterator[bytes]:
    """Each profile's bytes. libhmmer trusts sizes and terminators, so they are checked here."""
    pending, chunks, number = bytearray(), source.chunks(), 1
    for chunk in chunks:
        pending += chunk
        while pending:
            try:
                size = _profile_size(pending)
            except (struct.error, IndexError):
                break  # the rest has not been read yet
            except ValueError as error:
                raise InputError(
                    f"{source.name}, profile {number}: is damaged ({error}). Copy the file again."
                ) from None
            yield bytes(pending[:size])
            del pending[:size]
            number += 1
    if pending:
        raise InputError(
            f"{source.name}, profile {number}: the file ends inside it, so it is truncated. "
            "Copy or download it again."
        )


def _profile_size(data: bytearray) -> int:
    magic, flags, nodes, alphabet = struct.unpack_from("<4sIii", data)
    version = _VERSIONS.get(magic[0]) if magic[1:] == b"\xed\xed\xe8" else None
    if not version or alphabet not in _ALPHABET_SIZES or not 0 < nodes <= MAX_NODES:
        raise ValueError("its header is not that of a profile")
    letters = _ALPHABET_SIZES[alphabet]
    end: int = 16 + 4 * (nodes * letters + (nodes + 1) * (letters + 7))

    def text(length: int) -> None:
        nonlocal end
        end += length
        if data[end - 1]:
            raise ValueError("a text has no end")

    def string(required: bool = False) -> None:
        nonlocal end
        (length,) = struct.unpack_from("<i", data, end)
        end += 4
        if not required <= length <= _MAX_STRING:
            raise ValueError("a text has an impossible length")
        text(length)  # if it is empty, this checks a byte of its zero length

    string(required=True)
    for flag in (_ACC, _DESC):
        if flags & flag:
            string()
    for flag in _ANNOTATION_LINES:
        if flags & flag:
            text(nodes + 2)
    string()
    end += 12 if version >= "c" else 8  # sequences, effective sequences, longest match
    string()
    end += 4 * (nodes + 1) * bool(flags & _MAP) + 4 * letters * bool(flags & _COMPO)
    end += 4 * (1 + (6 if version >= "b" else 3) + 6)  # checksum, E-value parameters, cutoffs
    if end > len(data):
        raise IndexError
    return int(end)


def _is_newer(path: str, other: str) -> bool:
    return os.stat(path).st_mtime_ns > os.stat(other).st_mtime_ns


def _digest_of(path: str) -> bytes:
    digest = xxh3_128()
    with suppress(OSError), open(path, "rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.digest()


def _indexed_count(path: str) -> int | None:
    try:
        with open(path, "rb") as file:
            magic, _, _, _, count = _INDEX.unpack(file.read(_INDEX.size))
    except (OSError, struct.error):
        return None
    return int(count) if magic == _INDEX_MAGIC else None
