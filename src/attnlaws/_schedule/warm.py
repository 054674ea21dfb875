"""A process that imports each library once, and runs every local job in a fork of itself.

Snakemake itself cannot be forked: it has threads, the folder's lock, and no limit on BLAS's threads.
multiprocessing's forkserver would import everything before the first job, and leave a socket on
disk when killed. This one has a pair of unnamed sockets, and ends when the other end is closed.
"""

import gc
import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn

from attnlaws._schedule.jobs import plain_errors

# The variables that Snakemake sets for a job.
_LIBRARIES = ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
_THREADS = (*(f"{name}_NUM_THREADS" for name in _LIBRARIES), "VECLIB_MAXIMUM_THREADS")
_TEMPORARY = ("TMPDIR", "TMP", "TEMPDIR", "TEMP")
_START = f"import gc; gc.disable(); from {__name__} import serve; serve()"


def _start_server(requests: socket.socket) -> subprocess.Popen[bytes]:
    # The process inherits this, so that Ctrl-C waits until it would print no traceback.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        command = [sys.executable, "-P", "-c", _START]
        environment = os.environ | dict.fromkeys(_THREADS, "1")
        return subprocess.Popen(command, stdin=requests.fileno(), env=environment)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class WarmProcess:
    """Snakemake's end. The process starts with the first job, and again if it is killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def _requests(self) -> socket.socket:
        if not self._running or self._running[0].poll() is not None:
            self.close()
            ours, theirs = socket.socketpair()
            with theirs:
                self._running = _start_server(theirs), ours
        return self._running[1]

    def run(self, script: str, modules: Sequence[str], temporary: str) -> int:
        """Run a script on one thread, after importing some modules. Return its exit status."""
        ours, theirs = Pipe()
        with ours:
            try:
                with theirs, self._lock:
                    socket.send_fds(self._requests(), [b"."], [theirs.fileno()])
                ours.send((script, modules, temporary))
                return int(ours.recv())
            except (EOFError, ConnectionError):  # The warm process was killed.
                return 1

    def close(self) -> None:
        """End the process."""
        if self._running:
            process, requests = self._running
            requests.close()
            process.wait()


def serve() -> NoReturn:
    """Fork for each request on the standard input, and answer with the fork's exit status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    requests = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    running: dict[Any, tuple[Any, Connection]] = {}
    # Snakemake has ended or was killed. Its jobs go on, as they would in processes of their own.
    with suppress(EOFError, ConnectionError):
        while True:
            for ready in wait([requests, *running]):
                if ready is requests:
                    if not (handles := socket.recv_fds(requests, 1, 1)[1]):
                        raise EOFError
                    job = _fork(*(asker := Connection(handles[0])).recv())
                    running[job.sentinel] = job, asker
                else:
                    job, asker = running.pop(ready)
                    job.join()
                    with asker:
                        asker.send(job.exitcode)
    os._exit(0)  # Taking the libraries down in order would take a second.


def _fork(script: str, modules: Sequence[str], temporary: str) -> Any:
    for name in modules:
        with suppress(Exception):  # The job meets the same error, and knows what it means.
            __import__(name)  # Unlike importlib, this shows in `python -X importtime`.
    gc.freeze()  # A collection in the fork would copy every page that it looks at.
    job = multiprocessing.get_context("fork").Process(target=_job, args=(script, temporary))
    job.start()
    return job


def _job(script: str, temporary: str) -> None:
    gc.enable()
    os.environ.update(dict.fromkeys(_TEMPORARY, temporary))
    tempfile.tempdir = None
    with plain_errors():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        runpy.run_path(script, run_name="__main__")
