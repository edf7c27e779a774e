"""Notice that a mapped file was overwritten in place, which changes the bytes under the map.

`cp` and `scp` do that. A file that is renamed over, as by `db build`, leaves the map intact.
"""

import os


class Watch:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)
        self._then = os.stat(self.path)

    def changed(self) -> bool:
        try:
            now, then = os.stat(self.path), self._then
        except OSError:
            return False
        written = (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns)
        return written and os.path.samestat(now, then)
