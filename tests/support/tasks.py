"""Functions for a master to run on workers, which must be able to import them."""

import os
import signal
import threading
import time

from hmmhive.errors import InputError


def echo(task, value):
    return value


def zeros(task, count):
    return bytes(count)


def threads(task):
    return task.engine.threads


def state(task):
    return task.state


def entries(task, checksum):
    return list(task.database(checksum))


def fail(task, error):
    raise error


def refuse(task):
    raise InputError("no such filter")


def unpicklable(task):
    return threading.Lock()


def until_cancelled(task):
    task.progress(0.5)
    while not task.cancelled:
        time.sleep(0.01)


def hang(task):
    task.progress(0.5)
    threading.Event().wait()


def die(task):
    os.kill(os.getpid(), signal.SIGKILL)
