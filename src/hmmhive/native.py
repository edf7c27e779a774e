"""Load the compiled core. Import it from here, never as `hmmhive._core`.

The core shares the structures of the libhmmer in PyHMMER's wheel, so no other version will do.
"""

import os
import sys

from hmmhive.errors import HmmhiveError

PYHMMER_VERSION = "0.12.3"


class WrongPyHMMERError(HmmhiveError, ImportError):
    def __init__(self, found: str) -> None:
        super().__init__(
            f"hmmhive needs PyHMMER {PYHMMER_VERSION} from its wheel, but {found}. Run "
            f"'{sys.executable} -m pip install --force-reinstall pyhmmer=={PYHMMER_VERSION}', "
            "or give hmmhive an environment of its own, as pipx and 'uv tool' do."
        )


def _check_pyhmmer() -> None:
    """Importing it takes long, so that is done only if it is not where the core will look."""
    libraries = os.path.join(os.path.dirname(__file__), "..", "pyhmmer.libs")
    if not os.path.isdir(os.path.join(libraries, "..", f"pyhmmer-{PYHMMER_VERSION}.dist-info")):
        try:
            import pyhmmer
        except ImportError as error:
            raise WrongPyHMMERError(f"that cannot be imported ({error})") from error
        if (version := getattr(pyhmmer, "__version__", "?")) != PYHMMER_VERSION:
            raise WrongPyHMMERError(f"version {version} is installed")


_check_pyhmmer()
try:
    from hmmhive import _core as core
except ImportError as error:
    if "liblib" not in str(error):
        raise
    raise WrongPyHMMERError(f"its libraries cannot be loaded ({error})") from error
if "pyhmmer" not in sys.modules:  # else it has done so, and keeps its handler of errors
    core.start_library()

__all__ = ["core"]
