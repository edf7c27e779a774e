"""The key file: one private key and its certificate, with which both ends prove themselves.

Whoever holds it can run code on the master and on every worker.
"""

import os
import re
import secrets
import ssl
import subprocess
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_config_path

from hmmhive.cluster.tls import IsolatedSocket
from hmmhive.errors import HmmhiveError

FORMAT = 1
_HEADING = "hmmhive cluster key, format "  # TLS libraries skip text outside the PEM blocks


def key_path(given: Path | None) -> Path:
    chosen = given or os.environ.get("HMMHIVE_KEY") or user_config_path("hmmhive") / "cluster.key"
    return Path(chosen).expanduser().absolute()


def create_key(path: Path) -> None:
    """Unless it exists. It appears whole or not at all, readable by its owner alone."""
    if os.path.lexists(path):
        return
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".key-") as file:
            # In another process, or a master would carry those libraries for life.
            file.write(subprocess.check_output([sys.executable, "-P", "-m", __name__]))
            file.flush()
            os.fsync(file.fileno())
            with suppress(FileExistsError):  # another master was first
                os.link(file.name, path)
    except OSError as error:
        raise HmmhiveError(
            f"{path}: cannot create the cluster key ({error.strerror}). Name another with --key."
        ) from error


def tls_context(path: Path, *, listening: bool) -> ssl.SSLContext:
    """A context that presents this key and accepts no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if listening else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.sslsocket_class = IsolatedSocket
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        with open(path, "rb") as file:
            stated = re.search(_HEADING.encode() + rb"(\d+)", file.read(100))
        if stated and int(stated[1]) > FORMAT:
            raise HmmhiveError(f"{path}: the key is from a newer release. Upgrade hmmhive.")
        context.load_cert_chain(path, password="")
        context.load_verify_locations(path)
    except ssl.SSLError as error:
        raise HmmhiveError(
            f"{path}: not a cluster key, or not all of one. Copy the master's key file again; "
            "a master makes a new key if the file is absent."
        ) from error
    except OSError as error:
        raise HmmhiveError(f"{path}: cannot read the cluster key ({error.strerror}).") from error
    return context


def exposure(path: Path) -> str | None:
    """A warning, if others may read the key."""
    if path.stat().st_mode & 0o004:
        return f"warning: any user can read {path}, and run code as you with it. chmod 600 it."
    return None


def _new_key() -> bytes:
    """Ed25519, as RFC 8410 encodes it. These two libraries are a third of `cryptography`'s size."""
    from asn1crypto import core, keys, pem, x509
    from nacl.signing import SigningKey

    key, ed25519 = SigningKey.generate(), {"algorithm": "ed25519"}
    name = x509.Name.build({"common_name": f"hmmhive-{secrets.token_hex(8)}"})
    authority = {"ca": True, "path_len_constraint": 0}
    body = x509.TbsCertificate(
        {
            "version": "v3",
            "serial_number": secrets.randbits(128) + 1,
            "signature": ed25519,
            "issuer": name,
            "validity": {  # whatever the clocks say, and for good
                "not_before": {"utc_time": datetime(1970, 1, 1, tzinfo=UTC)},
                "not_after": {"general_time": datetime(9999, 12, 31, tzinfo=UTC)},
            },
            "subject": name,
            "subject_public_key_info": {"algorithm": ed25519, "public_key": bytes(key.verify_key)},
            "extensions": [
                {"extn_id": "basic_constraints", "critical": True, "extn_value": authority}
            ],
        }
    )
    signature = key.sign(body.dump()).signature
    certificate = x509.Certificate(
        {"tbs_certificate": body, "signature_algorithm": ed25519, "signature_value": signature}
    )
    private = keys.PrivateKeyInfo(
        {
            "version": 0,
            "private_key_algorithm": ed25519,
            "private_key": core.OctetString(bytes(key)),
        }
    )
    blocks = pem.armor("PRIVATE KEY", private.dump()), pem.armor("CERTIFICATE", certificate.dump())
    return b"".join([f"{_HEADING}{FORMAT}\n".encode(), *blocks])


if __name__ == "__main__":
    sys.stdout.buffer.write(_new_key())
