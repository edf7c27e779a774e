"""What this process may use: cores, memory and an instruction set."""

import os

from hmmhive.errors import OptionError
from hmmhive.native import core
from hmmhive.sizes import parse_size

MAX_THREADS = 4096


def thread_count(cpu: int | None) -> int:
    """None means every core. HMMER's `--cpu 0` means one thread, and so does ours."""
    if cpu is not None and not 0 <= cpu <= MAX_THREADS:
        raise OptionError(f"--cpu must be from 0 to {MAX_THREADS}, not {cpu}.")
    return core.available_cores() if cpu is None else max(cpu, 1)


def matrix_memory(given: int | str | None = None) -> int:
    """Bytes that all threads together may hold in alignment matrices.

    The default is HMMHIVE_MAX_MEMORY, else half of the machine, container or job.
    """
    given = given if given is not None else os.environ.get("HMMHIVE_MAX_MEMORY") or None
    return core.default_matrix_bytes() if given is None else parse_size(given, "the memory bound")


def instruction_set() -> str:
    try:
        return core.chosen_simd()
    except ValueError:
        raise OptionError(
            f"HMMHIVE_SIMD={os.environ['HMMHIVE_SIMD']} is not available on this CPU. "
            f"Use {' or '.join(core.simd_available())}, or unset it."
        ) from None
