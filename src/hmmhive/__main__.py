"""The start of the command. A small search takes less time than importing what the others need."""

import gc
import signal
import sys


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
        return core.answer_search(words, core.__file__) if printable else None
    finally:
        signal.signal(signal.SIGINT, handler)


if __name__ == "__main__":
    main()
