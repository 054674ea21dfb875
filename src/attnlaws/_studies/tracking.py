"""Syncs to MLflow without ever failing the work, and serves its UI."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from attnlaws._studies.store import Store
from attnlaws._studies.tracked import MLFLOW_ENVIRONMENT, fingerprint, mark_tracked

_SYNC_SECONDS = 3


@contextmanager
def _only_warning() -> Iterator[None]:
    """The files are the record, and a later sync catches up."""
    try:
        yield
    except Exception as error:
        reason = (str(error).splitlines() or [type(error).__name__])[0][:300]
        print(f"Warning: MLflow was not updated ({reason}). The results are safe.", file=sys.stderr)


def track(store: Store) -> None:
    """Sync once, and record success."""
    with _only_warning():
        from attnlaws._studies.sync import Mirror

        store.tracked.unlink(missing_ok=True)
        state = fingerprint(store)
        Mirror(store).sync()
        mark_tracked(store, state)


def serve(store: Store, port: int, announce: Callable[[str], None]) -> int:
    """Run the UI on loopback, and keep syncing while it is up. Return its exit status."""
    from attnlaws._studies.sync import Mirror, sqlite_uri

    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            raise ValueError(f"port {port}: {error.strerror}; choose another with --port") from None
    mirror = Mirror(store)
    mirror.prepare()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", sqlite_uri(store.database)]
    command += ["--artifacts-destination", str(store.artifacts.resolve())]
    command += ["--uvicorn-opts", "--log-level warning"]
    # The server forks. In a session of its own, all of it can be stopped at once.
    server = subprocess.Popen(command, env=os.environ | MLFLOW_ENVIRONMENT, start_new_session=True)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
                announce(f"http://127.0.0.1:{port}")
                break
            with suppress(subprocess.TimeoutExpired):
                server.wait(0.2)
        while server.poll() is None:
            with _only_warning():
                mirror.sync()
            with suppress(subprocess.TimeoutExpired):
                server.wait(_SYNC_SECONDS)
        return server.returncode
    except KeyboardInterrupt:
        return 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()
