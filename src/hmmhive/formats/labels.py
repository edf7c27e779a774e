"""A label is a name, an accession and a description: three NUL-terminated byte strings.

Labels keep the bytes of the input, so HMMER's formats can repeat them exactly.
"""

from hmmhive.native import core

qualified = core.qualified


def make_label(name: str, accession: str | None = None, description: str | None = None) -> bytes:
    fields = (name, accession or "", description or "")
    return b"".join(field.replace("\0", " ").encode() + b"\0" for field in fields)


def split_label(label: bytes) -> tuple[bytes, bytes, bytes]:
    name, accession, description, _ = label.split(b"\0")
    return name, accession, description


def as_text(raw: bytes) -> str:
    """Bytes that are not UTF-8 become escapes, so different names stay different."""
    return raw.decode(errors="backslashreplace")


def label_of(entry: object) -> bytes:
    """The label of a PyHMMER sequence or profile, whether or not its text is UTF-8."""
    fields = []
    for field in ("name", "accession", "description"):
        try:
            fields.append((getattr(entry, field) or "").encode())
        except UnicodeDecodeError as error:
            fields.append(error.object)
    return b"\0".join(fields) + b"\0"
