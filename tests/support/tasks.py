"""Work for the engines' tests. Workers import it by name."""

import asyncio
import os
import signal
import time
from pathlib import Path


def act(order):
    """Do as `order` says: a verb, and what it applies to."""
    verb, what = order
    if verb == "segfault":
        os.kill(os.getpid(), signal.SIGSEGV)
    if verb == "spin":
        Path(what).write_text(str(os.getpid()))
        sum(range(10**12))  # Native code, which never lets another thread or a signal handler run.
    if verb == "die" or (verb == "die once" and _is_first(what)):
        os.kill(os.getpid(), signal.SIGKILL)
    if verb == "kill parent once" and _is_first(what):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)
    if verb == "raise":
        raise ValueError(what)
    if verb == "touch":
        Path(what).touch()
    if verb == "pid":
        return os.getpid()
    if verb == "where":
        return __import__(what).__file__
    return what


def _is_first(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


async def meet(request):
    """Returns only once `count` calls are running at the same time."""
    folder, number, count = request
    Path(folder, str(number)).touch()
    while len(os.listdir(folder)) < count:
        await asyncio.sleep(0.02)
    return number, os.getpid()


def meet_elsewhere(request):
    """Returns only once `count` items are running at the same time, each in its own process."""
    return asyncio.run(meet(request))[0]


async def fail(message):
    raise LookupError(message)


async def log_and_die(log):
    with open(log, "a") as file:
        file.write("called\n")
    os.kill(os.getpid(), signal.SIGKILL)
