"""Load the compiled core. Import it from here, never as `hmmhive._core`.

PyHMMER must come first: importing it loads libhmmer and fills its log-sum table.
"""

import pyhmmer.plan7  # noqa: F401

from hmmhive import _core as core

__all__ = ["core"]
