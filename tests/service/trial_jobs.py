"""Jobs that hang, abort or fail on purpose. The worker imports them by name."""

import os
import time
from pathlib import Path

from sceneproof.domain.job import Progress


def get_process_id(resources):
    print("Native libraries print, too.", flush=True)
    yield Progress("Working")
    return os.getpid()


def wait_for_file(resources, flag_path):
    while not flag_path.exists():
        yield Progress("Waiting for the flag")
        time.sleep(0.005)
    return os.getpid()


def hang_process(resources):
    yield Progress("About to hang")
    time.sleep(600)


def abort_process(resources):
    yield Progress("About to abort")
    os.abort()


def raise_error(resources, error):
    yield Progress("About to fail")
    raise error


def is_stdin_null(resources):
    yield Progress("Looking")
    return os.path.samestat(os.fstat(0), Path(os.devnull).stat())
