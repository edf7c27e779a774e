"""The start of the command. The core answers an ordinary search, and spares it the imports."""

import gc
import signal
import sys
from collections.abc import Callable


def main() -> None:
    if sys.argv[1:2] == ["search"] and (status := _small_search(sys.argv[2:])) is not None:
        sys.exit(status)
    gc.disable()  # until cli.main has imported the command
    from hmmhive.cli.main import main

    main()


def _small_search(words: list[str]) -> int | None:
    try:
        from hmmhive.native import core
    except ImportError:  # the command explains it
        return None
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        printable = "".join([*words, core.__file__]).isprintable()  # so it is UTF-8
        return core.answer_search(words, core.__file__, _bar(), _verify) if printable else None
    finally:
        signal.signal(signal.SIGINT, handler)


def _bar() -> Callable[[float, int], bool] | None:
    if not (sys.stderr and sys.stderr.isatty()):
        return None
    from hmmhive.cli.progress import ProgressBar

    bar = ProgressBar()

    def show(done: float, total: int) -> bool:
        bar.update("Searching", done, total, f"{int(done):,} queries done")
        return bar.is_drawn

    return show


def _verify(fd: int, header: bytes) -> bool:
    from hmmhive.database.container import still_holds

    return still_holds(fd, header)


if __name__ == "__main__":
    main()
